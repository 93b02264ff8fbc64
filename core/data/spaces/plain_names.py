"""Plain English for atlases' codes: Cingulum_Mid_L is the left mid-cingulate cortex.

Codes that are not known keep their own words. A side is read from those only if the atlas has both sides.
"""

import re
from collections.abc import Iterable

from .desikan import side_and_stem, structure_of

_AAL = {
    "precentral": "precentral gyrus",
    "frontal_sup": "superior frontal gyrus",
    "frontal_sup_2": "superior frontal gyrus",
    "frontal_sup_orb": "superior frontal gyrus, orbital part",
    "frontal_mid": "middle frontal gyrus",
    "frontal_mid_2": "middle frontal gyrus",
    "frontal_mid_orb": "middle frontal gyrus, orbital part",
    "frontal_inf_oper": "inferior frontal gyrus, opercular part",
    "frontal_inf_tri": "inferior frontal gyrus, triangular part",
    "frontal_inf_orb": "inferior frontal gyrus, orbital part",
    "frontal_inf_orb_2": "inferior frontal gyrus, orbital part",
    "rolandic_oper": "Rolandic operculum",
    "supp_motor_area": "supplementary motor area",
    "olfactory": "olfactory cortex",
    "frontal_sup_medial": "medial superior frontal gyrus",
    "frontal_med_orb": "medial orbital frontal cortex",
    "rectus": "gyrus rectus",
    "ofcmed": "medial orbital gyrus",
    "ofcant": "anterior orbital gyrus",
    "ofcpost": "posterior orbital gyrus",
    "ofclat": "lateral orbital gyrus",
    "insula": "insula",
    "cingulum_ant": "anterior cingulate cortex",
    "cingulum_mid": "mid-cingulate cortex",
    "cingulum_post": "posterior cingulate cortex",
    "cingulate_ant": "anterior cingulate cortex",
    "cingulate_mid": "mid-cingulate cortex",
    "cingulate_post": "posterior cingulate cortex",
    "acc_sub": "subgenual anterior cingulate cortex",
    "acc_pre": "pregenual anterior cingulate cortex",
    "acc_sup": "supracallosal anterior cingulate cortex",
    "hippocampus": "hippocampus",
    "parahippocampal": "parahippocampal gyrus",
    "amygdala": "amygdala",
    "calcarine": "calcarine cortex",
    "cuneus": "cuneus",
    "lingual": "lingual gyrus",
    "occipital_sup": "superior occipital gyrus",
    "occipital_mid": "middle occipital gyrus",
    "occipital_inf": "inferior occipital gyrus",
    "fusiform": "fusiform gyrus",
    "postcentral": "postcentral gyrus",
    "parietal_sup": "superior parietal lobule",
    "parietal_inf": "inferior parietal lobule",
    "supramarginal": "supramarginal gyrus",
    "angular": "angular gyrus",
    "precuneus": "precuneus",
    "paracentral_lobule": "paracentral lobule",
    "caudate": "caudate nucleus",
    "putamen": "putamen",
    "pallidum": "pallidum",
    "thalamus": "thalamus",
    "heschl": "Heschl's gyrus",
    "temporal_sup": "superior temporal gyrus",
    "temporal_pole_sup": "temporal pole, superior part",
    "temporal_mid": "middle temporal gyrus",
    "temporal_pole_mid": "temporal pole, middle part",
    "temporal_inf": "inferior temporal gyrus",
    "n_acc": "nucleus accumbens",
    "vta": "ventral tegmental area",
    "sn_pc": "substantia nigra, pars compacta",
    "sn_pr": "substantia nigra, pars reticulata",
    "red_n": "red nucleus",
}
_FREESURFER = {
    "bankssts": "banks of the superior temporal sulcus",
    "caudalanteriorcingulate": "caudal anterior cingulate cortex",
    "caudalmiddlefrontal": "caudal middle frontal gyrus",
    "entorhinal": "entorhinal cortex",
    "inferiorparietal": "inferior parietal cortex",
    "inferiortemporal": "inferior temporal gyrus",
    "isthmuscingulate": "isthmus of the cingulate cortex",
    "lateraloccipital": "lateral occipital cortex",
    "lateralorbitofrontal": "lateral orbitofrontal cortex",
    "medialorbitofrontal": "medial orbitofrontal cortex",
    "middletemporal": "middle temporal gyrus",
    "paracentral": "paracentral lobule",
    "parsopercularis": "inferior frontal gyrus, opercular part",
    "parsorbitalis": "inferior frontal gyrus, orbital part",
    "parstriangularis": "inferior frontal gyrus, triangular part",
    "pericalcarine": "pericalcarine cortex",
    "posteriorcingulate": "posterior cingulate cortex",
    "rostralanteriorcingulate": "rostral anterior cingulate cortex",
    "rostralmiddlefrontal": "rostral middle frontal gyrus",
    "superiorfrontal": "superior frontal gyrus",
    "superiorparietal": "superior parietal cortex",
    "superiortemporal": "superior temporal gyrus",
    "frontalpole": "frontal pole",
    "temporalpole": "temporal pole",
    "transversetemporal": "transverse temporal gyrus",
    "thalamusproper": "thalamus",
    "accumbensarea": "nucleus accumbens",
    "brainstem": "brainstem",
    "lateralventricle": "lateral ventricle",
    "3rdventricle": "third ventricle",
    "4thventricle": "fourth ventricle",
    "5thventricle": "fifth ventricle",
    "opticchiasm": "optic chiasm",
    "nonwmhypointensities": "grey-matter hypointensities",
    "wmhypointensities": "white-matter hypointensities",
    "inflatvent": "lateral ventricle, inferior horn",
    "ventraldc": "ventral diencephalon",
    "choroidplexus": "choroid plexus",
    "cerebellumcortex": "cerebellar cortex",
    "cerebellumwhitematter": "cerebellar white matter",
    "ccanterior": "corpus callosum, anterior",
    "ccmidanterior": "corpus callosum, mid-anterior",
    "cccentral": "corpus callosum, central",
    "ccmidposterior": "corpus callosum, mid-posterior",
    "ccposterior": "corpus callosum, posterior",
}
_YEO_7 = {
    "Vis": "visual",
    "SomMot": "somatomotor",
    "DorsAttn": "dorsal attention",
    "SalVentAttn": "salience and ventral attention",
    "Limbic": "limbic",
    "Cont": "control",
    "Default": "default",
}
YEO_NETWORKS = {
    **_YEO_7,
    **{code + part: f"{name} {part}" for code, name in _YEO_7.items() for part in "ABC"},
    "VisCent": "central visual",
    "VisPeri": "peripheral visual",
    "TempPar": "temporoparietal",
}
SUBCORTEX = "Subcortex"  # as a network
_SCHAEFER_PARTS = {
    "Cing": "cingulate",
    "FEF": "frontal eye field",
    "FrOperIns": "frontal operculum and insula",
    "Med": "medial",
    "OFC": "orbitofrontal",
    "Par": "parietal",
    "ParOper": "parietal operculum",
    "pCun": "precuneus",
    "pCunPCC": "precuneus and posterior cingulate",
    "PFC": "prefrontal",
    "PFCdPFCm": "dorsal and medial prefrontal",
    "PFCl": "lateral prefrontal",
    "PFCmp": "medial posterior prefrontal",
    "PFCv": "ventral prefrontal",
    "PHC": "parahippocampal",
    "Post": "posterior",
    "PrC": "precentral",
    "PrCv": "ventral precentral",
    "Temp": "temporal",
    "TempOcc": "temporo-occipital",
    "TempOccPar": "temporo-occipito-parietal",
    "TempPole": "temporal pole",
}
_TIAN = {
    "HIP": "hippocampus",
    "AMY": "amygdala",
    "pTHA": "thalamus, posterior part",
    "aTHA": "thalamus, anterior part",
    "NAc": "nucleus accumbens",
    "GP": "globus pallidus",
    "PUT": "putamen",
    "CAU": "caudate nucleus",
}
TIAN_CODE = re.compile(r"[almp]?(HIP|AMY|THA|NAc|GP|PUT|CAU)(-\w+)*-[lr]h")  # of any scale
_ROMAN = dict(zip(map(str, range(1, 11)), ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X"], strict=True))


def plain_names(codes: Iterable[str]) -> list[str]:
    """Translate codes into plain English. Give all of an atlas's at once, since a side may depend on the others."""
    codes = list(codes)
    sides_and_stems = [side_and_stem(code) for code in codes]
    present = set(sides_and_stems)
    names = []
    for code, (side, stem) in zip(codes, sides_and_stems, strict=True):
        name = _TIAN.get(stem) if TIAN_CODE.fullmatch(code) else anatomical_name(stem)
        has_both_sides = {("Left", stem), ("Right", stem)} <= present
        if side and name:
            names.append(f"{side} {name}")
        elif side and has_both_sides:
            names.append(f"{side} {stem.removesuffix('_ROI').replace('_', ' ')}")
        elif name:
            names.append(name[0].upper() + name[1:])
        else:
            names.append(code)
    return names


def plain_network(code: str) -> str:
    """Translate a network's code, if it is one of Yeo's."""
    name = YEO_NETWORKS.get(code)
    return f"{name[0].upper()}{name[1:]} network" if name else code


def in_a_sentence(name: str) -> str:
    """Turn 'Left insula' into 'the left insula'. A name that may be a mere code stays as it is."""
    lowered = name[:1].lower() + name[1:]
    is_known = name.startswith(("Left ", "Right ", "Cerebellum")) or lowered.split(" (")[0] in _FREESURFER.values()
    is_network = name == SUBCORTEX or lowered.split(" (")[0].removesuffix(" network") in YEO_NETWORKS.values()
    return f"the {lowered}" if is_known or is_network else name


def anatomical_name(stem: str) -> str | None:
    """Translate a code without its side, if it is one of AAL's, Schaefer's or FreeSurfer's."""
    if lobules := re.fullmatch(r"(Cerebell?um_Crus|Cerebell?um_|Vermis_)(\d+b?(?:_\d+)?)", stem):
        if lobules[1].endswith("Crus"):
            division = "crus"
        elif lobules[1] == "Vermis_":
            division = "vermis"
        else:
            division = "lobule"
        numerals = re.sub(r"\d+", lambda number: _ROMAN.get(number[0], number[0]), lobules[2])
        return f"cerebellum, {division} {numerals.replace('_', '–')}"
    if nucleus := re.fullmatch(r"Thal_(\w+)", stem):
        return f"thalamus, {nucleus[1]} nucleus"
    network, _, parcel = stem.partition("_")
    if network in YEO_NETWORKS and parcel:
        part, _, number = parcel.rpartition("_")
        return f"{YEO_NETWORKS[network]} network, {_SCHAEFER_PARTS.get(part) or f'parcel {part}'.strip()} {number}"
    structure = structure_of(stem)
    return _AAL.get(stem.lower()) or _FREESURFER.get(structure) or _AAL.get(structure)
