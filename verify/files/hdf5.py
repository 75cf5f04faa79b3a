"""HDF5 datasets, with MATLAB's layout and the CF conventions for packed and missing values."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from theory.core.errors import InputError
from verify.files.table import NON_NUMERIC, Block, ReadOptions, Variable, Variables


def open_hdf5(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """List the datasets under each of their names. Only the first name of a dataset is a candidate."""
    import h5py

    def visit_group(group: h5py.Group, prefix: str, ancestors: list[object]) -> Iterator[tuple[str, Any]]:
        for key in (key for key in group if key not in ("#refs#", "#subsystem#")):
            item = group.get(key)  # None for a dangling link
            if isinstance(item, h5py.Dataset) or (item and "MATLAB_sparse" in item.attrs):
                yield prefix + key, item
            elif isinstance(item, h5py.Group) and item not in ancestors:
                yield from visit_group(item, f"{prefix}{key}/", [*ancestors, item])

    file = stack.enter_context(h5py.File(path, "r"))
    variables, seen = {}, set[object]()
    for name, item in visit_group(file, "", [file]):
        matlab_class = item.attrs.get("MATLAB_class")
        shape: tuple[int, ...]
        if "MATLAB_sparse" in item.attrs:
            shape, kind = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1), "f"
        else:
            shape, kind = (item.shape or ())[:: -1 if matlab_class else 1], item.dtype.kind
        variable = options.wrap_loader(
            shape, partial(_load_dataset, item, shape, path.resolve().parent), kind
        )
        if matlab_class == b"char" or {"MATLAB_object_decode", "MATLAB_empty"} & {*item.attrs}:
            variable = NON_NUMERIC
        key = name.replace("/", ".") if matlab_class else name
        variables[key] = Variable(variable.load, variable.is_candidate and item not in seen)
        seen.add(item)
    return variables


def _load_dataset(item: Any, shape: tuple[int, ...], directory: Path) -> object:
    """Load `item`. A link may not leave `directory`, or an untrusted file could read any other."""
    sources = [Path(item.file.filename), *(Path(entry[0]) for entry in getattr(item, "external", None) or ())]
    if getattr(item, "is_virtual", False):
        sources += [sources[0].parent / source.file_name for source in item.virtual_sources()]
    for source in sources:
        if not (source.exists() and source.resolve().is_relative_to(directory)):
            raise InputError(f"it links to {source}, which is not a file under {directory}; copy it there")
    if "MATLAB_sparse" in item.attrs:
        components = tuple(item.get(key, [])[:] for key in ("data", "ir", "jc"))
        return scipy.sparse.csc_array(components, shape=shape)
    if "MATLAB_class" in item.attrs:
        return item[()].T
    return _unpack_dataset(item) if item.dtype.kind in "iuf" else np.asarray(item)


def _unpack_dataset(dataset: Any) -> Block:
    """Return stored × scale_factor + add_offset, with a mask where the value is marked as missing."""
    stored = np.asarray(dataset)
    dtype = stored.dtype if stored.dtype.kind == "f" else None  # a marker may have been saved as a double
    if stored.dtype.kind == "i" and dataset.attrs.get("_Unsigned") in ("true", b"true"):
        stored = stored.view(dtype := stored.dtype.str.replace("i", "u"))

    def read_attribute(name: str) -> list[Any]:
        """Return the attribute's values, whether it is spelled _FillValue, FillValue or fill_value."""
        keys = [key for key in dataset.attrs if key.lower().replace("_", "") == name]
        return [marker for key in keys for marker in np.asarray(np.ravel(dataset.attrs[key]), dtype)]

    scale = float(np.ravel(dataset.attrs.get("scale_factor", 1)).item())
    offset = float(np.ravel(dataset.attrs.get("add_offset", 0)).item())
    values = stored if (scale, offset) == (1, 0) else stored * scale + offset  # floats keep their dtype
    fill_values = read_attribute("fillvalue") + read_attribute("missingvalue")
    fill_values += filter(None, [dataset.fillvalue])
    mask = np.isin(stored, fill_values) if fill_values else np.ma.nomask
    valid_range = read_attribute("validrange")
    for bounds, is_outside in [
        (valid_range[:1] + read_attribute("validmin"), np.less),
        (valid_range[1:] + read_attribute("validmax"), np.greater),
    ]:
        for bound in bounds:  # a bound of packed integers that is a float has the unpacked units
            is_unpacked = bound.dtype.kind == "f" != stored.dtype.kind
            mask = mask | is_outside(values if is_unpacked else stored, bound)
    if values is stored:
        return Block(np.ma.array(stored, mask=mask))
    note = f"unpacked as {scale:g} × stored + {offset:g}"
    step = abs(scale) if stored.dtype.kind in "iu" else None
    return Block(np.ma.array(values, mask=mask), [note], quantization_step=step)
