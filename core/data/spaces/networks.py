"""Which network each region belongs to, as its atlas's table or its own name says."""

import re
from collections.abc import Iterable, Mapping

from .desikan import is_below_cortex
from .plain_names import SUBCORTEX, TIAN_CODE, YEO_NETWORKS

_GORDON = (
    "SMhand|SMmouth|Visual|FrontoParietal|Auditory|CinguloParietal|RetrosplenialTemporal|CinguloOperc|VentralAttn|"
    "Salience|DorsalAttn"
)
_NETWORK_IN_NAME = (
    re.compile(rf"(?:[lr]h_)?(?:\d+Networks_)?(?:[LR]H?|[lr]h)_({'|'.join(YEO_NETWORKS)}|{_GORDON})_.+"),
    re.compile(r"([A-Za-z][\w-]*?)-\d+_(?:L|R|LR)-[A-Za-z]+"),  # Cole-Anticevic's, as Default-63_L-Ctx
    re.compile(r"networks\.(\w+)\..+"),  # CONN's
)
# What the 4S atlases add to Schaefer's parcels
_4S_SUBCORTEX = re.compile(
    r"[LR]H-(Pu|Ca|NAC|EXA|GP[ei]|SNc_PBP_VTA|SNr|RN|VeP|HN|HTH|MN|STH|Pulvinar|Anterior|Medio_Dorsal|Ventral_\w+|"
    r"Central_Lateral.*)|Cerebellar_Region\d+"
)


def find_networks(regions: Iterable[str], stated: Mapping[str, str]) -> dict[str, str]:
    """Give each region that has one its network, by the regions' codes. Empty if the atlas has no networks.

    Those that a table has `stated` overrule the names. The structures below the cortex that are left are one network.
    """
    regions = list(dict.fromkeys(regions))
    networks = {region: stated.get(region) if stated else _network_in(region) for region in regions}
    n_found = sum(map(bool, networks.values()))
    if not stated and 2 * n_found <= len(regions):
        return {}
    found = {}
    for region, network in networks.items():
        if network or _is_subcortical(region):
            found[region] = network or SUBCORTEX
    return found if 1 < len(set(found.values())) < len(found) else {}


def in_order(networks: Mapping[str, str]) -> list[str]:
    """List the networks in the order of their first regions, with the subcortex last."""
    return sorted(dict.fromkeys(networks.values()), key=lambda network: network == SUBCORTEX)


def _network_in(region: str) -> str | None:
    matches = (pattern.fullmatch(region) for pattern in _NETWORK_IN_NAME)
    return next((match[1] for match in matches if match), None)


def _is_subcortical(region: str) -> bool:
    return bool(TIAN_CODE.fullmatch(region) or _4S_SUBCORTEX.fullmatch(region)) or is_below_cortex(region)
