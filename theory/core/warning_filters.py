"""Filtering warnings in one thread.

`warnings.catch_warnings` saves and restores the filters of the whole process. Two such blocks that overlap in
two threads restore each other's filters, and every other thread loses its warnings meanwhile.
"""

import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Literal


class _ThreadLocalPattern(threading.local):
    """The message pattern of a filter. It matches nothing, except in a thread that assigns `match`."""

    # scikit-learn and joblib copy the filters to their workers, by this attribute or by pickling.
    pattern = "(?!)"
    match = re.compile(pattern).match

    def __reduce__(self) -> tuple[object, ...]:
        return re.compile, (self.pattern,)


def ignore_warnings(category: type[Warning] = Warning, message: str = "") -> AbstractContextManager[None]:
    """Ignore the current thread's warnings of `category` whose text starts with the pattern `message`.

    >>> with ignore_warnings(RuntimeWarning):
    ...     warnings.warn("not shown", RuntimeWarning)
    """
    return _filter_warnings("ignore", category, message)


def raise_warnings(category: type[Warning] = Warning, message: str = "") -> AbstractContextManager[None]:
    """Raise as exceptions the warnings that `ignore_warnings` would ignore."""
    return _filter_warnings("error", category, message)


@contextmanager
def _filter_warnings(
    action: Literal["ignore", "error"], category: type[Warning], message: str
) -> Iterator[None]:
    if sys.flags.context_aware_warnings:  # the default of free-threaded builds: each thread has its filters
        with warnings.catch_warnings():
            warnings.filterwarnings(action, message, category)
            yield
        return
    pattern: Any = _ThreadLocalPattern()
    pattern.match = re.compile(message).match
    filters: Any = warnings.filters
    filters.insert(0, entry := (action, pattern, category, None, 0))
    vars(warnings)["_filters_mutated"]()  # or a warning that was shown once would skip the filters
    try:
        yield
    finally:
        del pattern.match  # disables the entry in any copy of the list
        with suppress(ValueError):  # after warnings.resetwarnings()
            filters.remove(entry)
