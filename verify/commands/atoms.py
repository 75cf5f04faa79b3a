"""The output that `learn` and `certify` share: the table of atoms, the certificate and the HTML page."""

from pathlib import Path

from numerics import Certificate, Fit
from numerics.runtime.progress import show_progress
from theory.core.errors import InputError
from verify.commands.formatting import format_bracket_value, format_interval, print_fields
from verify.files import Table, require_other_file
from verify.report.fit_page import build_atom_rows, write_fit_page
from verify.terminal import print_stderr, print_stdout

NO_EXACT_TEST = (
    "The exact test does not apply: under this dictionary the data have no exact zeros, as with any noise.\n"
    "Its verdict below is no measure of how good the atoms are."
)


def check_output_paths(output_path: Path | None, report_path: Path | None, *input_paths: Path) -> None:
    """Raise InputError if an output would replace an input, or the report another kind of file."""
    require_other_file(output_path, *input_paths)
    if report_path and report_path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report_path}: the name of the report must end in .html")
    if report_path and report_path.is_dir():
        raise InputError(f"{report_path} is a directory")
    require_other_file(report_path, *input_paths)


def save_fit_page(path: Path, fit: Fit, X: Table) -> None:
    with show_progress("drawing"):
        write_fit_page(path, fit, X.values, names=X.names, source=X.path.name)
    print_stderr(f"Wrote {path}")


def print_results(fit: Fit | None, certificate: Certificate | None, X: Table, precise: bool = False) -> None:
    """Print the table of atoms, unless exact zeros identify the dictionary, and then the certificate.

    The certificate's bracket is only as narrow as the verdict needs, unless it is `precise`.
    """
    if fit is not None and not (certificate and certificate.identified):
        rows = build_atom_rows(fit, X.names)
        lines = [list(rows[0]), *(list(row.values()) for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print_stdout("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
        print_stdout("The error is a 95% bound on the angle to a true atom.\n")
    if certificate is not None:
        if not certificate.exact_zeros:
            print_stdout(NO_EXACT_TEST)
        b = certificate.dual_norm
        is_narrow = precise or b.lower == b.upper
        fields = {
            "verdict": certificate.verdict.replace("_", " "),
            "identified": "yes" if certificate.identified else "not shown",
            "dual norm": format_bracket_value(b) if is_narrow else f"in {format_interval(b, 4)}",
            "reason": certificate.reason,
        }
        print_fields(fields)
