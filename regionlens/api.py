"""The commands, as functions. Each makes the request that the command line and the dashboard make."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from nibabel.spatialimages import SpatialImage

from regionlens._inputs import data_from, path_from, settings_from, take_estimators
from regionlens._running import compute_result, issue_warnings, progress_bar, take_run_options, unfinished_folder
from regionlens.core.base.errors import InputError, short_paths
from regionlens.core.base.messages import as_keyword, phrase
from regionlens.core.base.workers import SERIAL
from regionlens.core.data.formats.images import image_in_memory, is_image
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names
from regionlens.core.data.sources.source import FILES
from regionlens.core.groups.combine import combine
from regionlens.core.groups.members import named_members
from regionlens.core.kinds.analysis import AnalysisRequest, HaxbyRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.comparison import CompareRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.new_data import refuse_fixed_settings
from regionlens.core.kinds.registry import open_result
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.kinds.weight_map import WeightMapRequest
from regionlens.core.reporting.contrasts import as_compared
from regionlens.core.results import result as core
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.store import SUMMARY, read_now
from regionlens.core.results.summary import Summary
from regionlens.core.settings import (
    ApplySettings,
    CompareSettings,
    DataSettings,
    GroupSettings,
    HaxbySettings,
    RunSettings,
    Settings,
    for_subjects,
    in_memory,
    is_group,
)
from regionlens.core.simulation.settings import BenchSettings, StudySettings
from regionlens.result import AnalysisResult, GroupResult, Result
from regionlens.samples import Samples


def run(data: Any, *, y: Any = None, groups: Any = None, **options: Any) -> Any:
    """Analyse a data set, as `regionlens run` does.

    Parameters
    ----------
    data : path, nibabel image, list of either, array of shape (n_samples, n_features), or what `read` gave
        A path is anything that the command line takes. Images are 3D or 4D, with their volumes in the order of `y`.
        A DataFrame that names brain regions, as FreeSurfer's tables do, is read as such a table. The columns of any
        other, or of an array, are treated as voxels that have no place. Connectomes are a list of (scans, regions)
        series or of matrices, or one array of shape (n_samples, n_regions, n_regions); with `connectivity`, each 4D
        image is one sample's resting scan.
    y : array-like of shape (n_samples,), optional
        Classes, or numbers with ``task="regression"``. Not needed if a table or events say what each sample is.
    groups : array-like of shape (n_samples,), optional
        Each sample's subject or run. With `y` it is required, unless ``group="none"`` says that all are other people.
    **options
        Any option of the command, with underscores: ``classes=["heat", "warmth"]``, ``space="mni"``, ``jobs=2``,
        ``out="result"``. ``progress=False`` hides the bar. These also take objects in place of files:

        - `mask`, `atlas`, `anatomy`: a nibabel image
        - `atlas`, with an array: each column's region, shape (n_features,), as names or as labels with 0 for none
        - `atlas_labels`: a dict of names by label
        - `table`: a DataFrame with a row for each sample
        - `confounds`: a DataFrame, dict or array of shape (n_samples, n_confounds)
        - `methods`: any scikit-learn estimator among the names. It goes by its class's name, in lower case.

    Returns
    -------
    AnalysisResult
        Or, with ``subject="all"`` or a list of subjects, a GroupResult. If `out` is given and some subjects fail,
        the others are kept for the next call.

    Raises
    ------
    InputError
        If the input cannot be used, or leaves a doubt. The message names the keyword that settles it.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> X = np.random.default_rng(0).normal(size=(40, 60))  # simulated
    >>> y, subjects = np.tile(["heat", "warmth"], 20), np.repeat(range(20), 2)
    >>> X[y == "heat", :20] += 1
    >>> result = rl.run(X, y=y, groups=subjects, atlas=np.repeat(["insula", "thalamus", "cuneus"], 20))
    >>> result.regions.query("p_fwe <= 0.05")["region"].tolist()
    ['insula']
    """
    run_options = take_run_options(options)
    estimators = take_estimators(options)
    if isinstance(data, Samples):
        run_settings, loaded = data._for_run(options | {"y": y, "groups": groups})
        analyse = partial(AnalysisRequest(settings=run_settings).compute, estimators=estimators, loaded=loaded)
        result = compute_result(partial(analyse, source=data._source), **run_options)
        return AnalysisResult(result.of_kind(AnalysisSummary), data._source)
    subjects = _take_subjects(options)
    group_settings, source = data_from(GroupSettings, data, y, groups, options)
    settings = for_subjects(group_settings, subjects)
    if isinstance(settings, GroupSettings):
        if source is not FILES or estimators:
            raise InputError(
                "A group study takes only files and built-in methods. Run each subject, and combine them with `group`."
            )
        request = GroupRequest(settings=settings, kept=unfinished_folder(run_options))
        return GroupResult(compute_result(request.compute, **run_options).of_kind(GroupSummary))
    analysis = AnalysisRequest(settings=settings, kept=unfinished_folder(run_options))
    result = compute_result(partial(analysis.compute, source=source, estimators=estimators), **run_options)
    return AnalysisResult(result.of_kind(AnalysisSummary), source)


def read(data: Any, *, y: Any = None, groups: Any = None, **options: Any) -> Samples:
    """Read a data set as `run` does, for a loop of your own. `run` takes what this gives in place of the data.

    Parameters
    ----------
    data, y, groups, **options
        As for `run`. Of the options for models, `cv` and `seed` set the folds, and `regions` the features.

    Returns
    -------
    Samples

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> y, subjects = np.tile(["heat", "warmth"], 10), np.repeat(range(10), 2)
    >>> X = np.random.default_rng(0).normal(size=(20, 60)) + 2 * (y == "heat")[:, None]  # simulated
    >>> data = rl.read(X, y=y, groups=subjects)
    >>> cross_val_score(LogisticRegression(), data.X, data.y, cv=data.folds).mean().item()
    1.0
    """
    is_shown = options.pop("progress", True)
    settings, source = data_from(RunSettings, data, y, groups, options)
    if is_group([settings.subject or ""]):
        raise InputError("`read` takes one ⟦subject⟧ at a time.")
    with progress_bar(is_shown) as progress:
        loaded = AnalysisRequest(settings=settings).load(SERIAL, progress, source)
    issue_warnings(loaded.dataset.notes, stacklevel=3)
    return Samples(loaded, settings.absolute(), source)


def group(results: Any, **options: Any) -> GroupResult:
    """Combine the finished results of several subjects, as `regionlens group` does.

    Parameters
    ----------
    results : list or dict of AnalysisResult or path
        One for each subject, with the same classes, methods and atlas. A dict's keys name the subjects.
    **options
        `out` and `overwrite`, as for `run`.

    Returns
    -------
    GroupResult

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> y, runs, atlas = np.tile(["on", "off"], 8), np.repeat(range(8), 2), np.repeat(["insula", "cuneus"], 20)
    >>> subjects = np.random.default_rng(0).normal(size=(6, 16, 40))  # simulated
    >>> subjects[:, ::2, :20] += 1
    >>> result = rl.group([rl.run(X, y=y, groups=runs, atlas=atlas) for X in subjects])
    >>> result.regions.query("p_fwe <= 0.05")[["region", "prevalence"]].to_numpy().tolist()
    [['insula', 1.0]]
    """
    run_options = take_run_options(options)
    settings_from(Settings, options)  # refuses any other option
    if isinstance(results, str | os.PathLike | Result) or not isinstance(results, Iterable):
        raise InputError("A group needs a list of results, one for each subject.")
    items = results.values() if isinstance(results, Mapping) else results
    given = [_as_result(item, "results") for item in items]
    opened = [result._result for result in given]
    if isinstance(results, Mapping):
        names = list(map(str, results))
    else:
        names = short_paths(result.folder or Path(f"result_{number}") for number, result in enumerate(opened, 1))
    members = named_members(opened, names)
    combined = compute_result(lambda *_: combine(members), [result.folder for result in opened], **run_options)
    result = GroupResult(combined.of_kind(GroupSummary))
    result._sources = {subject._result: subject._source for subject in given}
    return result


def apply(result: Any, data: Any, *, y: Any = None, groups: Any = None, **options: Any) -> AnalysisResult:
    """Predict new data with a trained model or a weight map, as `regionlens apply` does.

    Parameters
    ----------
    result : AnalysisResult, path or nibabel image
        A result or its folder, an exported model, or a weight map.
    data, y, groups, **options
        The new data, as for `run`, though they need no target. A trained model fixes the classes, confounds, smoothing
        and atlas. Where it was given confounds as values, give the new samples' as `confounds` too.

    Returns
    -------
    AnalysisResult
        Its predictions, its table ``contributions`` and any scores are for the new data. Any rankings and region test
        are the training data's.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> y, subjects = np.tile(["heat", "warmth"], 20), np.repeat(range(20), 2)
    >>> X = np.random.default_rng(0).normal(size=(40, 60)) + (y == "heat")[:, None]  # simulated
    >>> trained = rl.run(X[:30], y=y[:30], groups=subjects[:30])
    >>> rl.apply(trained, X[30:], y=y[30:], groups=subjects[30:]).scores.loc["svm", "n_correct"].item()
    10
    """
    run_options = take_run_options(options)
    if not isinstance(result, Result | SpatialImage | str | os.PathLike):
        raise InputError(f"⟦result⟧ should be a result, a model's path or a weight map, but it is {result!r}.")
    if isinstance(data, Samples):
        settings, source = data._as_new_data(options | {"y": y, "groups": groups}), data._source
    else:
        settings, source = data_from(ApplySettings, data, y, groups, options)
    model = result._result.folder if isinstance(result, Result) else result
    sources = [Path(model)] if isinstance(model, str | os.PathLike) else []
    applied = compute_result(partial(_prediction_by(result, settings, options), source=source), sources, **run_options)
    return AnalysisResult(applied.of_kind(AnalysisSummary))


def compare(
    first: Result | str | os.PathLike[str], second: Result | str | os.PathLike[str], **options: Any
) -> pd.DataFrame:
    """Test where two results' contrasts differ, and where they share a pattern, as `regionlens compare` does.

    Parameters
    ----------
    first, second : AnalysisResult, GroupResult or path
        Two analyses or two groups, with one atlas. Their data are read again. If those are gone, or the design allows
        no test, a warning says so and the tests' columns are NaN.
    **options
        `test_classes`, `new_subjects` and `same_subjects`, and those of `run` for cores and progress. With `out`, the
        whole comparison is written as a result, which `load` opens for its report and figures.

    Returns
    -------
    pandas.DataFrame
        A row for each region: `p_differ`, `p_shared` and `similarity`; where it is `supported_in`; and each result's
        own `z`, `p_fwe` and effects.

    Examples
    --------
    >>> import numpy as np
    >>> import regionlens as rl
    >>> y, subjects = np.tile(["on", "off"], 20), np.repeat(range(20), 2)
    >>> pain, rejection = np.random.default_rng(0).normal(size=(2, 40, 60))  # simulated
    >>> pain[::2, :40] += 1
    >>> rejection[::2, :20] += 1
    >>> first, second = (rl.run(X, y=y, groups=subjects, atlas=np.repeat([1, 2, 3], 20)) for X in (pain, rejection))
    >>> regions = rl.compare(first, second)
    >>> regions.query("p_shared <= 0.05")["label"].tolist(), regions.query("p_differ <= 0.05")["label"].tolist()
    ([1], [2])
    """
    run_options = take_run_options(options)
    given = [_as_result(first, "first"), _as_result(second, "second")]
    opened, folders = [as_compared(result._result) for result in given], [result._result.folder for result in given]
    saved = [folder for folder in folders if folder] if all(folders) else []
    names = short_paths(saved) if saved else ["the first result", "the second result"]
    request = CompareRequest(settings=settings_from(CompareSettings, options), results=saved, names=names)
    compute = partial(request.compute, opened=opened, sources=given[0]._sources | given[1]._sources, must_test=False)
    result = compute_result(compute, folders, **run_options).of_kind(ComparisonSummary)
    for reason in dict.fromkeys(filter(None, [result.summary.why_no_difference, result.summary.why_no_sharing])):
        warnings.warn(phrase(f"A test was not run. {reason}", as_keyword), stacklevel=2)
    return result.table("regions").copy()


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a result folder, made by any release in Python, on the command line or in the dashboard.

    Parameters
    ----------
    folder : path

    Returns
    -------
    AnalysisResult, GroupResult, or Result for a simulation

    Examples
    --------
    >>> import regionlens as rl
    >>> rl.simulate(categories=3, repeats=2, network="backprop2").save("study")
    >>> rl.load("study").summary["kind"]
    'study'
    """
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"⟦folder⟧ should be the path of a result, but it is {folder!r}.")
    result = open_result(Path(folder).expanduser().absolute())
    read_now(result)
    if isinstance(result.summary, GroupSummary):
        return GroupResult(result.of_kind(GroupSummary))
    if isinstance(result.summary, AnalysisSummary):
        return AnalysisResult(result.of_kind(AnalysisSummary))
    return Result(result)


