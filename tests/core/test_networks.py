"""Networks of an atlas: where they come from, and that each is tested as one region."""

import numpy as np
import pytest

import regionlens as rl
from regionlens.core.data.connectomes.places import nodes_of_atlas
from regionlens.core.data.spaces.atlas import bundled_names, named_atlas
from regionlens.core.data.spaces.networks import find_networks, in_order
from regionlens.core.data.spaces.plain_names import plain_names

PARCELS = [f"7Networks_{side}_{network}_1" for network in ("Vis", "SomMot", "Default") for side in ("LH", "RH")]
Y, RUNS = np.tile(["on", "off"], 10), np.repeat(range(10), 2)


def subject(seed, n_parcels=6):
    X = np.random.default_rng(seed).normal(size=(20, 10 * n_parcels))
    X[::2, -20:] += 0.8  # the default network
    return X


def analyse(X, names, **options):
    return rl.run(X, y=Y, groups=RUNS, atlas=np.repeat(names, 10), methods="svm", progress=False, **options)


@pytest.mark.parametrize("n_parcels", [100, 200, 400])
def test_the_bundled_parcels_lie_on_their_sides_and_make_eight_networks(n_parcels):
    nodes = nodes_of_atlas(named_atlas(f"schaefer-{n_parcels}+tian"))
    names = plain_names(nodes.names)
    assert len(set(names)) == n_parcels + 16
    assert [name.startswith("Left ") for name in names] == (nodes.centres[:, 0] < 0).tolist()
    networks = in_order(find_networks(nodes.names, {}))
    assert networks == ["Vis", "SomMot", "DorsAttn", "SalVentAttn", "Limbic", "Cont", "Default", "Subcortex"]


@pytest.mark.parametrize("atlas", ["aal", "desikan-killiany"])
def test_an_anatomical_atlas_has_no_networks(atlas):
    assert find_networks(bundled_names(atlas).values(), {}) == {}


def test_a_network_has_the_test_and_lesion_of_one_region_made_of_its_parts():
    networks = analyse(subject(0), PARCELS, lesions=True).table("networks").set_index("network")
    merged = analyse(subject(0), np.repeat(["Vis", "SomMot", "Default"], 2), lesions=True).regions.set_index("region")
    columns = ["z", "p_fwe", "pattern_effect", "mean_effect", "lesion_drop", "voxels"]
    np.testing.assert_allclose(networks[columns], merged.loc[networks.index, columns], atol=1e-3)
    assert networks.query("p_fwe <= 0.05").index.tolist() == ["Default"]


def test_a_group_matches_networks_by_name_where_a_subject_lacks_one():
    def labelled(seed, kept):
        labels = np.repeat(np.arange(1, 7), 10)
        options = {"atlas": labels[kept], "atlas_labels": dict(enumerate(PARCELS, 1)), "methods": "svm"}
        return rl.run(subject(seed)[:, kept], y=Y, groups=RUNS, progress=False, **options)

    group = rl.group([labelled(seed, slice(20 if seed == 1 else 0, None)) for seed in range(4)], progress=False)
    networks = group.table("networks").set_index("network")
    assert networks["n_subjects"].to_dict() == {"Vis": 3, "SomMot": 4, "Default": 4}
    assert networks.query("p_fwe <= 0.05")["n_passed"].to_dict() == {"Default": 4}
