"""Hashing objects as they are in memory, since neither a notebook's function nor a closure has a file."""

import dis
import gc
import hashlib
import pkgutil
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from numerics.sweeping.installation import is_library_module, list_installed_versions

_CACHED_FUNCTION_TYPE: Any = type(cache(len))
_REFLECTIVE_BUILTINS = {"globals", "eval", "exec", "__import__"}
_INTERPRETER_GLOBALS = re.compile(r"__.*__|_+i*\d*|_[dio]h|In|Out|get_ipython|exit|quit")
"""The global variables that Python defines, and IPython's commands and history."""


def compute_fingerprint(trial: object) -> str:
    """Hash a callable, the objects that it refers to, and the installed packages' versions.

    >>> compute_fingerprint(lambda x: x + 1) == compute_fingerprint(lambda x: x + 2)
    False
    """
    return ObjectGraph([trial, list_installed_versions()]).digest


class ObjectGraph:
    """The objects that are reachable from `root`. Installed code counts by its name and its own values.

    Attributes
    ----------
    digest, code_digest : str
        Hashes of all the objects, and of their bytecode alone.
    module_names : set of str
        Modules that the code may import, and packages whose submodules it may use. `digest` omits them.
    references : set of str
        The objects that pickle sends by name, as "module:qualified.name".
    caches : list
        The user's functions with a `functools` cache. `digest` omits the cached values.
    source_files, binary_files : set of str
        The files that define the objects; the user's extension modules and files open for reading.
    """

    def __init__(self, root: object) -> None:
        self.module_names: set[str] = set()
        self.references: set[str] = set()
        self.caches: list[Any] = []
        self.source_files: set[str] = set()
        self.binary_files: set[str] = set()
        digest, stack, bytecodes = hashlib.sha256(), [root], set[bytes]()
        seen: dict[int, tuple[int, object]] = {}  # holding each object keeps its id from being reused
        while stack:
            item = stack.pop()
            if type(item) is bytes:
                digest.update(b"bytes %d " % len(item) + item)
            elif type(item) is int:  # Python limits the length of a decimal string
                digest.update(b"%#x " % item)
            elif type(item) in (str, float, complex, bool, type(None)):
                digest.update(f"{item!a} ".encode())
            elif id(item) in seen:
                digest.update(b"seen %d " % seen[id(item)][0])
            else:
                if type(item) not in (tuple, frozenset):  # whether equal constants are shared is arbitrary
                    seen[id(item)] = len(seen), item
                if type(item) is CodeType:
                    bytecodes.add(item.co_code)
                parts = self._visit_object(item)
                digest.update(f"{type(item).__name__} {len(parts)} ".encode())
                stack += parts
        self.digest = digest.hexdigest()
        self.code_digest = hashlib.sha256(b"".join(sorted(bytecodes))).hexdigest()

    @classmethod
    def from_references(cls, references: str) -> ObjectGraph:
        """Import the objects in `references`, a space-separated list of "module:qualified.name"."""
        return cls([pkgutil.resolve_name(reference) for reference in references.split()])

    def _visit_object(self, item: Any) -> list[object]:
        """Update the attributes for `item`, and return the objects that it consists of."""
        match item:
            case FunctionType():
                return self._visit_function(item)
            case CodeType():
                return [item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_exceptiontable]
            case ModuleType():
                return [item.__name__, is_library_module(item.__name__) or self._visit_module(item)]
            case type():
                if is_library_module(item.__module__):
                    return [item.__module__, item.__qualname__]
                self._add_reference(item)
                return [item.__module__, item.__qualname__, type(item), item.__bases__, _list_members(item)]
            case property():
                return [item.fget, item.fset, item.fdel]
            case np.ufunc():  # np.frompyfunc has no attribute for its function
                return [item.__name__, *filter(callable, gc.get_referents(item))]
            case set() | frozenset():
                return sorted(item, key=repr)
        if type(item) in (tuple, list, dict):
            return list(item.items() if type(item) is dict else item)
        wrapped = [getattr(item, name) for name in ("__wrapped__", "func") if name in dir(item)]
        is_importable = bool(wrapped) and self._add_reference(item)
        if type(item) is _CACHED_FUNCTION_TYPE and not (is_importable and is_library_module(item.__module__)):
            self.caches.append(item)
        try:
            state = item.__reduce_ex__(4)  # what pickle would save
        except Exception:  # such as locks and open files
            state = re.sub(r"0x\w+", "", repr(item)), self._visit_unpicklable(item)
        return [type(item), *wrapped, *(list(x) if isinstance(x, Iterator) else x for x in state)]

    def _visit_unpicklable(self, item: Any) -> object:
        """Return the state of an unpicklable object. A file that it reads is added to `binary_files`."""
        if type(item).__module__ == "builtins":  # views and proxies of containers
            return gc.get_referents(item)
        with suppress(Exception):  # most objects are not files, and a closed file may raise anything
            if isinstance(item, sqlite3.Connection):
                if not (path := item.execute("PRAGMA database_list").fetchone()[2]):
                    return item.serialize()
            else:
                file = getattr(item, "file", item)  # h5py's datasets and groups
                path = file.mode.startswith("r") and (getattr(file, "filename", None) or file.name)
            if isinstance(path, str):
                self.binary_files.add(path)
                return path
        return getattr(item, "__dict__", None)

    def _visit_function(self, function: FunctionType) -> list[object]:
        self._add_reference(function)
        code, namespace = function.__code__, function.__globals__
        self.source_files.add(code.co_filename)
        parts: list[object] = [code, function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not assigned yet
                parts.append(cell.cell_contents)
        if is_library_module(namespace.get("__name__")):
            return [function.__module__, function.__qualname__, *parts]
        names: set[str] = set()
        for nested_code in _iterate_code_objects(code):
            strings = [constant for constant in nested_code.co_consts if isinstance(constant, str)]
            # Libraries look names up in the caller's globals, as DataFrame.query("x < @LIMIT") does.
            names.update(nested_code.co_names, strings, re.findall(r"@(\w+)", " ".join(strings)))
            self.module_names.update(_iterate_imports(nested_code, namespace.get("__package__")))
            if _is_reflective(nested_code):
                names.update(name for name in namespace if not _INTERPRETER_GLOBALS.fullmatch(name))
                self.module_names.update(name for name in list(sys.modules) if "." not in name)
        return parts + [namespace[name] for name in sorted(names & namespace.keys())]

    def _visit_module(self, module: ModuleType) -> list[tuple[str, object]]:
        """Return the members of `module` except submodules, whose presence depends on the import order."""
        name = module.__name__
        if name != "__main__" and sys.modules.get(name) is module:
            self.references.add(f"{name}:")
        if "__path__" in vars(module):
            self.module_names.add(name)
        if file := vars(module).get("__file__"):
            (self.source_files if file.endswith(".py") else self.binary_files).add(file)
        members = _list_members(module)
        return [(key, value) for key, value in members if sys.modules.get(f"{name}.{key}", self) is not value]

    def _add_reference(self, item: Any) -> bool:
        """Add `item` to `references` if it can be imported by its name, and return whether it can."""
        with suppress(AttributeError, KeyError):
            module, name = item.__module__, item.__qualname__
            if module != "__main__" and attrgetter(name)(sys.modules[module]) is item:
                self.references.add(f"{module}:{name}")
                return True
        return False


def _is_reflective(code: CodeType) -> bool:
    """Return whether `code` can reach a global variable, a module or a class that it does not name."""
    if "__subclasses__" in code.co_names or {"sys", "modules"} <= set(code.co_names):
        return True
    return any(
        instruction.opname == "LOAD_GLOBAL" and instruction.argval in _REFLECTIVE_BUILTINS
        for instruction in dis.get_instructions(code)
    )


def _list_members(owner: object) -> list[tuple[str, object]]:
    members = sorted(vars(owner).items())
    return [(name, value) for name, value in members if not re.fullmatch("__.*__", name) or callable(value)]


def _iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_code_objects(constant)


def _iterate_imports(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the absolute name of the module that each import statement binds, or imports from."""
    instructions = [item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            level, from_list, name = (item.argval for item in instructions[index - 2 : index + 1])
            with suppress(ImportError):  # a relative import outside a package
                yield resolve_name("." * level + name, package) if from_list else name.partition(".")[0]
