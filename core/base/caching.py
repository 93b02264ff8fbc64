"""Cached attributes for objects that each belong to one thread."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class unlocked_property(cached_property[T]):
    """A `cached_property` that takes no lock.

    Python 3.11's has one lock for all instances, which would make threads prepare their folds one after another.
    """

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
