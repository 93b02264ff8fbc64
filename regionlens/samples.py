"""A data set as Python callers hold it, for loops of their own."""

from typing import Any

import numpy as np
import pandas as pd

from regionlens._inputs import settings_from
from regionlens.core.analysis.chosen_regions import within_regions
from regionlens.core.analysis.cross_decoding import as_cross_decoding
from regionlens.core.base.arrays import Array, Floats, Ints
from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.messages import as_keyword
from regionlens.core.data.sources.source import Source
from regionlens.core.fitting.folds import make_folds
from regionlens.core.kinds.analysis import Loaded
from regionlens.core.settings import ApplySettings, DataSettings, ModelSettings, RunSettings


class Samples:
    """The samples, folds and labels that `run` would use. It is made by `read`.

    Attributes
    ----------
    X : numpy.ndarray of shape (n_samples, n_features)
        Read-only, with each region's features side by side. It is not centred, scaled, harmonised or freed of
        confounds, since that must be learned in each fold. A connection is a column twice, once in each of its regions.
        A tangent embedding is at the mean of all samples, where `run` learns one in each fold.
    y, groups, names : numpy.ndarray of shape (n_samples,)
        Each sample's class or number, its run or subject, and its name.
    regions : numpy.ndarray of shape (n_features,)
        Each feature's label, with 0 for none.
    region_names : dict
        The regions' names by their labels.
    modalities : numpy.ndarray of shape (n_features,)
        Each feature's modality, which is empty text for images of one kind.
    confounds : pandas.DataFrame
        A row for each sample, with categories as columns of 0 and 1.
    folds : list of (train, test)
        Positions of samples. scikit-learn takes this as `cv`.
    notes : list of str

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X = np.random.default_rng(0).normal(size=(20, 30))  # simulated
    >>> data = rl.read(X, y=["a", "b"] * 10, groups=np.arange(20) // 2, atlas=np.repeat([1, 2, 3], 10))
    >>> data.X.shape, len(data.folds), np.unique(data.regions).tolist()
    ((20, 30), 10, [1, 2, 3])
    """

    def __init__(self, loaded: Loaded, settings: RunSettings, source: Source) -> None:
        self._loaded, self._settings, self._source = loaded, settings, source
        dataset = within_regions(loaded.dataset, settings)
        if settings.test_classes:
            dataset, folds = as_cross_decoding(dataset, settings)
        else:
            folds = make_folds(dataset.targets, settings.cv, settings.seed)
        self._dataset = dataset

        targets, regions = dataset.targets, dataset.regions
        self.X: Floats = dataset.X.view()
        self.X.flags.writeable = False  # `run` would not know of a change
        self.y: Array = np.array(targets.task.shown(targets.y))
        self.groups: Array = np.array(dataset.group_names)[targets.groups]
        self.names: Array = np.array(dataset.sample_names)
        self.regions: Ints = regions.column_labels
        self.region_names = {int(regions.labels[position]): regions.names[position] for position in regions.named}
        self.modalities: Array = np.repeat(regions.modalities, regions.sizes)
        self.confounds = pd.DataFrame(targets.confounds, index=range(len(self.y)))
        self.folds = [(fold.train, fold.test) for fold in folds]
        self.notes = [note.sentence(as_keyword) for note in dataset.notes]

    def image(self, values: Any, modality: str | None = None) -> Any:
        """Put one value for each feature into an image, as a result's `image` gives them.

        Parameters
        ----------
        values : array-like of shape (n_features,) or (n_maps, n_features)
        modality : str, optional
            Which one to show, if there are several.

        Returns
        -------
        nibabel image, or dict of them

        Examples
        --------
        >>> import nibabel, numpy as np
        >>> import regionlens as rl
        >>> scans = nibabel.Nifti1Image(np.random.default_rng(0).normal(size=(6, 6, 6, 20)), np.eye(4))  # simulated
        >>> data = rl.read(scans, y=["a", "b"] * 10, groups=np.arange(20) // 2)
        >>> data.image(data.X.mean(axis=0)).shape
        (6, 6, 6)
        """
        dataset, maps = self._dataset, np.atleast_2d(np.asarray(values, float))
        if maps.ndim != 2 or maps.shape[1] != self.X.shape[1]:
            raise InputError(
                f"`values` needs one for each of {self.X.shape[1]:,} features, but its shape is {np.shape(values)}."
            )
        if modality is not None or len(dataset.spaces) > 1:
            if modality not in dataset.spaces:
                raise InputError(f"⟦modality⟧ should be one of {listed(filter(None, dataset.spaces)) or 'none'}.")
            dataset, maps = dataset.of_modalities([modality]), maps[:, self.modalities == modality]
        files = dataset.space.reference_files(dataset.regions) | dataset.space.map_files({"values": maps})
        image = dataset.space.read_image(files, "values")
        if image is None:
            raise InputError("These features have no place in the brain, so there is no image to put them in.")
        return image

    def _for_run(self, options: dict[str, Any]) -> tuple[RunSettings, Loaded | None]:
        """Make the settings for analysing them, and give the data unless the options ask for other samples."""
        changes = _changes_among(options)
        is_read_alike = changes.keys() <= ModelSettings.model_fields.keys()
        return settings_from(RunSettings, dict(self._settings) | changes), self._loaded if is_read_alike else None

    def _as_new_data(self, options: dict[str, Any]) -> ApplySettings:
        """Make the settings that read them once more, to be predicted."""
        values = self._settings.model_dump(include=set(DataSettings.model_fields), exclude_defaults=True)
        return settings_from(ApplySettings, values | _changes_among(options))

    def __repr__(self) -> str:
        n_samples, n_features = self.X.shape
        sizes = f"{n_samples:,} × {n_features:,}, {len(self.region_names)} regions, {len(self.folds)} folds"
        return f"<Regionlens samples: {sizes}>"


def _changes_among(options: dict[str, Any]) -> dict[str, Any]:
    changes = {name: value for name, value in options.items() if value is not None}
    if changes.keys() & {"y", "groups"}:
        raise InputError("What `read` gave has its targets and groups already. Leave out ⟦y⟧ and ⟦groups⟧.")
    return changes
