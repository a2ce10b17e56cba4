"""Fixtures for the tests and for the examples in docstrings."""

import importlib.util
import os
import sys

import numpy as np
import pytest

import workbench as wb
from workbench.core import registry
from workbench.core.devices import get_backend

# scripts/setup installs PyTorch wherever a CPU build is on offer, and fails if that goes wrong.
MISSING = [name for name in ("jax", "torch") if importlib.util.find_spec(name) is None]
collect_ignore = [f"{top}/importers/{name}" for top in ("workbench", "tests") for name in MISSING]


def _example_code(item):
    if isinstance(item, pytest.DoctestItem):
        return item.dtest.docstring
    if item.path.suffix == ".ipynb":
        return item.path.read_text("utf-8")
    if item.name.startswith("test_the_examples_run"):
        return item.callspec.params["page"].read_text("utf-8")
    return ""


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("pretrained") and "pretrained" not in config.option.markexpr:
            item.add_marker(pytest.mark.skip("It downloads a model. Run it with -m pretrained."))
        for name in MISSING:
            if f"import {name}" in _example_code(item):
                item.add_marker(pytest.mark.skip(f"{name} is not installed."))
        if isinstance(item, pytest.DoctestItem) and "glsl" in item.dtest.docstring:
            item.add_marker(pytest.mark.gl)
        if item.path.suffix == ".ipynb":
            _compare_as_saved(item)


def _compare_as_saved(cell):
    """Have nbval compare a widget's outputs in the form in which the notebooks are saved."""
    from scripts.save_notebooks import as_pictures

    compare = cell.compare_outputs
    cell.compare_outputs = lambda fresh, saved: compare(as_pictures(fresh), saved)


def _require(backend):
    try:
        get_backend(backend).require()
    except wb.BackendError as error:
        # A driver may lack one stage (macOS has no compute), but CI must have a driver.
        if os.environ.get("CI") and backend != "llvm" and "glsl" not in wb.backends():
            pytest.fail(str(error))
        pytest.skip(str(error))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gl"):
        _require("glsl")
    for value in getattr(getattr(item, "callspec", None), "params", {}).values():
        if isinstance(value, str) and value in ("glsl-compute", "glsl-fragment", "llvm"):
            _require(value)


@pytest.fixture(autouse=True)
def _isolated_registries(doctest_namespace, request):
    doctest_namespace.update(wb=wb, np=np)
    with registry.sandbox():
        yield
        # A bench that an example left open would redraw at every later registration.
        if isinstance(request.node, pytest.DoctestItem) and "ipywidgets" in sys.modules:
            sys.modules["ipywidgets"].Widget.close_all()


STAGES = [pytest.param(name, marks=pytest.mark.gl) for name in ("glsl-compute", "glsl-fragment")]


@pytest.fixture(params=["cpu", *STAGES, "llvm"])
def backend(request):
    """Runs the test on `cpu`, on both stages and on `llvm`, each as the default device."""
    with wb.use_backend(request.param):
        yield request.param


@pytest.fixture(params=STAGES)
def stage(request):
    """Runs the test on both stages, each as the default device."""
    with wb.use_backend(request.param):
        yield request.param


@pytest.fixture(params=[*STAGES, "llvm"])
def glsl_kernels(request):
    """Runs the test on all that run the GLSL kernels, each as the default device."""
    with wb.use_backend(request.param):
        yield request.param
