import numpy as np
import pandas as pd
import pytest

from regionlens.core.kinds.preview import PreviewRequest
from regionlens.core.settings import DataSettings
from tests.studies import write_bids, write_maps


def preview(settings):
    return PreviewRequest(settings=settings).compute()


def test_ties_are_correlations_with_the_target(tmp_path):
    data = write_maps(tmp_path / "data")
    table = pd.read_csv(data / "samples.tsv", sep="\t")
    hot = table["condition"] == "hot"
    table["site"] = np.where(hot ^ (table["subject"] < 4), "north", "south")
    table.to_csv(data / "samples.tsv", sep="\t", index=False)
    ties = preview(DataSettings(data=data)).table("ties").set_index("column")["tie"]
    expected = {"age": 0, "motion": abs(table["motion"].corr(hot)), "site": abs((table["site"] == "north").corr(hot))}
    assert ties.to_dict() == pytest.approx(expected, abs=1e-9)


def test_the_design_shows_scans_after_the_delay(tmp_path):
    data = write_bids(tmp_path / "bids", subjects=["01"])
    result = preview(DataSettings(data=data, mask=str(data / "mask.nii.gz")))
    scans = result.table("scans").query("group == 'run-1' and `class` != ''")
    assert scans["time"].tolist() == [onset + 4 + 2 * i for onset in (0, 14, 28, 42) for i in range(4)]
    assert result.summary.columns == []
