"""The common interface of peers: a name, an availability check, and input validation."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from numerics.data.linalg import normalize_columns
from numerics.data.validation import validate_data
from theory.core.arrays import ArrayInput, Floats, Seed
from theory.core.errors import InputError, format_install_command
from theory.core.validation import validate_integer

INSTALL_COMMAND = format_install_command("python-picard", "scikit-learn", "spams-bin")
"""Installs the packages of all peers."""


@dataclass(frozen=True)
class Peer:
    """A third-party learner, called as `peer(X, s=s, rng=rng)`.

    Attributes
    ----------
    name : str
        The name that its authors gave it.
    method : callable
        `method(X, rng, **settings)` gives a K×K dictionary.
    module : str or None
        The package that runs it, or None if the code is ours.
    needs_sparsity : bool
        Whether it requires the number of nonzeros in a sample.

    Examples
    --------
    >>> from numerics.peers import PEERS
    >>> PEERS["k-svd"].label, PEERS["k-svd"].installed
    ('K-SVD (our implementation)', True)
    """

    name: str
    method: Callable[..., Floats]
    module: str | None = None
    needs_sparsity: bool = False

    @property
    def label(self) -> str:
        """The name for tables and figures, which says so when the code is not its authors'."""
        return self.name if self.module else f"{self.name} (our implementation)"

    @property
    def installed(self) -> bool:
        """Whether the package that runs it can be found."""
        return self.module is None or find_spec(self.module) is not None

    def __call__(
        self, X: ArrayInput, *, s: int | None = None, rng: Seed = None, **settings: object
    ) -> Floats:
        """Learn a dictionary from one start.

        Parameters
        ----------
        X : array_like
            n×K, samples in rows.
        s : int, optional
            The number of nonzeros in a sample. It is passed only to a method that requires it.
        rng : int or numpy.random.Generator, optional
            The source of the start.
        **settings
            Overrides for the defaults of `method`.

        Returns
        -------
        ndarray
            K×K, with unit atoms in columns.

        Raises
        ------
        InputError
            If the package is missing, `X` cannot determine K atoms, or a needed `s` is not from 1 to K.

        Examples
        --------
        >>> from numerics.peers import PEERS
        >>> PEERS["k-svd"]([[2, 0], [0, 1], [-1, 0], [0, 3]], s=1, rng=0, iterations=5).shape
        (2, 2)
        """
        if not self.installed:
            raise InputError(f"{self.name} is not installed; install it with {INSTALL_COMMAND}")
        data = validate_data(X)
        if self.needs_sparsity:
            settings["s"] = validate_integer("s", s, 1, len(data.gram))
        D = self.method(data.values * data.scale, np.random.default_rng(rng), **settings)
        return normalize_columns(D)
