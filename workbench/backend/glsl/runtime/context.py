"""The one OpenGL context, which any thread may use.

EGL's is lent to the calling thread under a lock. Any other stays current on the thread that made
it, since WGL's window dies with that thread, and glcontext leaves a CGL or GLX context by way of
a pointer that only entering it sets.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from workbench.backend.glsl.runtime.drivers import open_driver, require_moderngl
from workbench.backend.glsl.runtime.pool import Pool
from workbench.backend.glsl.runtime.rounding import rounds_correctly
from workbench.backend.glsl.runtime.thread import GlThread
from workbench.core.cache import Cache
from workbench.core.errors import BackendError

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

LOST = (
    "The OpenGL context was lost, as happens when the system resets the GPU, and the tensors on "
    "the GLSL backends were lost with it. Make them again: new work gets a new context."
)
_SENTINEL = b"workbench"
_RASTERIZER_DISCARD = 0x8C89
# Windows resets a GPU that is busy for 2 s. At 10^10 lines of GLSL a second, this takes 0.2 s.
_GPU_STEPS = 1 << 31


class Limits(NamedTuple):
    """What the driver can do. The defaults are llvmpipe's, for writing shaders with no driver."""

    version: int = 450
    software: bool = True
    bindings: int = 16
    block_bytes: int = 1 << 27
    texture_side: int = 16384
    rounds_correctly: bool = True  # its division and square root
    steps: int | None = None  # lines of GLSL that it may run without a pause, over all elements
    # Its vertex stage runs on the calling thread, where a dispatch waits for other threads to wake.
    vertices_start_sooner: bool = True

    @property
    def has_compute(self) -> bool:
        return self.version >= 430


def _current_context_probes() -> list[Callable[[], int | None]]:
    """Leaving an EGL context does not restore the one before it, so we must know of any."""
    probes: list[Callable[[], int | None]] = []
    for library, name in [
        ("libEGL.so.1", "eglGetCurrentContext"),
        ("libGL.so.1", "glXGetCurrentContext"),
    ]:
        with suppress(OSError, AttributeError):
            probe = getattr(ctypes.PyDLL(library), name)
            probe.restype = ctypes.c_void_p
            probes.append(probe)
    return probes


class Context:
    def __init__(self) -> None:
        require_moderngl()
        self.lost = False
        self.pool = Pool()
        self.shaders: Cache[str, Any] = Cache(128)
        self._queued_steps = 0
        self._discarding = False
        self._lock = threading.Lock()
        # Making a context replaces the thread's current one, which may be the user's.
        self._thread = GlThread()
        try:
            self._thread.call(self._open)
        except BaseException:
            self._thread.stop()
            raise

    def _open(self) -> None:
        driver = open_driver()
        self.gl = driver.gl
        self.gl.gc_mode = "context_gc"  # objects dropped on any thread wait for the next call
        self.info: dict[str, Any] = self.gl.info
        try:
            self.limits = self._limits(software=driver.kind == "software")
            self._sentinel = self.gl.buffer(_SENTINEL)
        except Exception as error:
            raise BackendError(f"{driver.renderer} cannot run a simple shader: {error}") from None
        _ = self.gl.error  # asking about features that the driver lacks sets it
        self.has_own_thread = not driver.is_egl or os.environ.get("WORKBENCH_GL_THREAD") == "1"
        self._binding: Any = nullcontext() if self.has_own_thread else self.gl.mglo
        self._probes = [] if self.has_own_thread else _current_context_probes()
        with self._binding:  # leaving frees an EGL context for other threads
            self.gl.gc()

    def _limits(self, software: bool) -> Limits:
        info, version = self.info, self.gl.version_code
        bindings = min(16, info["GL_MAX_TEXTURE_IMAGE_UNITS"])
        if version >= 430:
            bindings = min(bindings, info["GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS"])
        return Limits(
            version,
            software,
            bindings,
            min(info.get("GL_MAX_SHADER_STORAGE_BLOCK_SIZE", 0) % (1 << 32), (1 << 31) - 1),
            min(info["GL_MAX_TEXTURE_SIZE"], *info["GL_MAX_VIEWPORT_DIMS"]),
            rounds_correctly(self.gl),
            None if software else _GPU_STEPS,
            "llvmpipe" in info["GL_RENDERER"]
            and info.get("GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS", 0) >= bindings,
        )

    def call(self, work: Callable[[*Ts], T], /, *args: *Ts) -> T:
        """Run `work` with the context current. It must not call this again."""
        elsewhere = self.has_own_thread
        for probe in self._probes:
            if probe():  # the user's own context, which stays current on this thread
                elsewhere = True
        if elsewhere:
            return self._thread.call(lambda: self._run(work, args))
        return self._run(work, args)

    def _run(self, work: Callable[..., T], args: tuple[Any, ...]) -> T:
        with self._lock, self._binding:
            if self.lost:
                raise BackendError(LOST)
            try:
                result = work(*args)
            except Exception:
                self.require_alive()
                raise
            finally:
                error = self.gl.mglo.error
                self.gl.gc()
            if error == "GL_NO_ERROR":
                return result
            self.require_alive()
        if error == "GL_OUT_OF_MEMORY":
            raise MemoryError("The OpenGL driver ran out of memory.")
        raise BackendError(f"The OpenGL driver reported {error}.")

    def require_alive(self) -> None:
        """A lost context need not report an error, but it cannot give back what it held."""
        try:
            self.lost = self._sentinel.read() != _SENTINEL
        except Exception:
            self.lost = True
        if self.lost:
            raise BackendError(LOST)

    def draw_to(self, target: Any) -> None:
        if self._discarding:
            self._discarding = False
            self.gl.disable_direct(_RASTERIZER_DISCARD)
        target.use()

    def discard_pixels(self) -> None:
        """End each draw at its vertex shader."""
        if not self._discarding:
            self._unused_target.use()
            self.gl.enable_direct(_RASTERIZER_DISCARD)
            self._discarding = True

    @cached_property
    def _unused_target(self) -> Any:
        """A draw needs a framebuffer even if it makes no pixels."""
        return self.gl.simple_framebuffer((1, 1))

    def make_room(self, steps: int, most: int) -> None:
        """Wait for the GPU, if these steps and those in its queue would be too many together."""
        if self._queued_steps + steps > most:
            self.gl.finish()
            self._queued_steps = 0
        self._queued_steps += steps


_lock = threading.Lock()
_context: Context | None = None
_failure: str | None = None


def current() -> Context:
    """The context, made on first use and after a loss; or a BackendError that says why not."""
    global _context, _failure
    if (_context is None or _context.lost) and _failure is None:
        with _lock:
            if _context is not None and _context.lost:
                _context = Context()  # a GPU that is still resetting may answer the next time
            elif _context is None and _failure is None:
                try:
                    _context = Context()
                except BackendError as error:
                    _failure = str(error)
    if _failure is not None or _context is None:
        raise BackendError(_failure)
    return _context


def limits() -> Limits:
    try:
        return current().limits
    except BackendError:
        return Limits()


def _after_fork() -> None:
    global _failure, _lock
    if _context is not None or _lock.locked():
        _failure = (
            "OpenGL cannot be used in a process forked from one that had used it: the driver's "
            'threads are gone. Start workers with multiprocessing.get_context("spawn").'
        )
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
