"""Results, as Python callers hold them."""

import html
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens._inputs import path_from
from regionlens.core.base.arrays import Floats
from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.messages import as_keyword, phrase
from regionlens.core.base.workers import Workers
from regionlens.core.data.sources.source import FILES, Source
from regionlens.core.kinds.model_source import export_model
from regionlens.core.kinds.registry import kind_of
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.reporting.names import as_named
from regionlens.core.reporting.wording import evidence_text
from regionlens.core.results import result as core
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.null_files import NULL_IMAGES
from regionlens.core.results.store import as_record, write_result
from regionlens.core.results.summary import Summary

_REGIONS_SHOWN = 10


class Result:
    """A result of any kind. It is made by `simulate`, `bench` or `load`, and displays itself in a notebook.

    Attributes
    ----------
    summary : dict
        As in summary.json.
    notes : list of str
        Whatever was dropped, resampled or assumed.
    table_names, image_names : list of str
        What `table` and `image` can give.

    Examples
    --------
    >>> import regionlens as rl
    >>> study = rl.simulate(categories=3, repeats=2, network="backprop2")
    >>> "auc" in study.table_names
    True
    """

    def __init__(self, result: core.Result[Summary], source: Source = FILES) -> None:
        self._result, self._source = result, source
        self._sources: dict[Any, Source] = {result: source}  # of its own data, or of a group's subjects'

    @property
    def summary(self) -> dict[str, Any]:
        return as_record(self._result.summary)

    @property
    def notes(self) -> list[str]:
        return [note.sentence(as_keyword) for note in self._result.summary.notes]

    @property
    def table_names(self) -> list[str]:
        return sorted(self._result.files.tables)

    @property
    def image_names(self) -> list[str]:
        by_modality = [self._result.of_modality(name) for name in self._result.summary.modalities or ()]
        names: set[str] = set()
        for result in by_modality or [self._result]:
            names |= result.summary.space_kind.image_names(result.files)
        return sorted(names - NULL_IMAGES)

    def table(self, name: str) -> pd.DataFrame:
        """Return one of the result's tables.

        Parameters
        ----------
        name : str
            Its file's name without ``.tsv``.

        Returns
        -------
        pandas.DataFrame
            A copy, with the file's rows and columns.

        Examples
        --------
        >>> import regionlens as rl
        >>> rl.simulate(categories=3, repeats=2, network="backprop2").table("auc")["repeat"].nunique()
        2
        """
        if name not in self.table_names:
            raise InputError(f"This result has no table '{name}'. It has {listed(self.table_names, 20)}.")
        return self._result.table(name).copy()

    def image(self, name: str, modality: str | None = None) -> Any:
        """Return a map on the data's grid, ready for `nilearn.plotting`.

        Parameters
        ----------
        name : str
            A readout such as ``svm_nw`` or ``mkl_d``; ``region_z``; ``searchlight_z`` and the like; or ``mask``.
        modality : str, optional
            Which one, if the result has several.

        Returns
        -------
        nibabel image, or dict of them
            A copy. NIfTI is 3D, or 4D with a volume for each class; a table's readout is painted on the
            Desikan-Killiany atlas. CIFTI data give CIFTI, and GIFTI or MGH an image for ``left`` and ``right``.

        Examples
        --------
        >>> import nibabel, numpy as np
        >>> import regionlens as rl
        >>> scans = nibabel.Nifti1Image(np.random.default_rng(0).normal(size=(6, 6, 6, 20)), np.eye(4))  # simulated
        >>> rl.run(scans, y=["a", "b"] * 10, groups=np.arange(20) // 2).image("svm_nw").shape
        (6, 6, 6)
        """
        result = _of_modality(self._result, modality, needs_one=True)
        image = None if name in NULL_IMAGES else result.image(name)
        if image is None:
            others = f"It has {listed(self.image_names, 20)}." if self.image_names else "For an array, use `maps`."
            raise InputError(f"This result has no image '{name}'. {others}")
        if isinstance(image, dict):
            return {side: _copy_image(hemisphere) for side, hemisphere in image.items()}
        return _copy_image(image)

    def save(self, out: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the folder that the command line writes. `load` and the dashboard open it.

        Parameters
        ----------
        out : path
            A new or empty folder.
        overwrite : bool
            Whether an earlier result there may be replaced. Nothing else ever is.

        Examples
        --------
        >>> import regionlens as rl
        >>> rl.simulate(categories=3, repeats=2, network="backprop2").save("saved")
        """
        write_result(self._result, path_from(out, "out"), overwrite)

    def report(self, out: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write one HTML file that opens offline. Only this imports Dash, whose components it shares.

        Parameters
        ----------
        out : path
        overwrite : bool
            Whether a file there may be replaced.

        Examples
        --------
        >>> import regionlens as rl
        >>> rl.simulate(categories=3, repeats=2, network="backprop2").report("study.html")
        """
        from regionlens.dashboard.views.report import report_html

        path = path_from(out, "out")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists already. Choose another ⟦out⟧, or add ⟦overwrite⟧.")
        path.write_text(report_html(self._result), encoding="utf-8")

    def figures(
        self,
        out: str | os.PathLike[str],
        format: str | Sequence[str] = FIGURE_FORMATS,
        overwrite: bool = False,
        jobs: int | None = None,
        *,
        all: bool = False,
        only: str | Sequence[str] = (),
    ) -> list[Path]:
        """Draw the figures for a paper, and write their captions to captions.txt.

        Parameters
        ----------
        out : path
            A new or empty folder.
        format : str or list of str
            ``pdf``, ``svg`` or ``png`` (300 dpi). By default all three.
        overwrite : bool
            Whether earlier figures there may be replaced. Nothing else ever is.
        jobs : int, optional
            Cores to use. By default all.
        all : bool
            Whether to draw every figure. By default there are the main one and up to seven more.
        only : str or list of str
            The names of those to draw, which may hold ``*``.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Examples
        --------
        >>> import regionlens as rl
        >>> study = rl.simulate(categories=3, repeats=2, network="backprop2", output_layer="sigmoid")
        >>> [path.name for path in study.figures("figures", format="pdf")]
        ['captions.txt', 'roc_backprop2_sigmoid.pdf']
        """
        from regionlens.dashboard.paper.export import Choice, write_figures

        names = [format] if isinstance(format, str) else format
        choice = Choice([name.lower() for name in names], all, [only] if isinstance(only, str) else only)
        return write_figures(self._result, path_from(out, "out"), choice, overwrite, Workers.of(jobs))

    def __repr__(self) -> str:
        heading, *sentences = self._sentences()
        return "\n".join([f"<Regionlens result: {heading}>", *sentences])

    def _repr_html_(self) -> str:
        heading, *sentences = map(html.escape, self._sentences())
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        parts = [
            f"<p><strong>{heading}</strong></p>",
            *(f"<p>{sentence}</p>" for sentence in sentences),
            self._table_html(),
            f"<details><summary>Notes</summary><ul>{notes}</ul></details>" if notes else "",
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _sentences(self) -> list[str]:
        """List the heading, any notices and warnings, and the findings."""
        kind, summary = kind_of(self._result), as_named(self._result).summary
        pressing = [note.sentence(as_keyword) for note in summary.notes if note.level in ("notice", "warning")]
        return [
            kind.subtitle(summary),
            *pressing,
            *(phrase(text, as_keyword) for text in kind.all_findings(self._result)),
        ]

    def _table_html(self) -> str:
        """Render the table that a notebook shows below the findings. Only an analysis has one."""
        return ""


class AnalysisResult(Result):
    """The result of `run`, `apply` or `haxby`. It has all that a `Result` has.

    Attributes
    ----------
    regions : pandas.DataFrame
        A row for each region, as in regions.tsv: each readout's score, and the region test's `p_fwe`.
    predictions : pandas.DataFrame
        A row for each method and held-out sample, as in predictions.tsv.
    scores : pandas.DataFrame
        A row for each method, indexed by its name: its scores, their 95% interval, chance, and any p-value.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X = np.random.default_rng(0).normal(size=(20, 30))  # simulated
    >>> result = rl.run(X, y=["a", "b"] * 10, groups=np.arange(20) // 2, atlas=np.repeat([1, 2, 3], 10))
    >>> result.scores.index.tolist(), len(result.regions), len(result.predictions)
    (['svm', 'mkl'], 3, 40)
    """

    _result: core.Result[AnalysisSummary]

    @property
    def regions(self) -> pd.DataFrame:
        return self.table("regions")

    @property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")

    @property
    def scores(self) -> pd.DataFrame:
        rows = {name: method.as_row() for name, method in self._result.summary.methods.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def maps(self, readout: str, modality: str | None = None) -> Floats:
        """Return a readout's weights as an array.

        Parameters
        ----------
        readout : str
            Such as ``svm_nw`` or ``mkl_d``.
        modality : str, optional
            One of several. By default they lie side by side, in the order of their names.

        Returns
        -------
        numpy.ndarray of shape (n_maps, n_features)
            One map, or one for each class. The features are the array's columns, or the voxels of ``image("mask")``
            in the order of nilearn's maskers, or the rows of ``table("features")`` or ``table("connections")``.

        Examples
        --------
        >>> import numpy as np
        >>> import regionlens as rl
        >>> X = np.random.default_rng(0).normal(size=(20, 30))  # simulated
        >>> rl.run(X, y=["a", "b"] * 10, groups=np.arange(20) // 2).maps("svm_nw").shape
        (1, 30)
        """
        readouts = self._result.summary.readouts
        if readout not in readouts:
            raise InputError(f"This result has no readout '{readout}'. It has {listed(readouts, 20)}.")
        return _of_modality(self._result, modality, needs_one=False).maps(readout)

    def export(
        self, out: str | os.PathLike[str], overwrite: bool = False, training_data: str | os.PathLike[str] | None = None
    ) -> None:
        """Write the model as one file to share, which `apply` takes. It holds no person's data, ID or path.

        Parameters
        ----------
        out : path
            A zip file.
        overwrite : bool
            Whether a file there may be replaced.
        training_data : path, optional
            Where the analysis's data are now. Only a result from before 0.3.0 needs them.

        Examples
        --------
        >>> import numpy as np
        >>> import regionlens as rl
        >>> X = np.random.default_rng(0).normal(size=(25, 30))  # simulated
        >>> rl.run(X[:20], y=["a", "b"] * 10, groups=np.arange(20) // 2).export("model.zip")
        >>> len(rl.apply("model.zip", X[20:]).predictions)
        5
        """
        moved_to = None if training_data is None else path_from(training_data, "training_data")
        export_model(self._result, path_from(out, "out"), overwrite, moved_to, self._source)

    def _table_html(self) -> str:
        summary, regions = self._result.summary, self._result.regions
        if regions.empty or not summary.readouts:
            return ""
        readouts = {name: f"{summary.readouts[name].title}, %" for name in summary.main_readouts}
        evidence = {"p_fwe": "Region test, p"} if summary.has_test else {}
        columns = [*evidence, *readouts]
        sort_by = ["z"] if regions["z"].notna().any() else columns
        top = regions.sort_values(sort_by, ascending=[name in evidence for name in sort_by]).head(_REGIONS_SHOWN)
        shown = top[["name", "region", *columns]].rename(
            columns={"name": "Region", "region": "Code", **evidence, **readouts}
        )
        formats = dict.fromkeys(evidence.values(), evidence_text) | dict.fromkeys(readouts.values(), "{:.2f}".format)
        criterion = "evidence" if evidence else "the first readout"
        caption = f"<p>The first {len(top)} rows of <code>regions</code>, by {criterion}:</p>"
        return caption + str(shown.to_html(index=False, border=0, formatters=formats, na_rep=""))


class GroupResult(Result):
    """The result of `group`, or of `run` with several subjects. It has all that a `Result` has.

    Attributes
    ----------
    regions : pandas.DataFrame
        A row for each region, as in regions.tsv: the mean readouts, the group's `p_fwe`, and `prevalence`.
    scores : pandas.DataFrame
        A row for each subject and method, as in subjects.tsv.
    subjects : dict of AnalysisResult
        Each subject's own result, by name.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> scans = np.random.default_rng(0).normal(size=(2, 16, 30))  # simulated
    >>> first, second = (rl.run(X, y=["a", "b"] * 8, groups=np.arange(16) // 2) for X in scans)
    >>> list(rl.group({"sub-01": first, "sub-02": second}).subjects)
    ['sub-01', 'sub-02']
    """

    _result: core.Result[GroupSummary]

    @property
    def regions(self) -> pd.DataFrame:
        return self.table("regions")

    @property
    def scores(self) -> pd.DataFrame:
        return self.table("subjects")

    @property
    def subjects(self) -> dict[str, AnalysisResult]:
        return {
            name: AnalysisResult(member, self._sources.get(member, FILES))
            for name, member in self._result.members.items()
        }


def _copy_image(image: Any) -> Any:
    if isinstance(image, nib.Nifti1Image):
        return nib.Nifti1Image(np.asarray(image.dataobj).copy(), image.affine.copy(), image.header)
    return type(image).from_bytes(image.to_bytes())


def _of_modality(result: core.Result[Summary], modality: str | None, needs_one: bool) -> core.Result[Summary]:
    """Narrow a result to the named modality. With none named it stays whole, unless it has several and `needs_one`."""
    names = list(result.summary.modalities or ())
    if modality is None and not (names and needs_one):
        return result
    if modality not in names:
        raise InputError(f"⟦modality⟧ should be one of this result's: {listed(names) or 'it has only one'}.")
    return result.of_modality(modality)
