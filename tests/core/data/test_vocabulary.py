"""Columns' names as real studies write them."""

import pytest

from regionlens.core.data.layouts.vocabulary import recognise
from regionlens.core.data.spaces import desikan
from regionlens.core.data.spaces.plain_names import plain_names

REGIONS = {
    ("Left insula", "thickness"): [
        *("lh_insula_thickness", "L_insula_thickavg", "Lh Insula Thickness", "FS_L_Insula_Thck", "ST129TA"),
        *("smri_thick_cdk_insulalh", "lh.insula.thickness", "fs_lh_insula_thickness", "thickness_insula_left"),
        "ST129TA_UCSFFSX_11_02_15_UCSFFSX51_08_01_16",
    ],
    ("Right precuneus", "area"): ["R_precuneus_surfavg", "FS_R_Precuneus_Area", "ST111SA", "smri_area_cdk_pcrh"],
    ("Left hippocampus", "volume"): [
        "Lhippo",
        "FS_L_Hippo_Vol",
        "ST29SV",
        "smri_vol_scs_hpuslh",
        "left_hippocampus_volume_mm3",
    ],
    ("Left hippocampus", ""): ["Left-Hippocampus", "left hippocampus", "lHip", "Left.Hippocampus"],
    ("Right nucleus accumbens", "volume"): ["FS_R_AccumbensArea_Vol", "smri_vol_scs_aar", "ST70SV", "Raccumb"],
    ("Right nucleus accumbens", ""): ["Right-Accumbens-area", "right accumbens area"],
    ("Right thalamus", ""): ["Right-Thalamus", "Right-Thalamus-Proper"],
    ("Left banks of the superior temporal sulcus", ""): ["ctx-lh-bankssts", "lbankssts"],
    ("Left entorhinal cortex", "suvr"): ["CTX_LH_ENTORHINAL_SUVR"],
    ("Left lateral ventricle", "volume"): ["LLatVent", "FS_L_LatVent_Vol", "ST37SV", "smri_vol_scs_ltventriclelh"],
    ("Right lateral ventricle, inferior horn", ""): ["Right-Inf-Lat-Vent", "right inferior lateral ventricle"],
    ("Third ventricle", ""): ["3rd-Ventricle", "X3rd.Ventricle", "3rd ventricle"],
    ("Corpus callosum, mid-anterior", "volume"): ["FS_CC_MidAnterior_Vol", "ST4SV", "smri_vol_scs_ccmidat"],
    ("Brainstem", ""): ["Brain-Stem", "brain-stem"],
}
TOTALS = """
    ICV eTIV sbTIV TIV LThickness RSurfArea lhCortexVol BrainSegVol-to-eTIV MaskVol SurfaceHoles lhSurfaceHoles
    EstimatedTotalIntraCranialVol SegmentedTotalIntracranialVol lh_WhiteSurfArea_area lh_MeanThickness_thickness
    SubCortGrayVol rhCerebralWhiteMatterVol FS_InterCranial_Vol FS_LH_Defect_Holes FS_LCort_GM_Vol FS_Tot_WM_Vol
    FS_L_WM_Vol FS_Mask_Vol FS_BrainSeg_Vol_No_Vent GM_Vol WM CSF_Vol WMH smri_thick_cdk_meanlh smri_area_cdk_totalrh
    smri_vol_scs_intracranialv smri_vol_scs_cbwmatterlh ST10CV ST28SA WholeBrain lunknown rcorpuscallosum lh_euler
"""
OTHERS = "Age PMAT24_A_CR Flanker_Unadj 34-0.0 MMSE RID race left_hip_BMD grip_left rating LH_level AD_history rt label"


@pytest.mark.parametrize(
    ("name", "expected"), [(name, meaning) for meaning, names in REGIONS.items() for name in names]
)
def test_a_region_is_known_and_has_a_place_in_every_vocabulary(name, expected):
    meaning = recognise(name)
    assert (meaning.kind, plain_names([meaning.region])[0], meaning.measure) == ("region", *expected)
    assert desikan.label_of(meaning.region) is not None


@pytest.mark.parametrize(
    "name", ["lh_G&S_frontomargin_thickness", "7Networks_LH_Vis_1", "Frontal_Sup_L", "Hippocampus"]
)
def test_other_parcels_are_known_without_a_place(name):
    assert recognise(name).kind == "region" and desikan.label_of(recognise(name).region) is None


@pytest.mark.parametrize("name", [*TOTALS.split(), "total intracranial", "left cerebral cortex", "Total Gray Vol"])
def test_totals_and_measures_of_quality_are_no_regions(name):
    assert recognise(name).kind == "total"


@pytest.mark.parametrize("name", OTHERS.split())
def test_nothing_else_is_taken_for_the_brain(name):
    assert recognise(name).kind == "unknown"


@pytest.mark.parametrize("side", ["lh", "rh"])
def test_adnis_numbers_name_each_of_desikans_regions_once(side):
    regions = [recognise(f"ST{number}TA").region for number in range(1, 131)]
    cortex = [
        desikan.label_of(region) for region in regions if region[:2] == side and not desikan.is_below_cortex(region)
    ]
    assert sorted(cortex) == [label + 41 * (side == "rh") for label in range(1, 35)]