def simulate(**options: Any) -> Result:
    """Score voxel readouts on simulated data with known truth, as `regionlens simulate` does.

    Parameters
    ----------
    **options
        Any option of the command, with underscores. The defaults are the poster's.

    Returns
    -------
    Result
        Its table ``auc`` has a row for each readout and repeat.

    Examples
    --------
    >>> import regionlens as rl
    >>> study = rl.simulate(categories=3, repeats=2, network="backprop2", output_layer="sigmoid")
    >>> study.summary["auc"]["glm_beta"] > 0.8
    True
    """
    run_options = take_run_options(options)
    return Result(compute_result(StudyRequest(settings=settings_from(StudySettings, options)).compute, **run_options))


def bench(data: Any = None, *, y: Any = None, groups: Any = None, **options: Any) -> Result:
    """Score region rankings against a simulated signal planted in known regions, as `regionlens bench` does.

    Parameters
    ----------
    data, y, groups : optional
        Data to plant the signal in, as for `run`. By default, simulated noise.
    **options
        Any option of the command, with underscores.

    Returns
    -------
    Result
        Its table ``auc`` has a row for each scenario, strength, readout and repeat.

    Examples
    --------
    >>> import regionlens as rl
    >>> result = rl.bench(scenarios="few", strengths=1, repeats=1, methods="svm")
    >>> result.summary["auc"]["few"]["1"]["svm_nw"] > 0.9
    True
    """
    run_options = take_run_options(options)
    bench_options = {name: options.pop(name) for name in BenchSettings.model_fields if name in options}
    if data is None:
        request = BenchRequest(settings=settings_from(BenchSettings, bench_options | options))
        return Result(compute_result(request.compute, **run_options))
    data_settings, source = data_from(DataSettings, data, y, groups, options)
    request = BenchRequest(settings=settings_from(BenchSettings, bench_options), data=data_settings)
    return Result(compute_result(partial(request.compute, source=source), **run_options))


