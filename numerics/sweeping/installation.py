"""Which files belong to installed libraries, and the versions that identify those."""

import hashlib
import os
import site
import sys
import sysconfig
import time
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from theory.core import IMPORT_TIME

PACKAGE_PATHS = [Path(__file__).resolve().parents[2] / name for name in ("theory", "numerics", "verify")]
_LIBRARY_DIRECTORIES = {
    Path(str(directory)).resolve()
    for directory in (sysconfig.get_path("stdlib"), site.getusersitepackages(), *PACKAGE_PATHS)
}


@cache
def compute_source_version() -> str:
    """Return the release number with a hash of its source, which changes between releases in a checkout.

    If the source changed after it was imported, the code in memory is unknown. No other interpreter then
    has the same version.
    """
    files = sorted(file for package in PACKAGE_PATHS for file in package.rglob("*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
    is_outdated = any(is_modified_since(file, IMPORT_TIME) for file in files)
    suffix = f" (modified since its import at {IMPORT_TIME})" if is_outdated else ""
    return f"sharpmin {version('sharpmin')}+{digest.hexdigest()[:12]}{suffix}"


@cache
def list_installed_versions() -> list[str]:
    """List the versions of Python and of every installed package."""
    return [sys.version, *sorted({f"{package.name} {package.version}" for package in distributions()})]


def is_modified_since(path: str | Path, timestamp: float) -> bool:
    """Return whether the file changed between `timestamp` and now. A copy keeps mtime, but not ctime."""
    try:
        status = Path(path).stat()
    except OSError:
        return False
    return any(timestamp < modified <= time.time() for modified in (status.st_mtime, status.st_ctime))


def is_library_module(name: str | None) -> bool:
    """Return whether the loaded module `name` belongs to Python, to an installed package or to sharpmin."""
    top_level = str(name).partition(".")[0]
    for module_name in (top_level, str(name)):
        attributes = getattr(sys.modules.get(module_name), "__dict__", {})
        paths = [attributes["__file__"]] if attributes.get("__file__") else attributes.get("__path__", ())
        if top_level != "__main__" and any(map(is_library_path, paths)):
            return True
    return top_level in sys.builtin_module_names


@cache
def is_library_path(path: str) -> bool:
    """Return whether `path` belongs to Python, to sharpmin, or to a package installed in any directory."""
    resolved = Path(os.path.realpath(path))
    return any(
        ancestor in _LIBRARY_DIRECTORIES
        or ancestor.name in ("site-packages", "dist-packages")
        or ancestor.name in _list_installed_names(ancestor.parent)
        for ancestor in (resolved, *resolved.parents)
    )


@cache
def _list_installed_names(directory: Path) -> set[str]:
    """List the entries of `directory` that an installer recorded, as `pip install --target` does."""
    records = (package.read_text("RECORD") or "" for package in distributions(path=[str(directory)]))
    return {line.partition(",")[0].partition("/")[0] for record in records for line in record.splitlines()}
