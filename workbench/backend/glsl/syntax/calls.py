"""Resolves a call to one of the text's functions or to a built-in one."""

from collections.abc import Sequence
from functools import lru_cache

from workbench.backend.glsl.syntax import builtins
from workbench.backend.glsl.syntax.builtins import BUILTIN_FUNCTIONS, GlslSignature
from workbench.backend.glsl.syntax.conversions import best_matches, coerced
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.operators import check_target
from workbench.backend.glsl.syntax.scope import Callee, LexicalScope
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.tree import BuiltinExpr, CallExpr, Expr, TextSpan
from workbench.backend.glsl.syntax.types import NAMED_TYPES, GlslType
from workbench.core.formula_error import FormulaError, brief

_HLSL_NAMES = {
    "lerp": "mix",
    "frac": "fract",
    "fmod": "mod",
    "atan2": "atan",
    "rsqrt": "inversesqrt",
    **{f"float{size}": f"vec{size}" for size in (2, 3, 4)},
}
_ADVICE = {
    **{theirs: f"GLSL calls it {ours}." for theirs, ours in _HLSL_NAMES.items()},
    "saturate": "Write clamp(x, 0.0, 1.0).",
    "iGlobalTime": "Shadertoy now calls it iTime.",
}
_LISTED_OVERLOADS = 4


def check_callable(scope: LexicalScope, name: GlslToken) -> None:
    """Comes before the arguments are checked, since the name is the more useful fault."""
    if name.value not in BUILTIN_FUNCTIONS and not scope.file.has_function(name.value, scope.place):
        raise _unreadable(name) or unknown_name(scope, name, "function")


def resolve_call(
    scope: LexicalScope, name: GlslToken, arguments: Sequence[Expr], span: TextSpan
) -> Expr:
    types = tuple(argument.type for argument in arguments)
    if (name.value, types) not in scope.callees:
        scope.callees[name.value, types] = _choose(scope, name, types)
    signature, function = scope.callees[name.value, types]
    passed = []
    for argument, type_, direction in zip(arguments, *signature[1:], strict=True):
        if direction != "in":
            check_target(argument)
        passed.append(coerced(argument, type_, "The argument"))
    if function is None:
        return BuiltinExpr(signature.result, span, name.value, tuple(passed), signature.directions)
    scope.uses.setdefault(function, span)
    return CallExpr(signature.result, span, function, tuple(passed))


def _choose(scope: LexicalScope, name: GlslToken, types: tuple[GlslType, ...]) -> Callee:
    declared = scope.file.signatures(name.value, scope.place)
    own = [signature for signature in declared if isinstance(signature, GlslSignature)]
    matches = [signature for signature in own if signature.parameters == types][:1]
    if not matches:
        for signature in declared:
            if isinstance(signature, FormulaError):  # it may be the overload that was meant
                raise signature
        matches = _builtin_matches(name.value, types)
        if own:
            hidden = {signature.parameters for signature in own}
            matches = best_matches(own + [m for m in matches if m.parameters not in hidden], types)
    if len(matches) != 1:
        raise _unreadable(name) or _no_overload(name, types, own, matches)
    (signature,) = matches
    return signature, scope.file.definition(name, signature) if signature in own else None


@lru_cache(maxsize=1024)
def _builtin_matches(name: str, types: tuple[GlslType, ...]) -> list[GlslSignature]:
    if name not in BUILTIN_FUNCTIONS:
        return []
    return best_matches(builtins.builtin_signatures(name), types)


def _unreadable(name: GlslToken) -> FormulaError | None:
    if builtins.TEXTURE_FUNCTION.fullmatch(name.value):
        cause = f"{name.value} reads a texture, and there are no textures here."
        return fault(cause, name.span, "Put a formula or a uniform in its place.")
    if builtins.SCREEN_DERIVATIVE.fullmatch(name.value):
        cause = f"{name.value} is a screen derivative, and there are no neighbouring pixels here."
        return fault(cause, name.span, "Put a constant or a uniform in its place.")
    return None


def _no_overload(
    name: GlslToken,
    types: tuple[GlslType, ...],
    own: list[GlslSignature],
    matches: list[GlslSignature],
) -> FormulaError:
    given = _listed(types)
    if matches:
        cause = f"More than one {name.value} could take {given}."
        return fault(cause, name.span, "Convert the arguments to the types that you mean.")
    offered = own or list(builtins.builtin_signatures(name.value))

    def mismatches(signature: GlslSignature) -> tuple[bool, int]:
        pairs = zip(signature.parameters, types, strict=False)
        return len(signature.parameters) != len(types), sum(a != b for a, b in pairs)

    closest = sorted(offered, key=mismatches)[:_LISTED_OVERLOADS]
    forms = " or ".join(
        _listed(signature.parameters, signature.directions) for signature in closest
    )
    more = ", among others" if len(offered) > len(closest) else ""
    return fault(f"{name.value} cannot take {given}.", name.span, f"It takes {forms}{more}.")


def _listed(types: Sequence[GlslType], directions: Sequence[str] = ()) -> str:
    words = [str(type_) for type_ in types]
    for at, direction in enumerate(directions):
        if direction != "in":
            words[at] = f"{direction} {words[at]}"
    return f"({', '.join(words)})"


def unknown_name(scope: LexicalScope, name: GlslToken, what: str) -> FormulaError:
    value = name.value
    cause = f"There is no {what} called {brief(value)}."
    if value == "double" or value.startswith(("dvec", "dmat")):
        return fault(f"{value} is double precision, which is not read.", name.span, "Use float.")
    if value.startswith("gl_"):
        cause = f"{brief(value)} belongs to a shader stage, and has no value here."
        return fault(cause, name.span, "Make it an argument of the function.")
    if value in BUILTIN_FUNCTIONS or scope.file.has_function(value, scope.place):
        return fault(f"{value} is a function, not a {what}.", name.span)
    if scope.file.declares(value):
        return fault(f"{value} is used before it is declared.", name.span, "Move it further up.")
    if value in _ADVICE:
        return fault(cause, name.span, _ADVICE[value])
    known = {*scope.local_names(), *NAMED_TYPES}
    known.update(BUILTIN_FUNCTIONS if what == "function" else builtins.SHADERTOY_UNIFORMS)
    return fault(cause, name.span, scope.file.near_name(value, known))
