"""`sharpmin learn`: learn a dictionary from data, and bound the error of each atom."""

from pathlib import Path

from numerics import certify, learn
from numerics.runtime.progress import show_progress
from theory.core.errors import InputError
from theory.core.validation import validate_integer
from verify.commands.atoms import check_output_paths, print_results, save_fit_page
from verify.commands.loading import DATA_LIMITS, Selection, load_table
from verify.files import Shape, matrix_writer
from verify.serialize import MAX_JSON_INTEGER, print_json
from verify.terminal import print_stderr


def run(
    data: str,
    /,
    *,
    out: Path | None = None,
    report: Path | None = None,
    n_atoms: int | None = None,
    transpose: bool = False,
    selection: Selection | None = None,
    trust_zeros: bool = False,
    seed: int = 0,
    json: bool = False,
) -> int:
    """Learn a dictionary from data, with an error bar on each atom, and certify it.

    Parameters
    ----------
    data
        A file with an n×N matrix, samples in rows.
    out
        Where to save the dictionary, atoms in columns: .csv, .tsv, .txt, .npy, .npz, .mat or .xlsx.
    report
        Where to save an .html page with the atoms, their sources and the noise.
    n_atoms
        The number of atoms. By default it is the rank of the data.
    transpose
        The samples are in columns.
    trust_zeros
        Count zeros that show in the stored cells as evidence. Use it only if no preprocessing made them.
    seed
        The seed of the learner's starting point.
    json
        Print one JSON object, which includes the dictionary.
    """
    if not (out or json or report):
        raise InputError("no output was requested: give --out FILE or --json, or --report FILE")
    seed = validate_integer("seed", seed, 0, MAX_JSON_INTEGER)
    write_matrix = matrix_writer(out) if out else None
    X = load_table(data, Shape.MATRIX, DATA_LIMITS, selection, json=json, transpose=transpose)
    check_output_paths(out, report, X.path)
    with show_progress("fitting"):
        fit = learn(X.named, n_atoms=n_atoms, rng=seed)
    K = len(fit.errors)
    if write_matrix:
        write_matrix(fit.dictionary, X.names)
        print_stderr(f"Wrote {out}: {K} {'atom' if K == 1 else 'atoms'}, in columns")
    if report:
        save_fit_page(report, fit, X)
    certificate = None
    if K > 1:  # a single atom has no other to be mixed with
        with show_progress("certifying"):
            certificate = certify(fit.dictionary, X.named, trust_zeros=trust_zeros, descent=json)
    if json:
        fields = {name: value for name, value in vars(fit).items() if name != "model"}
        print_json(fields | {"channels": X.names, "certificate": certificate})
    else:
        print_results(fit, certificate, X)
    return 0
