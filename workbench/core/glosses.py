"""What a user writes for an op whose own name, such as RealDiv, does not say so."""

# The ops that no one operator or public function stands for.
_WRITTEN = {
    "AddPatches": "overlapping windows, added up",
    "CustomGradient": "a custom rule",
    "GatherNd": "x[indices]",
    "Gaussian": "exp(-x^2)",
    "Opaque": "run by its own framework",
    "PadV2": "pad",
    "Patches": "sliding windows",
    "Powr": "GLSL's pow",
    "Range": "arange",
    "Sech2": "1 / cosh(x)^2",
    "Slice": "x[i:j]",
    "TriangularMatMul": "a @ b",
    "Unmask": "the end of a where",
}


def gloss(name: str, public_name: str | None, symbol: str | None = None, arity: int = 2) -> str:
    """The operator or function. It is empty where the name says as much, as Sin and Add do."""
    if public_name is None:
        return _WRITTEN.get(name, "")
    function = public_name.rpartition(".")[2]
    # Another framework's op has that framework's name already.
    if not public_name.startswith("wb.") or function.replace("_", "") == name.lower():
        return ""
    if symbol is None:
        return function
    return f"a {symbol} b" if arity == 2 else f"{symbol} x" if symbol.isalpha() else f"{symbol}x"


def title(name: str, gloss: str) -> str:
    return f"{name} ({gloss})" if gloss else name
