"""Which brain regions does a model use, and should you believe that?

Start with `run`. docs/python.md is the reference.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A wheel holds core/ and dashboard/ within this package. In a checkout they lie beside it, and links lead
# to them. Where git makes no links, as on Windows, Python is told to look beside the package instead.
if not (Path(__file__).parent / "core").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

from regionlens.core import __version__
from regionlens.core.base.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    from regionlens.api import apply, bench, compare, draft_table, example, group, haxby, load, read, run, simulate
    from regionlens.estimators import BackpropClassifier, MKLClassifier, MKLRegressor
    from regionlens.result import AnalysisResult, GroupResult, Result
    from regionlens.samples import Samples

__all__ = [
    "AnalysisResult",
    "BackpropClassifier",
    "ConvergenceError",
    "GroupResult",
    "InputError",
    "MKLClassifier",
    "MKLRegressor",
    "Result",
    "Samples",
    "__version__",
    "apply",
    "bench",
    "compare",
    "draft_table",
    "example",
    "group",
    "haxby",
    "load",
    "read",
    "run",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used, so that a command starts only what it needs."""
    if name in __all__:
        for module_name in ("result", "samples", "api", "estimators"):
            module = import_module(f"regionlens.{module_name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'regionlens' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
