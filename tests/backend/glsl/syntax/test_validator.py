"""The parser accepts, refuses and gives types as glslangValidator does."""

import os
import re
import shutil
import subprocess
from itertools import product

import pytest

from tests.backend.glsl.syntax.cases import ACCEPTED, REFUSED, reach_last
from workbench import FormulaError
from workbench.backend.glsl.syntax.builtins import BUILTIN_FUNCTIONS, builtin_signatures
from workbench.backend.glsl.syntax.types import NAMED_TYPES, BasicType
from workbench.backend.glsl.syntax.unit import parse

VERSION = "#version 450\n"
TYPES = sorted({str(type_) for type_ in NAMED_TYPES.values() if isinstance(type_, BasicType)})
SOME_TYPES = ["bool", "int", "uint", "float", "bvec2", "ivec2", "vec2", "vec3", "mat2", "mat2x3"]
# An exact overload always wins, so `Is_T t = type_of(value);` compiles only if value is a T.
PRELUDE = "".join(
    f"{name} {name}_; struct Is_{name} {{ int n; }}; Is_{name} type_of({name} v); "
    for name in TYPES
)


def validator(folder, texts):
    """For each text, the lines that have errors."""
    if shutil.which("glslangValidator") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("glslangValidator is not on PATH.")
    names = [f"{number}.frag" for number in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        (folder / name).write_bytes((VERSION + text).encode())
    output = subprocess.run(["glslangValidator", "-C", *names], cwd=folder, capture_output=True)
    errors = {name: set() for name in names}
    current = names[0]
    for line in output.stdout.decode(errors="replace").splitlines():
        if line in errors:
            current = line
        elif found := re.match(r"ERROR: \S+:(\d+):", line):
            errors[current].add(int(found[1]) - 1)
    return list(errors.values())


def test_the_validator_accepts_and_refuses_the_same_texts(tmp_path):
    refused = [re.sub("[«»]", "", text) for text, _ in REFUSED]
    texts = ACCEPTED + refused
    verdicts = validator(tmp_path, texts)
    assert [text for text, errors in zip(texts, verdicts, strict=True) if errors] == refused


@pytest.mark.parametrize("text", ACCEPTED)
def test_accepted(text):
    assert reach_last(text).functions


@pytest.mark.parametrize(("marked", "words"), REFUSED)
def test_refused_at_the_right_place(marked, words):
    text = re.sub("[«»]", "", marked)
    with pytest.raises(FormulaError, match=words) as raised:
        unit = parse(text)
        unit.reach(unit.overloads("f")[0])
    error = raised.value
    at_fault = f"{text[: error.position]}«{text[error.position : error.end]}»{text[error.end :]}"
    assert (at_fault, error.text) == (marked, text)
    assert error.line == marked[: marked.index("«")].count("\n") + 1


def disagreements(folder, expressions):
    prelude = parse(PRELUDE)
    lines, refused = [], set()
    for line, expression in enumerate(expressions, 2):
        try:
            type_ = parse(f"void f() {{ {expression}; }}", prelude).functions[0].body
            type_ = str(type_.statements[0].expression.type)
        except FormulaError:
            refused.add(line)
            type_ = "void"
        check = expression if type_ == "void" else f"Is_{type_} t = type_of({expression})"
        lines.append(f"void f{line}() {{ {check}; }}")
    (errors,) = validator(folder, ["\n".join([PRELUDE, *lines])])
    assert 0 < len(refused) < len(lines)
    return [lines[line - 2] for line in sorted(errors ^ refused)]


def test_operators(tmp_path):
    operators = ["+", "*", "/", "%", "<<", "&", "<", "==", "^^", "=", "+=", "*=", ">>=", "|="]
    pairs = list(product(SOME_TYPES, repeat=2))
    expressions = [f"{a}_ {operator} {b}_" for a, b in pairs for operator in operators]
    expressions += [f"bool_ ? {a}_ : {b}_" for a, b in pairs]
    expressions += [f"{operator}{a}_" for a in TYPES for operator in ("-", "!", "~", "++")]
    expressions += [f"{a}_ * {b}_" for a, b in product(TYPES, repeat=2) if "mat" in a + b]
    assert disagreements(tmp_path, expressions) == []


def test_constructors(tmp_path):
    expressions = [f"{a}({b}_)" for a, b in product(TYPES, SOME_TYPES)]
    expressions += [
        f"{a}({b}_, {c}_)"
        for a in ("float", "ivec2", "vec3", "bvec4", "mat2", "mat2x3")
        for b, c in product(SOME_TYPES[1::2], SOME_TYPES[::2])
    ]
    assert disagreements(tmp_path, expressions) == []


def test_builtin_functions(tmp_path):
    expressions = []
    for name in BUILTIN_FUNCTIONS:
        signatures = builtin_signatures(name)
        arguments = [signature.parameters for signature in signatures]
        arguments += [("vec2",) * 5, *((t,) * len(arguments[0]) for t in ("bool", "mat2"))]
        expressions += [f"{name}({', '.join(f'{t}_' for t in types)})" for types in arguments]
    expressions += ["max(int_, float_)", "clamp(vec2_, 0, 1)", "min(int_, uint_)", "step(0, vec3_)"]
    assert disagreements(tmp_path, expressions) == []
