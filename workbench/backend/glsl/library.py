"""The GLSL files: templates, and the math functions, of which a shader gets only what it calls."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

_PACKAGE = Path(__file__).parents[2]
_FUNCTION = re.compile(
    r"^(?://.*\n)*\w[\w ]* (wb_\w+)\((?:.*\}[^\n{]*$|(?:.*\n)+?\})", flags=re.MULTILINE
)
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_CALL = re.compile(r"\b(wb_\w+)\s*\(")
_PRECISE = re.compile(r"(//.*)|\bprecise\s+")
_LOOP = re.compile(r"\b(for|while)\b")
_SAME_NAME = """
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 log log2 pow sqrt
mod min max sign floor ceil trunc isnan isinf
"""
_BUILTINS = {f"wb_{name}": name for name in _SAME_NAME.split()} | {
    "wb_atan2": "atan",
    "wb_round": "round",
    "wb_rsqrt": "inversesqrt",
}


@cache
def folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    packaged = _PACKAGE / "_shaders"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "shaders"


@cache
def read(name: str) -> str:
    return (folder() / f"{name}.glsl").read_text(encoding="utf-8")


def template(name: str, /, **fields: Any) -> str:
    return Template(read(name)).substitute(fields)


def version_lines(version: int) -> str:
    """How a fragment shader begins on a driver with this version of OpenGL."""
    return "#version 400" if version >= 400 else read("stages/version330").strip()


def without_comments(text: str) -> str:
    """The text on the same lines."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def without_precise(text: str) -> str:
    """A library function or a snippet, for GLSL ES 3.00, which lacks the word."""
    return _PRECISE.sub(r"\1", text)


def calling_builtins(text: str) -> str:
    """The text with the driver's own functions in place of ours."""
    return _CALL.sub(lambda call: f"{_BUILTINS.get(call[1], call[1])}(", text)


@cache
def _functions(native: bool, corrected: bool) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Each function's text, and the functions that it calls."""
    files = [f"math/{path.stem}" for path in sorted((folder() / "math").glob("*.glsl"))]
    if native or not corrected:
        files.append("operators")
    return {
        found[1]: (found[0], tuple(name for name in _calls(found[0]) if name != found[1]))
        for file in ([*files, "native"] if native else files)
        for found in _FUNCTION.finditer(read(file))
    }


def _calls(text: str) -> Iterable[str]:
    return dict.fromkeys(_CALL.findall(without_comments(text)))


def definitions_for(text: str, *, native: bool = False, corrected: bool = True) -> dict[str, str]:
    """The `wb_` functions that the text needs, by name, each after those that it calls.

    corrected: the driver's division and square root are not trusted, as in an export.
    """
    functions = _functions(native, corrected)
    needed: dict[str, str] = {}

    def include(names: Iterable[str]) -> None:
        for name in names:
            if name in functions and name not in needed:
                include(functions[name][1])
                needed[name] = functions[name][0]

    include(_calls(text))
    return needed


def source_for(text: str, *, native: bool = False, corrected: bool = True) -> str:
    return "\n\n".join(definitions_for(text, native=native, corrected=corrected).values())


def whole_source(*, corrected: bool) -> str:
    return source_for(
        "".join(f"{name}()" for name in _functions(False, corrected)), corrected=corrected
    )


def has_loop(text: str) -> bool:
    return _LOOP.search(without_comments(text)) is not None
