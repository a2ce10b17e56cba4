"""Backpropagation step by step: its numbers, and the rules that it typesets."""

import math
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

import workbench as wb
from workbench.core import registry
from workbench.formulas import formula
from workbench.views.graph.stepper import PassStep, Stepper


def plain(row):
    """A row on one line, with [a|b] for a fraction."""
    root = ElementTree.fromstring(f"<p>{row}</p>")

    def read(element):
        parts = [read(child) for child in element]
        return (
            f"[{'|'.join(parts)}]"
            if element.tag.endswith("mfrac")
            else (element.text or "") + "".join(parts)
        )

    return unescape(re.sub("\u2062", "", read(root)))


def walked(f, *args, device="cpu"):
    stepper = Stepper(wb.trace(formula(f) if isinstance(f, str) else f, *args))
    return stepper, stepper.run(args, device)


def rows(f, *args):
    stepper, passes = walked(f, *args)
    panels = [passes.details(position) for position in range(len(stepper.schedule))]
    return {panel.heading: [plain(row) for row in panel.rows] for panel in panels}


def test_the_last_step_says_that_several_results_are_summed():
    last = rows(lambda x: (x * x, 3 * x), 2.0)["The value and its gradient"]
    assert last[-2:] == ["[∂f|∂x]=7", "f is the sum of all the outputs."]


def test_each_step_shows_its_rule_in_names_and_in_numbers():
    assert rows("sin(x^2)", 2.0) == {
        "The inputs": ["x=2"],
        "Forward through Square": ["t0=x2=22=4"],
        "Forward through Sin": ["t1=sin(t0)=sin(4)=−0.7568"],
        "The backward pass starts": ["[∂f|∂t1]=1", "t1 is f itself, so this derivative is 1."],
        "Back through Sin": ["[∂f|∂t0]=[∂f|∂t1]⋅cos(t0)=1⋅cos(4)=−0.6536"],
        "Back through Square": ["[∂f|∂x]=[∂f|∂t0]⋅2x=−0.6536⋅2⋅2=−2.615"],
        "The value and its gradient": ["f=−0.7568", "[∂f|∂x]=−2.615"],
    }


def test_a_gradient_is_the_sum_of_the_shares_that_have_arrived(backend):
    stepper, passes = walked("sin(x) + exp(x)", 0.5, device=backend)
    (x,) = stepper.graph.inputs
    seen = [passes.gradient(x, position) for position in range(len(stepper.schedule))]
    assert seen[:-3] == [None] * 6
    whole = math.exp(0.5) + math.cos(0.5)
    assert seen[-3:] == pytest.approx([math.exp(0.5), whole, whole], rel=1e-6)


def test_a_value_appears_when_its_step_is_reached():
    stepper, passes = walked("exp(x + 1)", -1.0)
    (y,) = stepper.graph.outputs
    assert [passes.node_values(y, n)[:2] for n in range(4)] == [
        ("", ""),
        ("", ""),
        ("1", ""),
        ("1", "1"),
    ]


def test_the_branch_not_taken_passes_on_zero():
    shown = rows("where(x > 0, sqrt(x), x)", -4.0)
    assert shown["Forward through Sqrt"][0].endswith("=NaN")
    rule, why = shown["Back through Sqrt"]
    assert "NaN" not in rule
    assert "not taken" in why
    assert shown["The value and its gradient"] == ["f=−4", "[∂f|∂x]=1"]


def test_every_differentiable_elementwise_op_has_a_rule_that_ends_in_its_slope():
    ops = [op for op in registry.op_table.values() if op.elementwise and op.dtype is None]
    ops = [
        op for op in ops if "f" in op.accepts.kinds and op.name not in ("Cast", "Complex", "Select")
    ]
    ops = [op for op in ops if op.name != "Polygamma"]  # no slope in its first argument
    assert len(ops) > 45
    for op in ops:
        args = [1.3 if op.name == "Acosh" else 0.3, 0.2, 0.9][: len(op.inputs)]
        stepper, passes = walked(lambda *xs, op=op: wb.apply(op.name, *xs), *args)
        last = plain(passes.summary(stepper.graph.outputs[0]).rows[1])
        slope = float(wb.grad(lambda *xs, op=op: wb.apply(op.name, *xs))(*args))
        if "=" in last:
            assert float(last.split("=")[-1].replace("−", "-")) == pytest.approx(slope, rel=1e-3)
        else:
            assert slope == 0, op.name


def test_a_users_own_rule_is_the_one_shown():
    wb.register_gradient(
        wb.GradConfig(
            "Sin", inputs_to_save=["x"], grad_func=lambda dy, x: {"x": lambda: dy - x * dy}
        )
    )
    assert rows("sin(x)", 3.0)["Back through Sin"] == ["[∂f|∂x]=[∂f|∂t0]−x⋅[∂f|∂t0]=1−3⋅1=−2"]


def test_an_op_with_no_gradient_config_still_runs_forward():
    wb.register_kernel(wb.KernelConfig("<Half>", "cpu", wb.cpu.unary_kernel_func(lambda x: x / 2)))
    shown = rows(lambda x: wb.apply("<Half>", x), 3.0)
    assert shown["Forward through <Half>"] == ["t0=<half>(x)=1.5"]
    assert "no gradient config" in shown["The value and its gradient"][-1]


def test_a_layer_shows_shapes_summaries_and_the_matrix_rule():
    x = np.arange(6, dtype="f").reshape(3, 2)
    w, b = np.ones((2, 4), "f"), np.zeros(4, "f")
    shown = rows(lambda x, w, b: wb.sum(x @ w + b), x, w, b)
    assert shown["Forward through BatchMatMul (a @ b)"] == [
        "t0=x@wfloat32[3, 4], from 1 to 9, mean 5"
    ]
    assert shown["Back through Add"][1] == "[∂f|∂b]=∑[∂f|∂t1]float32[4]: 3, 3, 3, 3"
    assert shown["Back through BatchMatMul (a @ b)"][1] == (
        "[∂f|∂w]=xT@[∂f|∂t0]float32[2, 4], from 6 to 9, mean 7.5"
    )


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x,
        lambda x: x > 0,
        lambda x: (x, 2 * x),
        lambda x: x[:0] * 2,
        lambda x: wb.concat([x] * 30).reshape(-1, 3).T[1:],
        lambda x: wb.max(wb.cumulative_sum(x)) * wb.sum(x[np.array([0, 0, 2])] * np.arange(3)),
        lambda x: wb.where(x > 1, wb.log(x - 1), 0),
        lambda x: 3.0,
    ],
)
def test_every_step_of_a_tensor_program_can_be_shown(f):
    stepper, passes = walked(f, np.float32([1, 2, 3]))
    assert stepper.schedule[-1] == PassStep("end")
    for position in range(len(stepper.schedule)):
        assert all(plain(row) for row in passes.details(position).rows)
    for node in stepper.graph.nodes:
        assert passes.node_values(node, len(stepper.schedule) - 1).value
        assert all(plain(row) for row in passes.summary(node).rows)
