"""Whatever the text, only FormulaError and LimitError come out."""

import random
import re
import subprocess
import sys

import pytest

import workbench as wb
from tests.backend.glsl.syntax.cases import ACCEPTED, REFUSED, in_function, reach_last
from workbench.backend.glsl.syntax.unit import parse
from workbench.core import limits


def chain(line, count):
    return "\n".join(line.format(this=n + 1, last=n) for n in range(count)) + "\n"


TOO_MUCH = {
    "length": " " * (limits.GLSL_LENGTH + 1),
    "brackets": in_function(f"x = {'(' * 5_000}x{')' * 5_000};"),
    "blocks": in_function("{" * 5_000 + "}" * 5_000),
    "signs": in_function(f"x = {'- ' * 5_000}x;"),
    "sum": in_function(f"x = {'x + ' * 5_000}x;"),
    "else": in_function("if (true) x++; else " * 2_000 + ";"),
    "lists": in_function(f"float a{'[]' * 2_000} = {'{' * 2_000}x{'}' * 2_000};"),
    "array": in_function("float a[1000][1000][1000];"),
    "structs": "struct S0 { float a; };"
    + chain("struct S{this} {{ S{last} a, b; }};", 60)
    + in_function("S60 s;"),
    "doubling": chain("#define A{this} A{last} A{last}", 60) + "A60",
    "doubling nothing": "#define A0\n" + chain("#define A{this} A{last} A{last}", 60) + "A60",
    "doubling arguments": f"#define D(a) a a\n{'D(' * 60}x{')' * 60}",
    "wide": f"#define W(a) {'a ' * 20_000}\nW(W(x))",
    "pasting": f"#define J(a) a##a\n#define D(a) J(a)\n{'D(' * 60}x{')' * 60}",
    "macros in macros": chain("#define A{this} A{last}", 2_000) + "A2000",
    "macro in a condition": chain("#define A{this} A{last} + A{last}", 60) + "#if A60\n#endif",
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_limits(name):
    with pytest.raises(wb.LimitError, match="the limit is"):
        reach_last(TOO_MUCH[name])


def test_nesting_just_inside_the_limit_is_read():
    depth = limits.GLSL_DEPTH - 5
    for statement in (
        f"x = {'sin(' * depth}x{')' * depth};",
        f"x = {'x * x + ' * depth}x;",
        "if (true) x++; else " * depth + ";",
    ):
        assert reach_last(in_function(statement)).functions


def test_long_chains_of_globals_and_calls_need_no_recursion():
    text = "float c0 = 1.;" + chain("float c{this} = c{last};", 1_100)
    text += "float f0() { return c1100; }" + chain("float f{this}() {{ return f{last}(); }}", 1_100)
    reached = reach_last(text)
    assert (len(reached.globals), len(reached.functions)) == (1_101, 1_101)


@pytest.mark.parametrize("condition", ["1 << 99999999999", "1 << 2 * 9999999999", "len('a')"])
def test_a_condition_is_only_small_arithmetic(condition):
    with pytest.raises(wb.FormulaError, match="cannot be worked out"):
        parse(f"#if {condition}\n#endif")


def test_a_file_that_exists_is_not_included(tmp_path):
    (tmp_path / "f.glsl").write_text("float f() { return 1.; }")
    with pytest.raises(wb.FormulaError, match="no file is read"):
        parse(f'#include "{tmp_path / "f.glsl"}"')


def test_the_libraries_load_on_first_use():
    code = """if True:
        import sys, workbench.backend.glsl.syntax.unit as unit
        assert not {"lark", "pcpp"} & set(sys.modules)
        unit.parse("#version 430\\nvoid f() {}").functions[0].body
        assert "pcpp" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


SEEDS = [re.findall(r"\w+|\s+|.", text) for text in ACCEPTED]
PIECES = sorted(
    {piece for text in ACCEPTED + [text for text, _ in REFUSED] for piece in text.split(" ")}
    | {piece for seed in SEEDS for piece in seed}
    | {"\0", "\ud800", "\n#", "##", "void", "sampler2D", "iChannel0", "...", "defined", "1e999"}
)


def mutated(rng):
    pieces = list(rng.choice(SEEDS))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(pieces) + 1)
        other = rng.choice(SEEDS)
        start = rng.randrange(len(other))
        new = rng.choice([[], [rng.choice(PIECES)], other[start : start + 6], pieces[start:][:1]])
        pieces[at : at + rng.randrange(3)] = new
    return "".join(pieces)


def is_read(text):
    try:
        unit = parse(text)
        for function in unit.functions:
            unit.reach(function)
    except wb.FormulaError as error:
        assert error.text == text and 0 <= error.position <= error.end <= len(text) and str(error)
        return False
    except wb.LimitError:
        return False
    return True


def test_mutated_texts(capsys):
    rng = random.Random(0)
    outcomes = [is_read(mutated(rng)) for _ in range(1_500)]
    assert 50 < sum(outcomes) < 1_000
    assert capsys.readouterr() == ("", "")
