"""Classes that are made of several conditions, as `animals=cat,dog`."""

from collections.abc import Iterable

from ...base.errors import InputError, listed
from ...settings import DataSettings
from ..formats.cells import identity


def pools_of(settings: DataSettings) -> dict[str, list[str]]:
    """Each pool's conditions, by its name."""
    if settings.pool and settings.task == "regression":
        raise InputError("⟦pool⟧ makes classes, so it cannot be used with ⟦task regression⟧.")
    pools: dict[str, list[str]] = {}
    taken: set[str] = set()
    for entry in settings.pool:
        name, _, rest = (part.strip() for part in entry.partition("="))
        members = [member.strip() for member in rest.split(",") if member.strip()]
        if not name or not members:
            raise InputError(f"⟦pool⟧ should read like animals=cat,dog, but it is '{entry}'.")
        if twice := [member for member in members if identity(member) in taken]:
            raise InputError(f"{listed(twice)} is in two pools. Leave it in one ⟦pool⟧.")
        taken.update(map(identity, members))
        pools.setdefault(name, []).extend(members)
    return pools


def conditions_of(settings: DataSettings) -> list[str]:
    """The chosen classes as the files name them. Empty if none were chosen."""
    pools = {identity(name): members for name, members in pools_of(settings).items()}
    return [condition for name in settings.classes for condition in pools.get(identity(name), [name])]


def pooled(cells: Iterable[str | None], settings: DataSettings) -> list[str | None]:
    """Each row's class."""
    pool_of = {identity(member): name for name, members in pools_of(settings).items() for member in members}
    return [cell if cell is None or not pool_of else pool_of.get(identity(cell), cell) for cell in cells]


def check_pools(present: list[str], settings: DataSettings) -> None:
    known = set(map(identity, present))
    for name, members in pools_of(settings).items():
        if unknown := [member for member in members if identity(member) not in known]:
            raise InputError(f"⟦pool⟧ names {listed(unknown)}, which no sample has. There are {listed(present, 20)}.")
        if identity(name) in known - set(map(identity, members)):
            raise InputError(f"{name} is a condition already. Give that ⟦pool⟧ another name, or list {name} in it.")
