"""The region test against its definition, written out with whole matrices over all arrangements."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import fractional_matrix_power, orth

from regionlens.core.base.workers import Workers
from regionlens.core.evidence.region_test import region_test
from regionlens.core.fitting.features import Features
from tests.core.evidence.test_step_down import stepped_down
from tests.core.synthetic import SIZES, regions_of, study, targets_of

REGIONS = regions_of(SIZES)


def run(X, targets, permutations=5000, seed=0):
    return region_test(Features(X, REGIONS), targets, permutations, seed)


def images(y):
    X = np.random.default_rng(0).normal(5, 1, (len(y), sum(SIZES)))
    X[:, REGIONS.columns(2)] += 0.8 * np.asarray(y)[:, None]
    return X.astype(np.float32)


def named_regions(X):
    return [X[:, REGIONS.columns(m)].astype(float) for m in REGIONS.named]


def assert_matches(test, z, *nulls):
    """Each null is the (draws, regions) z of every draw but the observed one. A region must pass them all."""
    assert test.exact
    assert [test.n_permutations, test.n_flips] == [*(1 + len(null) for null in nulls), 0][:2]
    assert_allclose(test.z, [np.nan, *z], atol=2e-4, rtol=2e-4)
    p_values = [stepped_down(z, np.array(null), tie=1e-4 * (1 + np.abs(z))) for null in nulls]
    assert_allclose(test.p, [np.nan, *np.max(p_values, axis=0)], atol=2 / (1 + min(map(len, nulls))))


def every_order(values):
    return list(dict.fromkeys(itertools.permutations(values)))


def every_order_within(runs):
    return [np.array(sum(parts, ())) for parts in itertools.product(*map(every_order, runs))]


def every_sign(count):
    return [np.array([1, *signs]) for signs in itertools.product([1, -1], repeat=count - 1)]


def coded(y):
    return np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y[:, None]


def less_fit(values, covariates):
    return values - covariates @ np.linalg.pinv(covariates) @ values


def hat(X, rank):
    K = X @ X.T
    return K @ np.linalg.inv(K + np.trace(K) / min(rank, X.shape[1]) * np.eye(len(K)))


def without_the_covariates_trace(H, covariates, same, identity, rank):
    """Three rounds of fitting F, which ties each group only to itself."""
    C = orth(covariates)
    corrected = H + C @ C.T * np.trace(H) / rank
    for _ in range(3):
        FC = (identity - corrected * same) @ C
        corrected = H + C @ C.T - FC @ np.linalg.inv(C.T @ FC) @ FC.T
    return corrected


def z_and_relative_sd(H, y, same, variances, is_balanced):
    """For (units, contrasts) y, whose contrasts have these (units,) variances over the permutations."""
    across = H * ~same
    M = across @ np.diag(variances) @ across * same
    N = H * same * (same @ np.diag(M) / (same @ np.diag(H)))
    tau, n_contrasts = np.diag(M) @ variances, y.shape[1]
    by_n, by_m = (1 if is_balanced else np.linalg.norm(y.T @ A @ y) / (tau * np.sqrt(n_contrasts)) for A in (N, M))
    return np.trace(y.T @ across @ y) / np.sqrt(2 * n_contrasts * tau) / by_n, by_m


def marked_down(z, relative_sd):
    return z / max(relative_sd, 1 / relative_sd) ** 0.15 if z > 0 else z


def groups_made_alike(X, groups, decorrelate=True):
    """Each group's centred units, whitened among themselves and at one size."""
    made = np.empty_like(X)
    for rows in (np.flatnonzero(groups == g) for g in np.unique(groups)):
        n = len(rows)
        scaled = X[rows] / np.linalg.norm(X[rows]) * np.sqrt(n - 1)
        if decorrelate:
            scaled = fractional_matrix_power(scaled @ scaled.T + n / X.shape[1] * np.eye(n), -0.5) @ scaled
        made[rows] = scaled / np.linalg.norm(scaled) * np.sqrt(n - 1)
    return made


