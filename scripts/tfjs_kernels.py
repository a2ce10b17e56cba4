"""For each kernel of TensorFlow.js 4.22 that we cover, by family, a call that does its job."""

import numpy as np

# The names that the calls use.
ARGUMENTS = {
    "x": np.array([[0.25, 0.5], [0.75, 0.125]], np.float32),
    "y": np.array([[1.5, 2.0], [3.0, 1.25]], np.float32),
    "v": np.array([0.5, 2.0], np.float32),
    "i": np.array([1, 0], np.int32),
    "p": np.array([True, False]),
    "image": np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2),
    "w": np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2) - 3,
    "volume": np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2, 1),
    "w3": np.arange(4, dtype=np.float32).reshape(1, 2, 2, 1, 1),
}


def _same_name(kernels: str, arguments: str, module: str = "wb") -> dict[str, str]:
    return {kernel: f"{module}.{kernel.lower()}({arguments})" for kernel in kernels.split()}


def _backward(function: str, arguments: str, argnum: int = 0) -> str:
    """What TensorFlow.js has a kernel for, `grad` derives."""
    variable = arguments.split(", ")[argnum]
    return f"wb.grad(lambda {variable}: wb.sum(wb.nn.{function}({arguments})))({variable})"


COUNTERPARTS: dict[str, dict[str, str]] = {
    "Unary": {
        **_same_name("Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor Log", "x"),
        **_same_name("Log1p Reciprocal Round Rsqrt Sigmoid Sign Sin Sinh Softplus Sqrt", "x"),
        **_same_name("Square Tan Tanh", "x"),
        **_same_name("Elu Relu Relu6 Selu", "x", "wb.nn"),
        "Acosh": "wb.acosh(y)",
        "ClipByValue": "wb.clip(x, 0, 1)",
        "EluGrad": _backward("elu", "x"),
        "LeakyRelu": "wb.nn.leaky_relu(x, 0.2)",
        "Neg": "wb.negative(x)",
        "Step": "wb.step(0, x)",
    },
    "Binary": {
        **_same_name("Add Atan2 Maximum Minimum Multiply Pow", "x, y"),
        "AddN": "wb.add_n([x, y, x])",
        "BitwiseAnd": "wb.bitwise_and(i, 1)",
        "FloorDiv": "wb.floor_divide(y, x)",
        "Mod": "wb.remainder(y, x)",
        "Prelu": "wb.nn.prelu(x, v)",
        "RealDiv": "wb.divide(x, y)",
        "SquaredDifference": "wb.squared_difference(x, y)",
        "Sub": "wb.subtract(x, y)",
    },
    "Comparison and logic": {
        **_same_name("Equal Greater Less", "x, y"),
        **_same_name("IsFinite IsInf IsNan", "x"),
        "GreaterEqual": "wb.greater_equal(x, y)",
        "LessEqual": "wb.less_equal(x, y)",
        "LogicalAnd": "wb.logical_and(p, p)",
        "LogicalNot": "wb.logical_not(p)",
        "LogicalOr": "wb.logical_or(p, p)",
        "NotEqual": "wb.not_equal(x, y)",
        "Select": "wb.where(p, x, y)",
    },
    "Reductions, scans and sorting": {
        **_same_name("All Any", "p"),
        **_same_name("ArgMax ArgMin Max Mean Min Prod Sum", "x"),
        "Cumprod": "wb.cumulative_prod(v)",
        "Cumsum": "wb.cumulative_sum(v)",
        "SearchSorted": "wb.searchsorted(v, x)",
        "TopK": "wb.top_k(x, 1)",
        "Unique": "wb.unique_all(i)",
    },
    "Convolution and pooling": {
        "AvgPool": "wb.nn.avg_pool(image, 2)",
        "AvgPoolGrad": _backward("avg_pool", "image, 2"),
        "AvgPool3D": "wb.nn.avg_pool(volume, 2)",
        "AvgPool3DGrad": _backward("avg_pool", "volume, 2"),
        "Conv2D": "wb.nn.conv2d(image, w)",
        "Conv2DBackpropFilter": _backward("conv2d", "image, w", 1),
        "Conv2DBackpropInput": "wb.nn.conv2d_transpose(image, w)",
        "Conv3D": "wb.nn.conv3d(volume, w3)",
        "Conv3DBackpropFilterV2": _backward("conv3d", "volume, w3", 1),
        "Conv3DBackpropInputV2": "wb.nn.conv3d_transpose(volume, w3)",
        "DepthwiseConv2dNative": "wb.nn.depthwise_conv2d(image, w)",
        "DepthwiseConv2dNativeBackpropFilter": _backward("depthwise_conv2d", "image, w", 1),
        "DepthwiseConv2dNativeBackpropInput": _backward("depthwise_conv2d", "image, w"),
        "FusedConv2D": "wb.jit(lambda: wb.nn.relu(wb.nn.conv2d(image, w) + v))()",
        "FusedDepthwiseConv2D": "wb.jit(lambda: wb.nn.relu(wb.nn.depthwise_conv2d(image, w)))()",
        "MaxPool": "wb.nn.max_pool(image, 2)",
        "MaxPoolGrad": _backward("max_pool", "image, 2"),
        "MaxPool3D": "wb.nn.max_pool(volume, 2)",
        "MaxPool3DGrad": _backward("max_pool", "volume, 2"),
        "MaxPoolWithArgmax": "wb.nn.max_pool_with_argmax(image, 2)",
    },
    "Products, norms and random numbers": {
        "BatchMatMul": "wb.matmul(x, y)",
        "Einsum": 'wb.einsum("ij,jk", x, y)',
        "_FusedMatMul": "wb.jit(lambda: wb.nn.relu(x @ y + v))()",
        "FusedBatchNorm": "wb.nn.batch_norm(x, mean=v, variance=v)",
        "Softmax": "wb.nn.softmax(x)",
        "Multinomial": "wb.random.categorical(0, x, (3, 2))",
    },
    "Shapes": {
        "BroadcastArgs": "wb.broadcast_shapes((2, 1), (3,))",
        "Concat": "wb.concat([x, y])",
        "ExpandDims": "wb.expand_dims(x, axis=0)",
        "MirrorPad": 'wb.pad(x, 1, "reflect")',
        "Pack": "wb.stack([x, y])",
        "PadV2": "wb.pad(x, 1)",
        "Reshape": "wb.reshape(x, -1)",
        "Reverse": "wb.flip(x)",
        "Slice": "x[1:]",
        "SplitV": "wb.split(x, [1])",
        "StridedSlice": "x[::-1, ::2]",
        "Tile": "wb.tile(x, (2, 1))",
        "Transpose": "wb.permute_dims(x, (1, 0))",
        "Unpack": "wb.unstack(x)",
    },
    "Gather and scatter": {
        "Bincount": "wb.bincount(i, v)",
        "DenseBincount": "wb.vmap(lambda row: wb.bincount(row, length=2))(i[None])",
        "Diag": "wb.diag(v)",
        "GatherNd": "wb.gather_nd(x, i)",
        "GatherV2": "wb.take(x, i, axis=0)",
        "OneHot": "wb.one_hot(i, 2)",
        "ScatterNd": "wb.scatter_nd(i[:, None], v, (2,))",
        "TensorScatterUpdate": "wb.scatter_update(x, i, y)",
        "UnsortedSegmentSum": "wb.segment_sum(x, i, 2)",
    },
    "Creation": {
        "Cast": "wb.astype(x, wb.float32)",
        "Fill": "wb.full(2, 7.0)",
        "Identity": "wb.asarray(x)",
        "LinSpace": "wb.linspace(0, 1, 5)",
        "OnesLike": "wb.ones_like(i)",
        "Range": "wb.arange(5)",
        "ZerosLike": "wb.zeros_like(i)",
    },
}
