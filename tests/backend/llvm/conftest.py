import os

import pytest

import workbench as wb
from workbench.backend.glsl import kernel_backend
from workbench.backend.llvm.runtime import programs
from workbench.core.cache import Cache


@pytest.fixture(autouse=True)
def _on_llvm():
    if not os.environ.get("CI"):  # there, its absence must not turn every test into a skip
        pytest.importorskip("llvmlite")
    with wb.use_backend("llvm"):
        yield


@pytest.fixture
def no_cached_code(monkeypatch):
    monkeypatch.setattr(programs, "_code", Cache(256))
    monkeypatch.setattr(kernel_backend, "_single_ops", Cache(256))
