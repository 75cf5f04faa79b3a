"""`sharpmin dual-norm`: Wu and Yu's dual norm of a vector."""

from pathlib import Path

from numerics.runtime.progress import show_progress
from theory import group_dual_bounds, group_dual_norm
from theory.core.validation import MAX_ATOMS
from verify.commands.formatting import format_bracket_value, format_interval, print_fields
from verify.commands.loading import Selection, load_table
from verify.files import Limits, Shape, require_other_file
from verify.files.witness import save_witness
from verify.serialize import print_json, to_jsonable
from verify.terminal import print_stderr


def run(
    vector: str,
    /,
    *,
    s: int | None = None,
    p: str | None = None,
    digits: int | None = None,
    rigorous: bool = False,
    witness: Path | None = None,
    json: bool = False,
    selection: Selection | None = None,
) -> int:
    """Compute Wu and Yu's dual norm of a vector, and their closed-form bounds.

    Parameters
    ----------
    vector
        A file with one row or one column. Text such as 3/10 or 0.1 is taken exactly.
    s
        Supports have exactly this size.
    p
        Each coordinate is in the support with this probability, such as 0.3 or 3/10.
    digits
        The number of correct digits to compute.
    rigorous
        Bound every error, in ball arithmetic.
    witness
        Save the problem and its witness to this JSON file, for `sharpmin recheck`.
    json
        Print one JSON object.
    """
    z = load_table(vector, Shape.VECTOR, Limits(entries=MAX_ATOMS), selection, json=json, exact=True)
    require_other_file(witness, z.path)
    with show_progress("the dual norm"):
        result = group_dual_norm(z.values, s=s, p=p, digits=digits, rigorous=rigorous)
        bounds = group_dual_bounds(z.values, s=s, p=p)
    if witness:
        save_witness(witness, z.values, s, p, digits, result)
        print_stderr(f"Wrote {witness}")
    if json:
        print_json(to_jsonable(result, digits) | {"bounds": bounds})
    else:
        fields = {
            "dual norm": format_bracket_value(result, digits),
            "method": result.method,
            "guarantee": result.guarantee.replace("_", " "),
            "Wu-Yu bounds": format_interval(bounds, 6),
        }
        print_fields(fields)
    return 0