def variances_within(y, groups):
    return (np.bincount(groups, np.square(y).mean(axis=1)) / (np.bincount(groups) - 1))[groups]


def test_paired_maps_follow_the_short_definition():
    """Unit-length differences, H = K (K + λI)⁻¹ without its diagonal, and z = sᵀHs / √(2 ΣH²)."""
    y = np.tile([0, 1], 10)
    X, kernels, effects = images(y), [], []
    for region in named_regions(X):
        differences = region[::2] - region[1::2]
        H = hat(differences / np.linalg.norm(differences, axis=1, keepdims=True), 10)
        kernels.append(H - np.diag(np.diag(H)))
        projections = kernels[-1].sum(axis=1) / (1 - np.diag(H))
        effects.append(projections.mean() / projections.std(ddof=1))
    signs = np.array(every_sign(10))
    z = np.array([np.einsum("di,ij,dj->d", signs, H, signs) / np.sqrt(2 * np.square(H).sum()) for H in kernels]).T
    test = run(X, targets_of(y, np.arange(20) // 2))
    assert_matches(test, z[0], z[1:])
    positive = np.array(effects) > 0
    assert positive.any()
    assert_allclose(test.effects.effect[1:][positive], np.array(effects)[positive], atol=1e-5)


@pytest.mark.parametrize(
    "runs",
    [
        [(0, 1, 1, 0), (1, 0), (0, 1, 0, 1)],
        [(0, 1, 1), (1, 0), (0, 1, 0, 1)],
        [(0, 1, 2), (2, 0, 1), (1, 2, 0, 0)],
        [(0.5, 2.0, 1.0), (3.0, 1.0, 0.0), (1.0, 4.0)],
        [(0, 1, 1)] * 3 + [(0, 1)] * 5,
    ],
    ids=["two equal classes", "unequal", "three classes", "regression", "enough groups to flip"],
)
def test_within_groups(runs):
    y, groups = np.concatenate(runs), np.repeat(np.arange(len(runs)), [len(labels) for labels in runs])
    X, same, rank = images(y), groups[:, None] == groups, len(y) - len(runs)
    is_balanced, can_flip = runs[0] == (0, 1, 1, 0), len(runs) == 8
    centred = [less_fit(region, coded(groups)) for region in named_regions(X)]
    kernels = [hat(groups_made_alike(region, groups, decorrelate=not is_balanced), rank) for region in centred]

    def contrasts(labels):
        return orth(less_fit(coded(labels), coded(groups)), rcond=1e-9)

    def scores(target):
        return [z_and_relative_sd(H, target, same, variances_within(target, groups), is_balanced) for H in kernels]

    observed = np.array([z if can_flip else marked_down(z, sd) for z, sd in scores(contrasts(y))])
    draws = [[contrasts(labels) for labels in every_order_within(runs)[1:]]]
    if can_flip:
        draws.append([signs[groups, None] * contrasts(y) for signs in every_sign(8)[1:]])
    nulls = [[[z for z, _ in scores(target)] for target in kind] for kind in draws]
    assert_matches(run(X, targets_of(y, groups)), observed, *nulls)


def test_two_equal_classes_in_many_groups_are_swapped_whole():
    runs = [(0, 1, 1, 0), (1, 0), (1, 1, 0, 0, 1, 0)] * 3 + [(0, 1)]
    y, groups = np.concatenate(runs), np.repeat(np.arange(10), [len(labels) for labels in runs])
    X, signs, z = images(y), np.array(every_sign(10)), []
    contrasts = coded(groups) * (2 * y - 1)[:, None]
    for region in named_regions(X):
        H = hat(groups_made_alike(less_fit(region, coded(groups)), groups, decorrelate=False), len(y) - 10)
        agreements = contrasts.T @ H @ contrasts * ~np.eye(10, dtype=bool)
        sums = np.einsum("di,ij,dj->d", signs, agreements, signs)
        z.append(sums / sums.std())
    test = run(X, targets_of(y, groups))
    assert_matches(test, np.transpose(z)[0], np.transpose(z)[1:])
    assert test.swapped_classes and not test.decorrelated


def test_blocks_count_by_their_sums():
    units, groups = np.array([0, 1, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0]), np.arange(12) // 4
    blocks = np.arange(12).repeat(3)
    X = images(units[blocks])
    by_scan = run(X, targets_of(units[blocks], groups[blocks], blocks))
    assert_allclose(by_scan.z, run(np.float32(coded(blocks).T @ X), targets_of(units, groups)).z, atol=1e-3)


def subject_weights(X):
    """The inverse size of each subject's image less its level, about the mean that these weights give."""
    X, weights = X - X.mean(axis=1, keepdims=True), np.ones(len(X))
    for _ in range(4):
        squares = np.square(X - np.average(X, axis=0, weights=weights**2)).sum(axis=1)
        weights = 1 / np.sqrt(np.maximum(squares, 0.7**2 * np.median(squares)))
    return weights[:, None] ** min(1, X.shape[1] / len(X))


@pytest.mark.parametrize(
    "labels",
    [(0, 0, 0, 0, 1, 1, 1, 1), (0, 1, 2, 2, 1, 0, 1, 0), (0.1, 0.5, 2.0, 1.1, 0.7, 0.3)],
    ids=["two equal classes", "enough subjects to flip", "regression"],
)
def test_between_subjects_with_repeated_images(labels):
    n = len(labels)
    groups, same, ones = np.arange(n).repeat(np.arange(n) % 2 + 1), np.eye(n, dtype=bool), np.ones((n, 1))
    y, kernels = np.array(labels)[groups], []
    for region in named_regions(images(y)):
        means = np.linalg.pinv(coded(groups)) @ region
        weights = subject_weights(means)
        H = hat(less_fit(weights * means, weights), n - 1)
        kernels.append(without_the_covariates_trace(H, weights, same, np.eye(n), n - 1))
    is_balanced, can_flip = max(labels) == 1, labels[2] == 2 and n == 8

    def contrasts(order):
        return orth(less_fit(coded(np.array(order)), ones), rcond=1e-9)

    def scores(target):
        return [z_and_relative_sd(H, target, same, np.full(n, 1 / n), is_balanced) for H in kernels]

    observed = np.array([z if can_flip else marked_down(z, sd) for z, sd in scores(contrasts(labels))])
    draws = [[contrasts(order) for order in every_order(labels)[1:]]]
    if can_flip:
        draws.append([less_fit(signs[:, None] * contrasts(labels), ones) for signs in every_sign(n)[1:]])
    nulls = [[[z for z, _ in scores(target)] for target in kind] for kind in draws]
    test = run(images(y), targets_of(y, groups))
    assert_matches(test, observed, *nulls)


@pytest.mark.parametrize("groups", [np.arange(24), np.arange(24) // 3], ids=["between", "within"])
def test_what_a_confound_explains_changes_nothing_and_leaves_no_bias(groups):
    rng, y = np.random.default_rng(1), np.tile([0, 1, 1], 8)
    confound = y + rng.standard_normal(24)
    targets, wide = targets_of(y, groups, age=confound), regions_of([400] * 60, 1)
    X = rng.standard_normal((24, 24_000)) * np.where(y == 0, 2, 1)[:, None]
    plain, moved = (
        region_test(Features(np.float32(X + gain * np.outer(confound, X[0])), wide), targets, 100, 0) for gain in (0, 3)
    )
    assert_allclose(moved.z, plain.z, atol=1e-3)
    assert abs(plain.z.mean()) < 0.4  # the noisy class would otherwise lift every wide region


def test_z_does_not_depend_on_the_draws_or_on_other_regions():
    y = np.arange(45) % 3
    X, targets = images(y), targets_of(y, np.arange(45))
    few = run(X, targets, 100)
    assert_array_equal(run(X, targets, 3000, seed=1).z, few.z)
    X[:, REGIONS.columns(2)] += 50 * y[:, None]
    assert_array_equal(run(X, targets, 100).z[[1, 3, 4]], few.z[[1, 3, 4]])


def test_a_pattern_is_seen_under_a_broad_component_and_is_told_from_a_level():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.standard_normal((60, sum(SIZES)))
    X[:, REGIONS.columns(4)] += 4 * rng.standard_normal((60, 1)) + 0.8 * np.outer(y, np.resize([1, -1], SIZES[4]))
    X[:, REGIONS.columns(2)] += 0.8 * y[:, None]
    X[:, REGIONS.columns(1)] += np.outer(y, np.resize([2.5, 0], SIZES[1]))
    test = run(np.float32(X), targets_of(y, np.arange(60) // 2), 1000)
    assert [list(np.flatnonzero(p <= 0.05)) for p in (test.p, test.p_level, test.p_pattern)] == [
        [1, 2, 4],
        [1, 2],
        [1, 4],
    ]


def test_a_region_of_one_feature_has_a_level_and_no_pattern():
    y = np.arange(40) % 2
    test = region_test(Features(images(y)[:, 15:19], regions_of([1] * 4, 1)), targets_of(y), 200, 0)
    assert_array_equal(test.p_level, test.p)
    assert np.isnan(test.p_pattern).all()


@pytest.mark.parametrize("sizes", [(20, 20, 20), (10, 30), (20, 20)])
@pytest.mark.parametrize("strength", [3, 30])
def test_a_huge_pattern_in_one_class_is_not_taken_for_outliers(sizes, strength):
    y = np.arange(len(sizes)).repeat(sizes)
    X = images(0 * y)
    X[:, REGIONS.columns(4)] += strength * np.outer(y == 0, np.resize([1, -1], SIZES[4]))
    assert run(X, targets_of(y), 500).p[4] < 0.02


def test_skewed_noise_that_is_wider_in_one_class_is_no_finding_in_a_cohort():
    y = np.arange(400) % 2
    X = (np.random.default_rng(0).exponential(size=(400, 1000)) - 1) * np.where(y == 0, 1.5, 1)[:, None]
    test = region_test(Features(np.float32(X), regions_of([10] * 100, 1)), targets_of(y), 200, 0)
    assert abs(test.z.mean()) < 0.3


def test_a_response_to_the_runs_start_is_not_taken_for_the_class_of_short_blocks():
    """It has three blocks in four, but fills only half of the time."""
    rng = np.random.default_rng(0)
    labels = rng.permuted(np.tile([0, 0, 1, 1, 1, 1, 1, 1], (60, 1)), axis=1).ravel()
    blocks = np.arange(len(labels)).repeat(np.where(labels == 0, 10, 3))
    opening = np.tile(np.arange(38) < 3, 60)
    X = np.float32(images(0 * blocks) + 8 * np.outer(opening, rng.standard_normal(sum(SIZES))))
    assert np.nanmin(run(X, targets_of(labels[blocks], blocks // 8, blocks), 500).p) > 0.05


def test_random_permutations_approach_the_exact_values_and_count_the_observed_one():
    y = np.arange(26) % 2
    X, targets = images(y), targets_of(y, np.arange(26) // 2)
    exact, drawn = run(X, targets, 2**13), run(X, targets, 1999)
    assert (exact.exact, drawn.exact, drawn.n_permutations) == (True, False, 1999)
    assert_allclose(drawn.p, exact.p, atol=0.04)
    assert drawn.p[2] >= 1 / 2000


def test_regions_taken_in_rounds_give_the_same_values(monkeypatch):
    y = np.arange(30) % 3
    X, targets = images(y), targets_of(y, np.arange(30) // 6)
    whole = run(X, targets, 600)
    monkeypatch.setattr("regionlens.core.evidence.agreement_test.ROUND_BYTES", 1)
    in_rounds = run(X, targets, 600)
    assert_allclose(in_rounds.z, whole.z, atol=1e-4)
    assert_array_equal(in_rounds.p, whole.p)


def many_units(design):
    rng = np.random.default_rng(1)
    y = rng.integers(3 if design == "three classes" else 2, size=450)
    groups = {"sites": rng.integers(3, size=450), "mixed": np.minimum(np.arange(450) // 6, 60)}
    return targets_of(y, groups.get(design, np.arange(450)), age=rng.normal(y, 2))


@pytest.mark.slow
@pytest.mark.parametrize("design", ["subjects", "three classes", "sites", "mixed"])
def test_many_units_give_the_values_of_all_pairs(design, monkeypatch):
    targets = many_units(design)
    X = images(0.2 * targets.y)
    linear = run(X, targets, 300)
    monkeypatch.setattr("regionlens.core.evidence.agreement_test.pairs_are_quicker", lambda *_: True)
    paired = run(X, targets, 300)
    assert_allclose(linear.z, paired.z, atol=1e-4)
    assert_allclose(linear.p, paired.p)


def test_the_shortcut_for_large_tables_with_confounds_hardly_moves_z(monkeypatch):
    rng = np.random.default_rng(0)
    y, site = rng.gamma(3, size=600), np.arange(600) % 12
    targets = targets_of(y + site, **{f"site={number}": 1.0 * (site == number) for number in range(12)})
    features = Features(np.float32(rng.gamma(2, size=(600, 30)) + 0.1 * y[:, None]), regions_of([1] * 30, 1))
    quick = region_test(features, targets, 100, 0)
    monkeypatch.setattr("regionlens.core.evidence.pair_sums._MANY_ROWS", 601)
    assert 0 < np.abs(region_test(features, targets, 100, 0).z - quick.z).max() < 0.02


@pytest.mark.all_threads
def test_thousands_of_subjects_are_tested_alike_by_any_number_of_threads():
    y = np.minimum(np.arange(3000) % 3, 1)
    X, targets = images(0.2 * y), targets_of(y, np.arange(3000))
    one, two = (region_test(Features(X, REGIONS, Workers(jobs)), targets, 600, 0) for jobs in (1, 2))
    assert_allclose(one.z, two.z, rtol=0)
    assert (one.n_permutations, one.n_flips) == (600, 600)
    assert one.p[2] == 1 / 601


def test_noise_in_over_a_thousand_subjects_gives_even_p_values():
    rng, targets = np.random.default_rng(0), targets_of(np.arange(1100) % 2)
    noise = (rng.normal(size=(1100, sum(SIZES))).astype(np.float32) for _ in range(40))
    p = np.concatenate([run(X, targets, 100, seed).p_uncorrected[REGIONS.named] for seed, X in enumerate(noise)])
    assert 0.45 < p.mean() < 0.62
    assert (p <= 0.05).mean() < 0.08


def test_visits_that_differ_little_are_compared_between_subjects():
    rng, groups = np.random.default_rng(0), np.arange(20).repeat(2)
    age = rng.normal(0, 2, 20)[groups]
    X, later = images(age), np.tile([-0.05, 0.05], 20)
    constant, visits = (run(X, targets_of(y, groups), 500) for y in (age, age + later))
    assert visits.p[2] == 1 / 501
    assert_allclose(visits.z, constant.z, atol=1e-4)


def test_a_strong_slope_is_not_taken_for_uneven_noise_in_a_small_study():
    """Three of 68 columns correlate 0.89 with a score of 20 people. Bonferroni's p for that is 10⁻⁵."""
    is_found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y, X = rng.standard_normal(20), rng.standard_normal((20, 68))
        X[:, :3] += 2 * y[:, None]
        is_found += list(
            region_test(Features(np.float32(X), regions_of([1] * 68, 1)), targets_of(y), 500, 0).p[:3] <= 0.05
        )
    assert np.mean(is_found) > 0.5


def test_a_strong_effect_is_found_in_few_small_groups():
    y = np.tile([1, 0, 0], 5)
    assert run(images(10 * y), targets_of(y, np.arange(15) // 3)).p[2] == 1 / 3**5


@pytest.mark.parametrize("strength", [1, 5, 20])
def test_a_large_region_with_an_effect_stands_out_from_many_in_four_unequal_runs(strength):
    rng, y = np.random.default_rng(0), np.tile([0, 0, 1, 1, 1, 1, 1, 1], 4)
    X = rng.standard_normal((32, 150 * 100))
    X[:, :150] += strength * np.outer(y, rng.standard_normal(150))
    test = region_test(Features(np.float32(X), regions_of([150] * 100, 1)), targets_of(y, np.arange(32) // 8), 500, 0)
    assert test.p[0] == 1 / 501


def test_a_class_that_is_noisier_in_one_region_only_is_no_finding():
    rng, y = np.random.default_rng(0), np.tile([1] * 5 + [0] * 15, 3)
    sds = np.ones((60, sum(SIZES)))
    sds[y == 1, REGIONS.columns(2)] = 2
    tests = [
        run(np.float32(sds * rng.standard_normal(sds.shape)), targets_of(y, np.arange(60) // 20), 199)
        for _ in range(80)
    ]
    assert sum(np.nanmin(test.p) <= 0.05 for test in tests) <= 9


def test_says_when_no_region_can_be_supported():
    y = np.arange(8) % 2
    test = run(images(y), targets_of(y, np.arange(8) // 2))
    assert test.smallest_p == 2 / 16
    assert "no region can reach 0.05" in test.notes[0]


@pytest.mark.parametrize("between", [False, True])
def test_units_and_the_order_of_classes_do_not_matter(between):
    data = study(3, effect=0.2, y=np.arange(36) % 3, groups=None if between else np.arange(36) // 6)
    gains = np.repeat(2.0 ** np.array([0, -30, 5, 30, 1]), SIZES).astype(np.float32)
    other = run(data.X * gains, replace(data.targets, y=2 - data.targets.y), 200)
    assert_allclose(other.z, run(data.X, data.targets, 200).z, atol=1e-4)


@pytest.mark.parametrize("between", [False, True])
def test_a_region_that_holds_only_the_confound_or_the_groups_means_has_no_evidence(between):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    confound, groups = y + rng.integers(3, size=40), np.arange(40) // (1 if between else 4)
    X = images(y)
    X[:, REGIONS.columns(1)] = np.outer(confound, rng.integers(1, 9, SIZES[1]))
    X[:, REGIONS.columns(3)] = 7 if between else rng.standard_normal((10, SIZES[3]))[groups]
    test = run(X, targets_of(y, groups, age=confound.astype(float)), 200)
    assert list(test.z[[1, 3]]) == [0, 0]


@pytest.mark.parametrize(
    ("targets", "reason"),
    [
        (targets_of(np.arange(24) % 2, np.arange(24) // 4, np.arange(24)), "same or a patterned order"),
        (targets_of([0, 1] * 2 + [0, 0, 1, 1] * 2, np.arange(12) // 2), "Only 2 of 6 groups"),
        (targets_of(np.arange(12) % 2, site=np.arange(12.0) % 2), "explain the target completely"),
        (targets_of([0, 1, 1]), "too few"),
        (targets_of([0] * 4 + [1] * 20), "With 4 against 20 subjects"),
        (targets_of([0] * 4 + [1] * 5), "With 4 against 5 subjects"),
    ],
)
def test_p_values_are_withheld_with_the_reason(targets, reason):
    test = run(images(targets.y), targets)
    assert reason in test.withheld
    assert np.isnan(test.p).all()


def test_says_how_many_groups_contribute():
    y = np.array([0, 1] * 7 + [0, 0, 1, 1])
    assert "7 of 9 groups contribute" in run(images(y), targets_of(y, np.arange(18) // 2)).notes[-1]


@pytest.mark.parametrize("n_groups", [4, 9, 36], ids=["few groups", "flipped", "between subjects"])
def test_a_region_or_a_group_with_no_variation_does_no_harm(n_groups):
    y, groups = np.arange(36) % 3, np.arange(36) * n_groups // 36
    X = images(3 * y)
    X[:, REGIONS.columns(1)] = 7
    X[groups == 0, REGIONS.columns(3)] = 5
    test = run(X, targets_of(y, groups), 300)
    assert test.z[1] == 0
    assert list(np.flatnonzero(test.p <= 0.05)) == [2]
