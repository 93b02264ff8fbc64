import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionlens.core.fitting.folds import fold_notes, inner_folds, make_folds
from tests.core.synthetic import targets_of
from tests.refusals import refused


@given(st.integers(4, 40), st.sampled_from(["within", "between", "mixed", "continuous"]), st.integers(0, 99))
def test_every_sample_is_held_out_once_and_no_group_is_split(n_groups, design, seed):
    groups = np.arange(n_groups).repeat(4)
    within, between = np.arange(len(groups)) % 2, groups % 2
    mixed, continuous = np.where(groups < 2, within, between), np.sin(groups)
    targets = targets_of(
        {"within": within, "between": between, "mixed": mixed, "continuous": continuous}[design], groups
    )
    folds = make_folds(targets, None, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(groups)))
    inner = inner_folds(targets, folds[0].train, seed)
    assert all(sorted([*fold.train, *fold.test]) == list(folds[0].train) for fold in inner)
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds + inner)


@pytest.mark.parametrize(("n_groups", "cv", "count"), [(20, None, 20), (21, None, 10), (21, "leave-one-group-out", 21)])
def test_the_number_of_folds_within_subjects(n_groups, cv, count):
    assert len(make_folds(targets_of(np.tile([0, 1], n_groups), np.arange(n_groups).repeat(2)), cv, 0)) == count


def test_between_subjects_folds_are_stratified_whatever_was_asked():
    targets = targets_of(np.repeat([0, 1], [6, 12]))
    folds = make_folds(targets, "leave-one-group-out", 0)
    assert [list(np.bincount(targets.y[fold.test])) for fold in folds] == [[1, 2]] * 6
    assert "6 stratified folds" in fold_notes(targets, "leave-one-group-out", len(folds))[0].text


def test_regression_never_holds_out_one_subject():
    folds = make_folds(targets_of(np.arange(12.0)), "leave-one-group-out", 0)
    assert min(len(fold.test) for fold in folds) == 2


def test_a_class_in_one_group_is_refused():
    with refused("'b' occurs in only one group"):
        make_folds(targets_of([0, 0, 0, 1]), None, 0)
