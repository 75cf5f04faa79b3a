"""The exceptions and warnings of the three packages."""

import sys


def format_install_command(*requirements: str) -> str:
    """Return the shell command that installs `requirements` for the running interpreter.

    Name the libraries, never an extra of sharpmin: sharpmin is not on PyPI.
    """
    return " ".join([f'"{sys.executable}" -m pip install', *(f'"{name}"' for name in requirements)])


class InputError(ValueError):
    """An argument or a file that cannot be used. The message names the cause.

    Examples
    --------
    >>> from theory import SparseGaussian
    >>> SparseGaussian(4, 5)
    Traceback (most recent call last):
    theory.core.errors.InputError: s must be an integer from 1 to 4; got 5
    """


class WideBracketWarning(UserWarning):
    """A bracket is wider than requested.

    Examples
    --------
    >>> import warnings
    >>> from theory import WideBracketWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", WideBracketWarning)  # a wide bracket now raises
    """
