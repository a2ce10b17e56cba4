"""Random programs of nested branches, loops and jumps, in integers, which leave no tolerance."""

import itertools
import random

import numpy as np
import pytest

import workbench as wb
from tests.importers.glsl.driver import run_on_driver
from workbench.importers.glsl.dry_run import ShadertoyTarget

PLACES = ["a", "b", "g", "v.x", "v.y", "t[a & 3]", "t[2]", "v[b & 1]"]


class RandomProgram:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = (f"i{n}" for n in itertools.count())
        self.can_call = False

    def number(self, names):
        a, b = (self.random.choice([*PLACES, *names, "1", "3"]) for _ in range(2))
        return f"({a} {self.random.choice('+-*^')} {b} + {self.random.randrange(9)})"

    def test(self, names):
        test = f"({self.number(names)} & 3) {self.random.choice(['<', '==', '>'])} 1"
        return test + self.random.choice(["", "", " && ++g > 0", " || (b += 2) < a"])

    def block(self, depth, names=(), jumps=("return",)):
        count = self.random.randint(1, 3)
        return "{\n" + "\n".join(self.statement(depth, names, jumps) for _ in range(count)) + "\n}"

    def statement(self, depth, names, jumps):
        choice = self.random.choice
        kinds = [
            "set",
            "set",
            "jump",
            "call",
            *(["if", "if", "loop", "loop", "switch"] if depth else []),
        ]
        kind = choice(kinds)
        if kind == "jump":
            jump = choice(jumps).replace("return", f"return {self.number(names)}")
            guard = choice([self.test(names)] * 5 + ["true"])
            return f"if ({guard}) {{ g += 5; {jump}; }}"
        if kind == "if":
            sides = [self.block(depth - 1, names, jumps) for _ in range(choice([1, 2]))]
            return f"if ({self.test(names)}) {' else '.join(sides)}"
        if kind == "switch":
            labels = self.random.sample(["case 0", "case 1", "case 3", "default"], 3)
            inner = (*jumps, "break")
            cases = [f"{x}: {self.block(0, names, inner)} {choice(['', 'break;'])}" for x in labels]
            return f"switch ({self.number(names)} & 3) {{ {' '.join(cases)} }}"
        if kind == "loop":
            i, bound = next(self.counters), choice(["3", "2", "(a & 3)", "3 && (b & 7) != 0"])
            body = self.block(depth - 1, (*names, i), ("return", "break", "continue"))
            return choice(
                [
                    f"for (int {i} = 0; {i} < {bound}; {i}++) {body}",
                    f"int {i} = 0; while ({i}++ < {bound}) {body}",
                    f"int {i} = 0; do {body} while (++{i} < {bound});",
                ]
            )
        if kind == "call" and self.can_call:
            return f"{{ int r = helper({self.number(names)}, b); a += r; }}"
        return f"{choice(PLACES)} {choice(['=', '+=', '^='])} {self.number(names)};"

    def text(self):
        start = "ivec2 v = ivec2(a, 2); int t[4] = int[](1, b, 3, 4);"
        end = (
            "return a + 3 * b + 5 * v.x + 7 * v.y + 11 * t[0] + 13 * t[1] + 17 * t[2] + 19 * t[3];"
        )
        helper = f"int helper(int a, inout int b) {{ {start} {self.block(2)} {end} }}"
        self.can_call = True
        main = f"int outer(int a, inout int b) {{ {start} {self.block(3)} {end} }}"
        entry = "ivec3 entry(int a, int b) { int r = outer(a, b); return ivec3(r, b, g); }"
        return "\n".join(["int g = 1;", helper, main, entry])


@pytest.mark.gl
@pytest.mark.parametrize("seed", range(25))
def test_unrolled_or_not_it_agrees_with_the_driver(seed, monkeypatch):
    f = wb.from_glsl(RandomProgram(seed).text(), "entry")
    a, b = np.random.default_rng(seed).integers(-40, 40, (2, 64), dtype=np.int32)
    want = np.stack(run_on_driver(f, [a, b]), axis=-1)
    np.testing.assert_array_equal(f(a, b).numpy(), want)
    np.testing.assert_array_equal(f(int(a[0]), int(b[0])).numpy(), want[0])  # folded throughout
    monkeypatch.setattr(ShadertoyTarget, "unroll_limit", 0)
    np.testing.assert_array_equal(f(a, b).numpy(), want)
