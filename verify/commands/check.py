"""`sharpmin check`: is a dictionary identifiable under a model?"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

import theory
from numerics.runtime.progress import show_progress
from theory import Identifiability, InputError, Model
from theory.core.arrays import Array
from theory.core.validation import MAX_ATOMS, validate_tau
from theory.dictionaries.atoms import validate_collinearity
from theory.dictionaries.gram import Geometry
from verify.commands.formatting import format_bracket_value, format_interval, print_fields
from verify.commands.loading import Selection, load_table
from verify.files import Limits, Shape
from verify.serialize import format_decimal, print_json, to_jsonable
from verify.terminal import print_stderr

MODELS: dict[str, Callable[..., Model]] = {
    "sg": theory.SparseGaussian,
    "bg": theory.BernoulliGaussian,
    "abs-sg": theory.NonNegativeSparseGaussian,
    "sl": theory.SparseLaplace,
}
MAX_PRINTED_ATOMS = 1000
"""Up to this K the JSON includes the witness and the descent, of K² numbers each, by default."""


def run(
    dictionary: str | None = None,
    /,
    *,
    model: str,
    gram: str | None = None,
    K: Annotated[int | None, Parameter(name="--K")] = None,
    mu: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    tau: str = "inf",
    normalize: bool = False,
    transpose_dictionary: bool = False,
    digits: int | None = None,
    rigorous: bool = False,
    plan: bool = False,
    json: bool = False,
    matrices: bool = False,
    selection: Selection | None = None,
) -> int:
    """Decide whether a dictionary is a sharp minimum of the population objective under a model.

    Parameters
    ----------
    dictionary
        A file with an N×K matrix, K <= N, that has unit atoms in its columns.
    model
        sg:S, abs-sg:S, sl:S (S Gaussian, half-normal, Laplace coefficients) or bg:P (Bernoulli-Gaussian).
    gram
        Instead of a dictionary, a file with its Gram matrix. Text such as 1/5 is taken exactly.
    K
        Instead of a file, the number of atoms, which all have the inner product --mu.
    mu
        That inner product, such as 0.2 or 1/5. It is taken exactly.
    tau
        Use the truncated objective, the sum of min(|coefficient|, tau), instead of the l1 norm.
    normalize
        Rescale the atoms to unit length.
    transpose_dictionary
        The atoms are in rows, as in scikit-learn.
    digits
        The number of correct digits to compute. A dictionary in text is then taken exactly as written.
    rigorous
        Bound every error, in ball arithmetic.
    plan
        Also find each atom's margin, the largest s or p, and the largest tau; with --K, the critical values
        of mu too.
    json
        Print one JSON object.
    matrices
        With --json and more than 1,000 atoms, print the witness and the descent too.
    """
    if (K is None) != (mu is None) or sum(source is not None for source in (dictionary, gram, K)) != 1:
        raise InputError("give one of these: a dictionary file, --gram FILE, or both --K and --mu")
    kind, _, sparsity = model.lower().partition(":")
    if kind not in MODELS or not sparsity:
        raise InputError(f"--model must have a form like sg:4, bg:0.2, abs-sg:4 or sl:4; got {model!r}")
    tau_value, D = validate_tau(tau), None
    M: Array | Geometry | None = None
    load_matrix = partial(load_table, shape=Shape.SQUARE, selection=selection, json=json)
    if dictionary is not None:
        limits = Limits(columns=MAX_ATOMS, single_column_rows=MAX_ATOMS)
        D = load_matrix(dictionary, limits=limits, exact=bool(digits), transpose=transpose_dictionary).values
    elif gram is not None:
        M = load_matrix(gram, limits=Limits(MAX_ATOMS, MAX_ATOMS), exact=True).values
    else:
        M = Geometry.from_collinearity(*validate_collinearity(K, mu))
    with show_progress("the dual norm"):
        geometry = Geometry.from_input(D, M, None, normalize=normalize)
        law = MODELS[kind](geometry.K, sparsity)
        result = theory.identifiability(law, gram=geometry, tau=tau_value, digits=digits, rigorous=rigorous)
    planning = _compute_plan(law, geometry, tau_value, has_constant_mu=K is not None) if plan else {}
    if json:
        print_json(_serialize_result(result, digits, matrices or law.K <= MAX_PRINTED_ATOMS) | planning)
        return 0
    fields = {
        "model": repr(law),
        "tau": None if tau_value == math.inf else tau,
        "verdict": result.verdict.replace("_", " "),
        "dual norm": format_bracket_value(result.dual_norm, digits),
        "guarantee": result.dual_norm.guarantee.replace("_", " "),
        "worst atom": f"column {result.worst_atom + 1}",
        "sharpness": result.sharpness,
        "radius": result.radius,
        "reason": result.reason,
    }
    print_fields(fields | _format_plan(**planning) if plan else fields)
    return 0


def _serialize_result(result: Identifiability, digits: int | None, with_matrices: bool) -> dict[str, object]:
    """Return the JSON fields of `result`. `witness_row` is the only nonzero row of the witness."""
    b = result.dual_norm
    row = None if b.witness is None else b.witness[result.worst_atom]
    descent = None
    if with_matrices:
        with show_progress("the descent"):
            descent = result.descent
    else:
        print_stderr("The witness and the descent are null because of their size. --matrices prints them.")
        result = replace(result, dual_norm=replace(b, witness=None))
    return {**to_jsonable(result, digits), "descent": descent, "witness_row": to_jsonable(row, digits)}


def _compute_plan(model: Model, geometry: Geometry, tau: Any, has_constant_mu: bool) -> dict[str, Any]:
    """Compute the distances of the dictionary and the model from the boundary of identifiability."""
    with show_progress("the margins"):
        plan: dict[str, Any] = {"margins": theory.atom_margins(model, gram=geometry, tau=tau)}
    with show_progress("the densest sharp model"):
        if isinstance(model, theory.ExactSparse):
            plan["largest_s"] = theory.largest_s(amplitude=model.amplitude, gram=geometry, tau=tau)
        else:
            plan["largest_p"] = theory.largest_p(amplitude=model.amplitude, gram=geometry, tau=tau)
    with show_progress("the largest tau"):
        plan["largest_tau"] = theory.largest_tau(model, gram=geometry)
    if has_constant_mu and model.assumption_i:
        with show_progress("the critical mu"):
            sides = ("lower", "upper")
            plan["critical_mu"] = {side: theory.critical_mu(model, side=side, tau=tau) for side in sides}
    return plan


def _format_plan(
    margins: list[theory.Bracket],
    largest_tau: theory.Bracket,
    largest_s: int | None = None,
    largest_p: theory.Bracket | None = None,
    critical_mu: dict[str, theory.Bracket] | None = None,
) -> dict[str, object]:
    rows: dict[str, object] = {"largest s": largest_s}
    rows["largest p"] = largest_p and f"in {format_interval(largest_p, 6)}"
    rows["largest tau"] = "inf" if largest_tau.lower == math.inf else f"in {format_interval(largest_tau, 6)}"
    rows |= {f"{side} critical mu": format_bracket_value(mu) for side, mu in (critical_mu or {}).items()}
    values = [format_decimal(margin.value, 4) for margin in margins]
    if len(set(values)) == 1:
        return rows | {"margin of every atom": values[0]}
    return rows | {f"margin of atom {k}": value for k, value in enumerate(values, 1)}
