"""Every public function and class is documented in full, since the reference is generated from that."""

import dataclasses
import doctest
import importlib
import inspect

import pytest

MODULES = ["theory", "numerics", "verify", "verify.files", "verify.proving.calculus"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name)) or inspect.isclass(getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_name_has_numpydoc_sections(name):
    value = PUBLIC[name]
    sections = {line.strip() for line in (value.__doc__ or "").splitlines()}
    assert "Examples" in sections
    if dataclasses.is_dataclass(value):
        assert inspect.signature(value).parameters.keys() <= value.__dataclass_fields__.keys()
    if inspect.isfunction(value):
        signature = inspect.signature(value)
        assert "Parameters" in sections or not signature.parameters
        assert sections & {"Returns", "Yields"} or signature.return_annotation is None


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_public_examples_run_in_an_empty_namespace(name):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0
