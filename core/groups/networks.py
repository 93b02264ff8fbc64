"""A group's networks, which are combined over the subjects as its regions are."""

from dataclasses import replace

import pandas as pd

from ..data.spaces.space import Files
from ..reporting.follow_up_wording import has_lesions
from ..results.group_summary import GroupSummary
from ..results.network_files import by_network
from ..results.result import Result
from ..results.tables import PLACE_COLUMNS
from .members import Member
from .regions import group_regions, mean_lesions, subject_regions


def with_networks(group: Result[GroupSummary], seed: int) -> Result[GroupSummary]:
    """Add networks.tsv and subject_networks.tsv, if every subject has networks."""
    if not all(member.has("networks") for member in group.members.values()):
        return group
    drawn_on = group.summary.drawn_on
    ordered = [group.members[drawn_on], *group.members.values()]
    names = pd.concat([member.table("networks")["network"] for member in ordered]).unique()
    members = {name: _relabelled(member, list(names)) for name, member in group.members.items()}

    by_subject = subject_regions(members)
    networks = group_regions(members, by_subject, members[drawn_on], seed).drop(columns=list(PLACE_COLUMNS))
    if all(map(has_lesions, members.values())):
        networks = networks.join(mean_lesions(members), on="label")
    n_regions = pd.concat([member.regions for member in members.values()]).groupby("label")["n_regions"].max()
    networks = networks.join(n_regions, on="label")
    network_of_region = pd.concat([member.table("regions") for member in ordered]).groupby("label")["network"].first()
    tables = {
        "regions": group.table("regions").join(network_of_region, on="label"),
        "networks": networks.set_index("region").reset_index(names="network"),
        "subject_networks": by_subject.rename(columns={"region": "network"}),
    }
    return replace(group, files=group.files | Files(tables))


def _relabelled(member: Member, names: list[str]) -> Member:
    """View a subject by network, with the group's labels. Their own may differ, if their scans lack a network."""
    networks = member.table("networks")
    networks = networks.assign(label=[names.index(name) + 1 for name in networks["network"]])
    return by_network(replace(member, files=member.files.overlaid(Files({"networks": networks}), hidden=())))
