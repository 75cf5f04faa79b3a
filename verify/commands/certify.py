"""`sharpmin certify`: is a dictionary a sharp minimum of some data, and how far can its atoms be trusted?"""

import math
import warnings
from pathlib import Path

from numerics import LearningWarning, certify, learn
from numerics.data.validation import MAX_COLUMNS
from numerics.runtime.progress import show_progress
from theory.core.errors import InputError
from verify.commands.atoms import check_output_paths, print_results, save_fit_page
from verify.commands.loading import DATA_LIMITS, DictionarySelection, Selection, load_table
from verify.files import Limits, Shape, matrix_writer
from verify.files.channels import align_channels
from verify.serialize import print_json, to_jsonable
from verify.terminal import print_stderr, print_stdout


def run(
    dictionary: str,
    data: str,
    /,
    *,
    polish: bool = False,
    transpose: bool = False,
    transpose_dictionary: bool = False,
    selection: Selection | None = None,
    dictionary_selection: DictionarySelection | None = None,
    tau: float = math.inf,
    trust_zeros: bool = False,
    rtol: float | None = None,
    precision: float | None = None,
    out: Path | None = None,
    report: Path | None = None,
    json: bool = False,
) -> int:
    """Decide whether a dictionary is a sharp minimum of some data, and whether it generated them.

    If the data have no exact zeros under it, as with any noise, put an error bar on each atom.

    Parameters
    ----------
    dictionary
        A file with an N×K matrix, atoms in columns.
    data
        A file with an n×N matrix, samples in rows.
    polish
        First refine an approximate dictionary to the exact one nearby.
    transpose
        The samples are in columns.
    transpose_dictionary
        The atoms are in rows, as in scikit-learn.
    tau
        Use the truncated objective, the sum of min(|coefficient|, tau), with tau in the units of the data.
    trust_zeros
        Count zeros that show in the stored cells as evidence. Use it only if no preprocessing made them.
    rtol
        The relative width of the dual norm's bracket. By default, enough to decide the verdict.
    precision
        The relative rounding error of the numbers. By default it is read from their values.
    out
        Save the dictionary that was certified: polished, with unit atoms in columns.
    report
        Where to save an .html page with the atoms, their sources and the noise.
    json
        Print one JSON object.
    """
    write_matrix = matrix_writer(out) if out else None
    limits, D_selection = Limits(MAX_COLUMNS, MAX_COLUMNS), dictionary_selection or DictionarySelection()
    D = load_table(dictionary, Shape.SQUARE, limits, D_selection, json=json, transpose=transpose_dictionary)
    X = load_table(data, Shape.MATRIX, DATA_LIMITS, selection, json=json, transpose=transpose)
    if (aligned := align_channels(D, X)) is not D:
        (print_stderr if json else print_stdout)(f"{D.path} and {X.path}: {aligned.notes[0]}")
    check_output_paths(out, report, D.path, X.path)
    with show_progress("certifying"):
        certificate = certify(
            aligned.named,
            X.named,
            polish=polish,
            rtol=rtol,
            precision=precision,
            tau=tau,
            trust_zeros=trust_zeros,
            descent=json,
        )
    if write_matrix:
        write_matrix(certificate.dictionary, X.names or aligned.row_names)
        print_stderr(f"Wrote {out}")
    fit = None
    if report or not certificate.exact_zeros:
        try:  # the table of atoms shows what a LearningWarning would
            with show_progress("fitting"), warnings.catch_warnings(action="ignore", category=LearningWarning):
                fit = learn(X.named, init=certificate.dictionary, refine=False)
        except InputError as error:
            if report:
                raise
            print_stderr(f"The atoms have no error bars: {error}")
    if report and fit:
        save_fit_page(report, fit, X)
    if json:
        atoms = fit and {name: getattr(fit, name) for name in ("errors", "reliable", "reasons", "moved")}
        print_json(to_jsonable(certificate) | {"channels": X.names, "atoms": atoms})
    else:
        print_results(fit, certificate, X, precise=rtol is not None)
    return 0
