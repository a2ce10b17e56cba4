"""`wb.optimizers`: gradient descent and Adam, with Optax's `init` and `update`.

Parameters are a tensor or a tree of them. The state is a tree of tensors, so a step can be jitted.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from workbench import ops
from workbench.core import tree
from workbench.core.convert import as_tensor, device_of, is_list_of_numbers
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT32, INT32, DType, promote_pair
from workbench.core.tensor import Tensor
from workbench.ops.reduction.statistics import squared_magnitude

__all__ = ["adam", "apply_updates", "sgd"]

Rate = float | Tensor | Callable[[Tensor], Any]


class OptimizerState(NamedTuple):
    count: Tensor  # type: ignore[assignment]  # the steps taken
    moments: tuple[Any, ...]  # each is a tree like the parameters


class Optimizer(NamedTuple):
    """`init(params)` gives a state, and `update(grads, state)` the updates and the next state."""

    init: Callable[[Any], OptimizerState]
    update: Callable[..., tuple[Any, OptimizerState]]


def _working_dtype(x: Tensor) -> DType:
    """In half precision, a squared gradient and Adam's epsilon would both be 0."""
    return promote_pair(x.dtype, FLOAT32)


def _optimizer(rate: Rate, moments: int, step: Callable[..., tuple[Tensor, ...]]) -> Optimizer:
    """`step(count, gradient, *moments)` gives one parameter's direction and its new moments."""

    def init(params: Any) -> OptimizerState:
        leaves, structure = tree.flatten(params, is_list_of_numbers)
        zeros = [ops.zeros_like(x, _working_dtype(x)) for x in map(as_tensor, leaves)]
        count = ops.zeros((), INT32, device=device_of(zeros))
        return OptimizerState(count, (tree.unflatten(structure, zeros),) * moments)

    def update(grads: Any, state: OptimizerState, params: Any = None) -> tuple[Any, OptimizerState]:
        leaves, structure = tree.flatten(grads, is_list_of_numbers)
        gradients = [cast(g, _working_dtype(g)) for g in map(as_tensor, leaves)]
        old = [tree.matching(m, structure, "The gradients and the state") for m in state.moments]
        count = state.count + 1
        rows = [step(count, *row) for row in zip(gradients, *old, strict=True)]
        size = rate(state.count) if callable(rate) else rate
        updates = tree.unflatten(structure, [-size * row[0] for row in rows])
        new = [tree.unflatten(structure, [row[1 + n] for row in rows]) for n in range(moments)]
        return updates, OptimizerState(count, tuple(new))

    return Optimizer(init, update)


def sgd(learning_rate: Rate, momentum: float | None = None, nesterov: bool = False) -> Optimizer:
    """Gradient descent. The learning rate may be a function of the number of steps taken.

    >>> optimizer = wb.optimizers.sgd(0.25, momentum=0.9)
    >>> optimizer.update({"w": 2.0}, optimizer.init({"w": 1.0}))[0]
    {'w': Tensor(-0.5, dtype=float32)}
    """
    if momentum is None:
        return _optimizer(learning_rate, 0, lambda count, gradient: (gradient,))

    def step(count: Tensor, gradient: Tensor, velocity: Tensor) -> tuple[Tensor, ...]:
        velocity = gradient + momentum * velocity
        return gradient + momentum * velocity if nesterov else velocity, velocity

    return _optimizer(learning_rate, 1, step)


def adam(
    learning_rate: Rate,
    b1: float = 0.9,
    b2: float = 0.999,
    eps: float = 1e-8,
    eps_root: float = 0.0,
) -> Optimizer:
    """Adam. To differentiate through its steps, set `eps_root`, which is added under the root.

    >>> optimizer = wb.optimizers.adam(0.5)
    >>> optimizer.update([4.0, -1.0], optimizer.init([0.0, 0.0]))[0].round(3)
    Tensor([-0.5,  0.5], dtype=float32)
    """
    if not (0 <= b1 < 1 and 0 <= b2 < 1):
        raise ValueError(f"adam needs b1 and b2 from 0 up to 1, not {b1} and {b2}.")

    def unbiased(moment: Tensor, decay: float, count: Tensor) -> Tensor:
        # 1 - decay**count, which as written cancels in the first steps.
        return moment / -ops.expm1(cast(count, moment.dtype) * math.log(decay)) if decay else moment

    def step(count: Tensor, gradient: Tensor, mean: Tensor, square: Tensor) -> tuple[Tensor, ...]:
        mean = b1 * mean + (1 - b1) * gradient
        square = b2 * square + (1 - b2) * squared_magnitude(gradient)
        scale = ops.sqrt(unbiased(square, b2, count) + eps_root) + eps
        return unbiased(mean, b1, count) / scale, mean, square

    return _optimizer(learning_rate, 2, step)


def apply_updates(params: Any, updates: Any) -> Any:
    """The parameters plus the updates, each in its own dtype.

    >>> wb.optimizers.apply_updates({"w": 1.0}, {"w": -0.25})
    {'w': Tensor(0.75, dtype=float32)}
    """
    leaves, structure = tree.flatten(params, is_list_of_numbers)
    steps = tree.matching(updates, structure, "The parameters and the updates")
    pairs = zip(map(as_tensor, leaves), steps, strict=True)
    return tree.unflatten(structure, [cast(x + step, x.dtype) for x, step in pairs])
