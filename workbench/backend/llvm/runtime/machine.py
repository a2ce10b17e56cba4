"""From IR to machine code, and freeing it. Only this module uses llvmlite."""

import ctypes
import os
import threading
import weakref
from collections import deque
from functools import cache
from typing import Any

from workbench.backend.llvm.codegen.builder import ENTRY, Function
from workbench.core.errors import BackendError

_OLDEST_LLVM = 20
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.py_object)  # the call releases the GIL
# LLVM and the parser run only under this lock, which a fork waits for. So code that nobody needs is
# not freed by the garbage collector, on any thread and at any time, but by the next compilation.
COMPILING = threading.RLock()
_unused: deque[tuple[Any, Any]] = deque()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING.release,
    )


def require() -> None:
    with COMPILING:
        binding()


@cache
def binding() -> Any:
    try:
        import llvmlite.binding as llvm
    except (ImportError, OSError) as error:
        raise BackendError(
            f"The llvm backend needs llvmlite ({error}). Install it with "
            'pip install "autodiff-workbench[llvm]".'
        ) from None
    if llvm.llvm_version_info[0] < _OLDEST_LLVM:
        raise BackendError("The llvm backend needs llvmlite 0.45 or later. Upgrade it with pip.")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@cache
def _features() -> str:
    try:
        return binding().get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot ask on every system; the processor's name then decides
        return ""


@cache
def register_lanes() -> int:
    """How many floats one of this processor's vector registers holds."""
    with COMPILING:
        features = _features().split(",")
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


@cache
def _target_machine() -> Any:
    llvm = binding()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), _features(), opt=1, jit=True)


def _object_code(text: str) -> bytes:
    llvm = binding()
    # A context keeps every constant that it has seen, so each module has its own.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()  # the code generator aborts the process on what this refuses
        # The scheduler would undo the interleaving of a wide vector's parts, which hides latency.
        # The option is the process's, and Numba shares it.
        llvm.set_option("", "-enable-misched=false")
        try:
            return _target_machine().emit_object(module)
        finally:
            llvm.set_option("", "-enable-misched=true")


class MachineCode:
    """A compiled function of a tuple of arrays. It stays in memory as long as this object."""

    def __init__(self, function: Function) -> None:
        with COMPILING:
            while _unused:
                for resource in _unused.popleft():
                    resource.close()
            llvm = binding()
            try:
                library = llvm.JITLibraryBuilder().add_object_img(_object_code(function.text))
                # A linker never forgets a library entirely, so each library has its own.
                linker = llvm.create_lljit_compiler(_target_machine(), suppress_errors=True)
                linked = library.add_current_process().export_symbol(ENTRY).link(linker, ENTRY)
            except RuntimeError as error:
                raise BackendError(f"LLVM refused the generated code: {error}") from None
        weakref.finalize(self, _unused.append, (linked, linker)).atexit = False
        self._entry = _SIGNATURE(linked[ENTRY])
        self._failures = function.failures

    def run(self, arrays: tuple[Any, ...]) -> None:
        if status := self._entry(arrays):
            self._failures[status - 1]()