def haxby(**options: Any) -> AnalysisResult:
    """Download one subject of Haxby et al. (2001), about 300 MB, and run the published comparison.

    Parameters
    ----------
    **options
        Any option of `regionlens haxby`, with underscores.

    Returns
    -------
    AnalysisResult

    Examples
    --------
    >>> import regionlens as rl
    >>> result = rl.haxby(subject=1)  # doctest: +SKIP
    """
    run_options = take_run_options(options)
    request = HaxbyRequest(settings=settings_from(HaxbySettings, options))
    return AnalysisResult(compute_result(request.compute, **run_options).of_kind(AnalysisSummary))


def example(out: str | os.PathLike[str], seed: int = 0, group: bool = False) -> Path:
    """Write the simulated face/house example's files.

    Parameters
    ----------
    out : path
        A new folder.
    seed : int
    group : bool
        Whether to write a group of twelve subjects instead.

    Returns
    -------
    pathlib.Path
        The folder, ready for `run`.

    Examples
    --------
    >>> import regionlens as rl
    >>> (rl.example("simulated") / "SIMULATED").is_file()
    True
    """
    from regionlens.core.simulation.example import write_example_folder  # scipy.signal is slow to start

    folder = path_from(out, "out")
    with progress_bar(shown=True) as progress:
        write_example_folder(folder, seed, progress, group)
    return folder


