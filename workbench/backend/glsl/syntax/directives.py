"""The directives that need no preprocessor. Most generated shaders have no others."""

from workbench.backend.glsl.syntax.tokens import GlslToken

_IGNORED = ("version", "extension", "pragma", "line")
_SHADERTOY_MACROS = {"__VERSION__": 300, "GL_ES": 1, "HW_PERFORMANCE": 1}
_ALWAYS_DEFINED = {"__FILE__": 0, "GL_FRAGMENT_PRECISION_HIGH": 1}
_PREDEFINED_NAMES = {"__LINE__", *_SHADERTOY_MACROS, *_ALWAYS_DEFINED}


def preprocess(lines: list[list[GlslToken]]) -> list[GlslToken]:
    kept = [line for line in lines if not _is_ignored(line)]
    tokens = [token for line in kept for token in line]
    if not any(token.value == "#" or token.value in _PREDEFINED_NAMES for token in tokens):
        return tokens
    from workbench.backend.glsl.syntax.preprocessor import expand  # loads pcpp

    return expand(kept, _ALWAYS_DEFINED | _version_macros(lines))


def _is_ignored(line: list[GlslToken]) -> bool:
    return line[0].value == "#" and (len(line) == 1 or line[1].value in _IGNORED)


def _version_macros(lines: list[list[GlslToken]]) -> dict[str, int]:
    match [token.value for token in lines[0]]:
        case ["#", "version", number, *profile] if len(number) == 3 and number.isdecimal():
            is_es = profile == ["es"] or number == "100"
            return {"__VERSION__": int(number), "GL_ES" if is_es else "GL_core_profile": 1}
    return _SHADERTOY_MACROS
