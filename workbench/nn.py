"""`wb.nn`: the ops of neural networks."""

from workbench.ops.activations import elu, gelu, leaky_relu, relu, relu6, selu, silu

__all__ = ["elu", "gelu", "leaky_relu", "relu", "relu6", "selu", "silu"]
