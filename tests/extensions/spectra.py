"""A kind of input: spectra.npz holds power as (samples, channels, bands), in the order of the rows of samples.tsv."""

from dataclasses import replace

import numpy as np

from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.inputs.kind import InputKind
from regionlens.core.data.inputs.modality import Modality
from regionlens.core.data.layouts.table_design import design_of_table, read_sample_table
from regionlens.core.data.layouts.table_images import TableImages
from regionlens.core.data.spaces.columns import ColumnSpace
from regionlens.core.data.spaces.space import Nouns

SPECTRA_FILE, TABLE_FILE = "spectra.npz", "samples.tsv"


class SpectrumSpace(ColumnSpace):
    kind = "spectrum"
    nouns = Nouns("band", "bands", "spectra")


def recognise(folder, settings):
    spectra, table = folder.root / SPECTRA_FILE, folder.root / TABLE_FILE
    if spectra not in folder.files:
        return None

    def one_sample_for_each_row(cells, _):
        rows = list(range(len(cells)))
        return TableImages(images=[], rows=rows, names=[f"spectrum {row + 1}" for row in rows], notes=[])

    design = design_of_table(read_sample_table(table), TABLE_FILE, one_sample_for_each_row, settings)
    return replace(design, sources=[table, spectra])


def read(samples):
    path = samples.settings.data / SPECTRA_FILE
    if path not in samples.design.sources:
        return {}
    with np.load(path) as stored:
        power, channels = stored["power"][samples.selection.first_row], stored["channels"].tolist()
    X = power.reshape(len(power), -1).astype(np.float32)
    labels = np.repeat(np.arange(len(channels)) + 1, power.shape[2])
    regions, order = FeatureGroups.sort(labels, dict(enumerate(channels, 1)))
    # The key is the modality's name, which is empty if there is only one.
    return {"": Modality(X[:, order], regions, SpectrumSpace(order, X.shape[1]), atlas_name="channels")}


SPECTRA = InputKind(layouts=(recognise,), plan=read, spaces=(SpectrumSpace,))