def draft_table(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Draft a sample table from the names of a folder's images, as `regionlens table` does.

    Parameters
    ----------
    folder : path

    Returns
    -------
    pandas.DataFrame
        A row for each image. Check it, and give it to `run` as `table`.

    Examples
    --------
    >>> import pathlib, nibabel, numpy as np
    >>> import regionlens as rl
    >>> pathlib.Path("maps").mkdir()
    >>> for name in ("sub-01_heat", "sub-01_warmth", "sub-02_heat", "sub-02_warmth"):
    ...     nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 2)), np.eye(4)), f"maps/{name}.nii")
    >>> rl.draft_table("maps")["condition"].tolist()
    ['heat', 'warmth', 'heat', 'warmth']
    """
    return table_from_names(Folder.scan(path_from(folder, "folder")))


def _as_result(result: Any, keyword: str) -> Result:
    """Return a result as it is, or load it from its folder. `keyword` names the argument in any error."""
    if not isinstance(result, Result | str | os.PathLike):
        raise InputError(f"⟦{keyword}⟧ should be a result or its folder, but it is {result!r}.")
    return result if isinstance(result, Result) else load(result)


def _take_subjects(options: dict[str, Any]) -> tuple[str, ...]:
    """Remove `subject` from `options`, and validate it as a list of subjects."""
    subjects = options.pop("subject", None) or ()
    return settings_from(GroupSettings, {"data": ".", "subjects": subjects}).subjects


def _prediction_by(model: Any, settings: ApplySettings, options: dict[str, Any]) -> Callable[..., core.Result[Summary]]:
    """Choose how to predict the new data, by what kind of thing the model is."""
    if isinstance(model, SpatialImage):
        image = image_in_memory(model, in_memory("weight map"), settings.orientation)
        return partial(WeightMapRequest(settings=settings, model=None).compute, image=image)
    path = path_from(model, "result").absolute() if isinstance(model, str | os.PathLike) else None
    if path and is_image(path):
        return WeightMapRequest(settings=settings, model=path).compute

    # Confounds may be given, as the new samples' values.
    refuse_fixed_settings(name for name, value in options.items() if value is not None and name != "confounds")
    if path and not (path / SUMMARY).is_file():
        return ApplyRequest.of_export(path, settings).compute
    trained = _as_result(model, "result")
    request = ApplyRequest.of(trained._result, settings)
    return partial(request.compute, result=trained._result.of_kind(AnalysisSummary), training_source=trained._source)
