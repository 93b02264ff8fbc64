"""Classes that are made of several conditions, as `animals=cat,dog`."""

from collections.abc import Iterable

from ...base.errors import InputError, listed
from ...settings import DataSettings
from ..formats.cells import value_key


def parse_pools(settings: DataSettings) -> dict[str, list[str]]:
    """Parse the setting `pool` into each pool's conditions, by its name."""
    if settings.pool and settings.task == "regression":
        raise InputError("⟦pool⟧ makes classes, so it cannot be used with ⟦task regression⟧.")
    pools: dict[str, list[str]] = {}
    already_pooled: set[str] = set()
    for entry in settings.pool:
        name, _, member_list = map(str.strip, entry.partition("="))
        members = [member.strip() for member in member_list.split(",") if member.strip()]
        if not name or not members:
            raise InputError(f"⟦pool⟧ should read like animals=cat,dog, but it is '{entry}'.")
        if repeated := [member for member in members if value_key(member) in already_pooled]:
            raise InputError(f"{listed(repeated)} is in two pools. Leave it in one ⟦pool⟧.")
        already_pooled.update(map(value_key, members))
        pools.setdefault(name, []).extend(members)
    return pools


def conditions_of(settings: DataSettings) -> list[str]:
    """List the chosen classes as the files name them, with each pool's conditions. Empty if none were chosen."""
    pools = {value_key(name): members for name, members in parse_pools(settings).items()}
    return [condition for name in settings.classes for condition in pools.get(value_key(name), [name])]


def pool_conditions(cells: Iterable[str | None], settings: DataSettings) -> list[str | None]:
    """Return each row's class: the pool that its condition is in, or else the condition."""
    pool_of = {value_key(member): name for name, members in parse_pools(settings).items() for member in members}
    if not pool_of:
        return list(cells)
    return [None if cell is None else pool_of.get(value_key(cell), cell) for cell in cells]


def check_pools(present: list[str], settings: DataSettings) -> None:
    """Refuse a pool of conditions that are not `present`, or one with the name of a condition outside it."""
    present_keys = set(map(value_key, present))
    for name, members in parse_pools(settings).items():
        if unknown := [member for member in members if value_key(member) not in present_keys]:
            raise InputError(f"⟦pool⟧ names {listed(unknown)}, which no sample has. There are {listed(present, 20)}.")
        if value_key(name) in present_keys - set(map(value_key, members)):
            raise InputError(f"{name} is a condition already. Give that ⟦pool⟧ another name, or list {name} in it.")
