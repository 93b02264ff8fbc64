import pytest

from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.data.spaces.plain_names import in_a_sentence, plain_names


@pytest.mark.slow
def test_every_aal_region_has_a_name_of_its_own_on_the_side_where_it_lies():
    atlas = named_atlas("aal")
    names = dict(zip(atlas.names, plain_names(atlas.names.values()), strict=True))
    assert len(set(names.values())) == 116 and not any("_" in name for name in names.values())
    for label, name in names.items():
        x = atlas.grid.world((atlas.labels.ravel() == label).nonzero()[0])[:, 0].mean()
        assert name.split()[0] == ("Cerebellum," if label > 108 else "Left" if x < 0 else "Right")
    counts = {word: sum(word in name.lower() for name in names.values()) for word in ("cerebellum", "cingulate")}
    assert counts == {"cerebellum": 26, "cingulate": 6}


@pytest.mark.parametrize(
    ("codes", "names"),
    [
        (["Cingulum_Mid_L", "Cerebelum_4_5_R"], ["Left mid-cingulate cortex", "Right cerebellum, lobule IV–V"]),
        (["7Networks_LH_Default_PFC_2"], ["Left default network, prefrontal 2"]),
        (["Left Frontal Pole", "Right Frontal Pole"], ["Left frontal pole", "Right frontal pole"]),
        (["L_V1_ROI", "R_V1_ROI"], ["Left V1", "Right V1"]),
        (["Area_K", "Area_L", "12"], ["Area_K", "Area_L", "12"]),
    ],
)
def test_other_atlases_keep_their_words_and_get_no_side_by_guess(codes, names):
    assert plain_names(codes) == names


def test_known_names_run_on_in_a_sentence_and_codes_stay():
    names = ["Third ventricle (volume)", "Left insula", "Brainstem", "M1"]
    assert list(map(in_a_sentence, names)) == ["the third ventricle (volume)", "the left insula", "the brainstem", "M1"]
