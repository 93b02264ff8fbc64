"""Small data sets for tests of the computing, and the explicit-voxel steps that references need."""

from dataclasses import fields, replace

import numpy as np

from regionlens.core.base.arrays import mean_by
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.spaces.volume import VolumeSpace
from regionlens.core.data.targets import Targets
from regionlens.core.fitting.crossval import cross_validate
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import make_folds
from regionlens.core.methods import choose_methods
from regionlens.core.settings import ModelSettings

SIZES = (5, 12, 20, 8, 30)  # the first are unlabelled


def regions_of(sizes, first_label=0):
    labels = first_label + np.arange(len(sizes))
    return FeatureGroups.sort(labels.repeat(sizes), {label: f"R{label}" for label in labels})[0]


def targets_of(y, groups=None, blocks=None, **confounds):
    """Whole numbers are classes. By default each sample is a subject; `blocks` make a time series."""
    y, own = np.asarray(y), np.arange(len(y))
    classes = tuple("abcdefgh"[: y.max() + 1]) if y.dtype.kind == "i" else ()
    groups = own if groups is None else np.asarray(groups)
    return Targets(y, classes, groups, own if blocks is None else np.asarray(blocks), blocks is not None, confounds)


def dataset_of(X, targets, regions):
    grid = Grid((X.shape[1], 1, 1), np.eye(4))
    space = VolumeSpace(grid, np.arange(grid.size), grid, np.ones(grid.shape))
    samples, groups = (tuple(map(str, range(count))) for count in (len(X), targets.groups.max() + 1))
    return Dataset(X.astype(np.float32), targets, regions, space, samples, groups)


def study(n_classes=2, effect=0.8, seed=0, sizes=SIZES, y=None, groups=None, confounded=False):
    """By default 6 groups of 6 samples. The effect is in region 2; 0 classes make a regression."""
    rng, regions = np.random.default_rng(seed), regions_of(sizes)
    if y is None:
        y, groups = np.arange(36) % n_classes if n_classes else rng.normal(40, 10, 36), np.arange(36) // 6
    targets = targets_of(y, groups)
    course = targets.coded if targets.classes else (targets.coded - y.mean()) / y.std()
    X = rng.standard_normal((len(y), sum(sizes))) + rng.normal(10, 2, sum(sizes))
    X[:, regions.columns(2)] += effect * course @ rng.standard_normal((course.shape[1], sizes[2]))
    if confounded:
        age, site = course[:, 0] + rng.standard_normal(len(y)), rng.integers(2, size=len(y)).astype(float)
        if not targets.is_between_groups:
            age -= 0.8 * mean_by(targets.groups, age)[targets.groups]
            site = np.resize([0.0, 0, 1, 0, 1, 1, 1, 0, 0, 1, 1, 0], len(y))
        X += np.column_stack([age, site]) @ rng.standard_normal((2, X.shape[1]))
        targets = replace(targets, confounds={"age": 50 + 10 * age, "site=0": 1 - site, "site=1": site})
    return dataset_of(X, targets, regions)


def method_of(name, targets, **settings):
    return choose_methods(ModelSettings(methods=(name,), **settings), targets.task, has_atlas=True)[0]


def validate(data, name, folds=None, grid=None, **settings):
    """`grid` has values of the model's tuned parameter, in place of its own."""
    pipeline = method_of(name, data.targets, **settings).pipeline
    if grid:
        field = fields(pipeline.default)[0].name
        pipeline = replace(pipeline, candidates=tuple(replace(pipeline.default, **{field: value}) for value in grid))
    folds = folds or make_folds(data.targets, settings.get("cv"), pipeline.seed)
    return cross_validate(Features(data.X, data.regions), data.targets, pipeline, folds)


def confound_design(data):
    """The confounds, less their groups' means where `study` has groups: its six agree too nearly to get a slope."""
    covariates, groups = data.targets.covariates, data.targets.groups
    if data.targets.is_between_groups:
        return covariates
    means = np.array([covariates[groups == group].mean(axis=0) for group in groups])
    return np.column_stack([np.ones(len(groups)), covariates - means])


def centred(data, train):
    """All samples, less the least-squares fit of a constant and the confounds to the training samples."""
    X, design = data.X.astype(float), confound_design(data)
    return X - design @ np.linalg.lstsq(design[train], X[train], rcond=1e-10)[0]


def model_output(fit):
    """The decision values before what is left of the confounds is taken off them."""
    return fit.fitted.decisions * fit.gain + fit.offset


def scaled(data, train, voxels=None):
    """The inputs of svm, ridge, glm and the networks; 0 outside `voxels`."""
    X, kept = centred(data, train), slice(None) if voxels is None else voxels
    inputs = np.zeros_like(X)
    inputs[:, kept] = X[:, kept] / np.sqrt(X[train][:, kept].var(axis=0).mean())
    return inputs


def normalised(data, train, voxels=None):
    """The inputs of mkl: each sample's vector in each labelled region has length 1."""
    X = scaled(data, train, voxels)
    for position, label in enumerate(data.regions.labels):
        block = X[:, data.regions.columns(position)]
        lengths = np.linalg.norm(block, axis=1, keepdims=True)
        block *= bool(label) * (lengths > 1e-9) / np.maximum(lengths, 1e-9)
    return X
