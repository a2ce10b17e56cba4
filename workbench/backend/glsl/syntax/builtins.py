"""The signatures of GLSL's built-in functions, and the uniforms that Shadertoy declares."""

import re
from functools import cache
from itertools import product
from typing import NamedTuple

from workbench.backend.glsl.syntax.tree import Direction
from workbench.backend.glsl.syntax.types import (
    FLOAT,
    INT,
    NAMED_TYPES,
    ArrayType,
    GlslType,
    basic,
)

# F, I, U and B are a scalar or a vector of float, int, uint and bool, of one size in a signature.
# T is each of F, I and U, and t is its scalar. A v before a letter leaves out the scalar.
# In matCxR, vecC and vecR, C and R are each of 2, 3 and 4. A parameter after & is `out`.
_SIGNATURES = {
    """radians degrees sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log exp2 log2
    sqrt inversesqrt floor ceil trunc round roundEven fract normalize""": ["F: F"],
    "atan": ["F: F", "F: F F"],
    "pow reflect": ["F: F F"],
    "abs sign": ["F: F", "I: I"],
    "mod": ["F: F F", "F: F float"],
    "modf": ["F: F &F"],
    "min max": ["T: T T", "T: T t"],
    "clamp": ["T: T T T", "T: T t t"],
    "mix": ["F: F F F", "F: F F float", "T: T T B", "B: B B B"],
    "step": ["F: F F", "F: float F"],
    "smoothstep": ["F: F F F", "F: float float F"],
    "fma faceforward": ["F: F F F"],
    "isnan isinf": ["B: F"],
    "frexp": ["F: F &I"],
    "ldexp": ["F: F I"],
    "floatBitsToInt": ["I: F"],
    "floatBitsToUint": ["U: F"],
    "intBitsToFloat": ["F: I"],
    "uintBitsToFloat": ["F: U"],
    "packUnorm2x16 packSnorm2x16 packHalf2x16": ["uint: vec2"],
    "unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16": ["vec2: uint"],
    "packUnorm4x8 packSnorm4x8": ["uint: vec4"],
    "unpackUnorm4x8 unpackSnorm4x8": ["vec4: uint"],
    "length": ["float: F"],
    "distance dot": ["float: F F"],
    "cross": ["vec3: vec3 vec3"],
    "refract": ["F: F F float"],
    "matrixCompMult": ["matCxR: matCxR matCxR"],
    "outerProduct": ["matCxR: vecR vecC"],
    "transpose": ["matRxC: matCxR"],
    "determinant": ["float: matCxC"],
    "inverse": ["matCxC: matCxC"],
    "lessThan lessThanEqual greaterThan greaterThanEqual": ["vB: vT vT"],
    "equal notEqual": ["vB: vT vT", "vB: vB vB"],
    "any all": ["bool: vB"],
    "not": ["vB: vB"],
    "uaddCarry usubBorrow": ["U: U U &U"],
    "umulExtended": ["void: U U &U &U"],
    "imulExtended": ["void: I I &I &I"],
    "bitfieldExtract": ["I: I int int", "U: U int int"],
    "bitfieldInsert": ["I: I I int int", "U: U U int int"],
    "bitfieldReverse": ["I: I", "U: U"],
    "bitCount findLSB findMSB": ["I: I", "I: U"],
}
BUILTIN_FUNCTIONS = {name: forms for names, forms in _SIGNATURES.items() for name in names.split()}

TEXTURE_FUNCTION = re.compile(
    r"(texture|shadow|texelFetch)([123]D|Cube|Rect|Proj|Lod|Grad|Offsets?|Size|Gather|EXT)*"
    r"|textureQuery(Lod|Levels)|image(Load|Store|Size)"
)
SCREEN_DERIVATIVE = re.compile(r"(dFdx|dFdy|fwidth)(Fine|Coarse)?")

SHADERTOY_UNIFORMS: dict[str, GlslType] = {
    **dict.fromkeys(("iTime", "iTimeDelta", "iFrameRate", "iSampleRate"), FLOAT),
    **dict.fromkeys(("iMouse", "iDate"), basic("float", 4)),
    **{f"iChannel{number}": NAMED_TYPES["sampler2D"] for number in range(4)},
    "iResolution": basic("float", 3),
    "iFrame": INT,
    "iChannelTime": ArrayType(FLOAT, 4),
    "iChannelResolution": ArrayType(basic("float", 3), 4),
}


class GlslSignature(NamedTuple):
    result: GlslType
    parameters: tuple[GlslType, ...]
    directions: tuple[Direction, ...]


@cache
def builtin_signatures(name: str) -> tuple[GlslSignature, ...]:
    signatures = []
    for form in BUILTIN_FUNCTIONS[name]:
        words = form.replace(":", "").replace("&", "").split()
        directions: list[Direction] = ["out" if "&" in w else "in" for w in form.split()[1:]]
        for letters in _substitutions():
            if all(word in letters or word in NAMED_TYPES for word in words):
                result, *parameters = (letters.get(word) or NAMED_TYPES[word] for word in words)
                signatures.append(GlslSignature(result, tuple(parameters), tuple(directions)))
    return tuple(dict.fromkeys(signatures))


@cache
def _substitutions() -> list[dict[str, GlslType]]:
    choices: list[dict[str, GlslType]] = []
    for size, letter in product((1, 2, 3, 4), "FIU"):
        sized = {
            "F": basic("float", size),
            "I": basic("int", size),
            "U": basic("uint", size),
            "B": basic("bool", size),
        }
        sized["T"] = sized[letter]
        vectors = {f"v{key}": type_ for key, type_ in sized.items() if size > 1}
        choices.append({**sized, **vectors, "t": basic(sized["T"].kind)})
    for columns, rows in product((2, 3, 4), repeat=2):
        choices.append(
            {
                "matCxR": basic("float", rows, columns),
                "matRxC": basic("float", columns, rows),
                "matCxC": basic("float", columns, columns),
                "vecC": basic("float", columns),
                "vecR": basic("float", rows),
            }
        )
    return choices
