"""The SVM by scikit-learn's LIBSVM. Importing this starts scikit-learn."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from ..base.arrays import Floats

_TOL = 1e-5


class _QuietSVC(SVC):  # type: ignore[misc]
    def _warn_from_fit_status(self) -> None:
        """Leave it to the caller, since threads cannot filter a warning safely."""


def solve_by_libsvm(kernel: Floats, signs: Floats, C: float, max_steps: int) -> tuple[Floats, float, bool]:
    """Find the training samples' coefficients and the bias from their kernel, and say whether it converged."""
    # The first sample's class is always called positive, so swapping classes flips exactly the sign.
    flip, coefficients = signs[0], np.zeros(len(signs))
    machine = _QuietSVC(
        kernel="precomputed", C=C, tol=_TOL, max_iter=max_steps, cache_size=1 + kernel.nbytes / 2e6, random_state=0
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(kernel, (signs == flip).astype(int))
    coefficients[machine.support_] = flip * machine.dual_coef_[0]
    return coefficients, flip * machine.intercept_[0], not machine.fit_status_
