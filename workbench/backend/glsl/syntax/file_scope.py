"""The functions and globals of a text, each parsed and checked when it is first needed."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable
from functools import cached_property

from workbench.backend.glsl.syntax.builtins import SHADERTOY_UNIFORMS, GlslSignature
from workbench.backend.glsl.syntax.declarations import GLOBAL_QUALIFIERS, DeclarationChecker
from workbench.backend.glsl.syntax.faults import fault, near_name, reading
from workbench.backend.glsl.syntax.outline import DeclarationText, FunctionText
from workbench.backend.glsl.syntax.parser import parse_tokens, subtrees
from workbench.backend.glsl.syntax.scope import Declared, LexicalScope, Uses
from workbench.backend.glsl.syntax.statements import BodyChecker
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.tree import BlockStmt, GlslFunction, GlslVariable
from workbench.backend.glsl.syntax.types import GlslType, StructType
from workbench.core.formula_error import FormulaError
from workbench.core.limits import LimitError

_NAME_SEARCHES = 50  # each reads every name, and thousands of globals could ask for one


class LazyFunction(GlslFunction):
    """A definition or a prototype."""

    def __init__(self, file: "LazyFileScope", place: int, text: FunctionText) -> None:
        self.name, self.span, self.returns = text.name.value, text.name.span, text.returns
        self.is_defined = text.body is not None
        self.place = place
        self.text = text
        self._file = file

    def __repr__(self) -> str:
        return f"<{self.returns} {self.name} on line {self.span.line}>"

    @cached_property
    def _header(self) -> tuple[GlslType, tuple[GlslVariable, ...]] | FormulaError:
        try:
            with reading(self._file.text):
                checker = DeclarationChecker(LexicalScope(self._file, self.place))
                return checker.header(parse_tokens(self.text.header, "header"))
        except FormulaError as error:
            return error

    @cached_property
    def signature(self) -> GlslSignature | FormulaError:
        if isinstance(self._header, FormulaError):
            return self._header
        types = tuple(parameter.type for parameter in self.parameters)
        directions = tuple(parameter.direction for parameter in self.parameters)
        return GlslSignature(self.return_type, types, directions)

    @property
    def return_type(self) -> GlslType:
        if isinstance(self._header, FormulaError):
            raise self._header
        return self._header[0]

    @property
    def parameters(self) -> tuple[GlslVariable, ...]:
        if isinstance(self._header, FormulaError):
            raise self._header
        return self._header[1]

    @cached_property
    def body(self) -> BlockStmt:
        with reading(self._file.text):
            if isinstance(self._header, FormulaError):
                raise self._header
            if not self.text.body:
                raise fault(f"{self.name} has no body.", self.span)
            scope = LexicalScope(self._file, self.place)
            body = BodyChecker(scope, self).body(parse_tokens(self.text.body, "block"))
        self._file.uses[self] = scope.uses
        return body


class LazyFileScope:
    def __init__(
        self,
        text: str,
        parts: Iterable[FunctionText | DeclarationText],
        library: "LazyFileScope | None",
        needs_definitions: bool,
    ) -> None:
        self.text = text
        self._searches = 0
        self._library = library
        self._needs_definitions = needs_definitions
        self.definitions: list[LazyFunction] = []
        self.uses: ChainMap[GlslFunction | GlslVariable, Uses] = ChainMap()
        self.order: ChainMap[GlslVariable, tuple[int, int]] = ChainMap()  # in which to initialise
        self.end: int = 0
        if library:
            self.uses, self.order = library.uses.new_child(), library.order.new_child()
            self.end = library.end
        self._functions: dict[str, list[LazyFunction]] = defaultdict(list)
        self._declarations: dict[int, DeclarationText] = {}
        self._places: dict[str, list[int]] = defaultdict(list)
        self._checked: dict[int, dict[str, Declared | FormulaError | LimitError]] = {}
        self._predeclared: dict[str, GlslVariable] = {}
        for place, part in enumerate(parts, self.end):
            self.end = place + 1
            if isinstance(part, DeclarationText):
                self._declarations[place] = part
                for name in part.names:
                    self._places[name].append(place)
            else:
                function = LazyFunction(self, place, part)
                self._functions[function.name].append(function)
                if function.is_defined:
                    self.definitions.append(function)

    def declares(self, name: str) -> bool:
        return name in self._places or name in self._functions

    def near_name(self, name: str, others: Iterable[str]) -> str:
        self._searches += 1
        if self._searches > _NAME_SEARCHES:
            return ""
        return near_name(name, {*self._functions, *self._places, *others})

    def has_function(self, name: str, place: int) -> bool:
        return any(function.place <= place for function in self._named(name))

    def find(self, name: GlslToken, place: int) -> Declared | None:
        if name.value not in self._places:
            if self._library:
                return self._library.find(name, place)
            return self._shadertoy_uniform(name)
        found = None
        for earlier in self._places[name.value]:
            if earlier > place:
                break
            declared = self._declared_at(earlier).get(name.value)
            if isinstance(declared, Exception):
                raise declared
            if declared and found:
                raise fault(f"{name.value} is declared more than once above.", name.span)
            found = found or declared
        return found

    def signatures(self, name: str, place: int) -> list[GlslSignature | FormulaError]:
        functions = self._named(name)
        return [*dict.fromkeys(each.signature for each in functions if each.place <= place)]

    def definition(self, name: GlslToken, signature: GlslSignature) -> GlslFunction:
        alike, faults = [], []
        for function in self._named(name.value):
            if isinstance(function.signature, FormulaError):
                faults.append(function.signature)
            elif function.signature.parameters == signature.parameters:
                if function.signature != signature:
                    cause = f"{name.value} is also declared with another result or qualifier."
                    raise fault(cause, function.span)
                alike.append(function)
        definitions = [function for function in alike if function.is_defined]
        if len(definitions) > 1:
            cause = f"{name.value} is already defined on line {definitions[0].span.line}."
            raise fault(cause, definitions[1].span)
        if not definitions and faults:
            raise faults[0]
        if not definitions and self._needs_definitions:
            raise fault(f"{name.value} is declared, but never defined.", name.span)
        return (definitions or alike)[0]

    def _named(self, name: str) -> list[LazyFunction]:
        own = self._functions.get(name, [])
        return self._library._named(name) + own if self._library else own

    def _shadertoy_uniform(self, name: GlslToken) -> GlslVariable | None:
        if name.value in SHADERTOY_UNIFORMS and name.value not in self._predeclared:
            uniform = GlslVariable(name.value, SHADERTOY_UNIFORMS[name.value], "uniform", name.span)
            self._predeclared[name.value] = uniform
            self.order[uniform] = -1, list(SHADERTOY_UNIFORMS).index(name.value)
        return self._predeclared.get(name.value)

    def _declared_at(self, place: int) -> dict[str, Declared | FormulaError | LimitError]:
        if place not in self._checked:
            # What it mentions goes first, so that a long chain of constants needs no recursion.
            needed, waiting = {place}, [place]
            seen: set[str] = set()
            while waiting:
                mentioned = {token.value for token in self._declarations[waiting.pop()].tokens}
                for name in mentioned - seen:
                    for other in self._places.get(name, ()):
                        if other < place and other not in needed and other not in self._checked:
                            needed.add(other)
                            waiting.append(other)
                seen |= mentioned
            for each in sorted(needed):
                if each not in self._checked:
                    self._check_declaration(each)
        return self._checked[place]

    def _check_declaration(self, place: int) -> None:
        """Keeps a fault under each name that it spoils, to be raised if that name is used."""
        text = self._declarations[place]
        declared = self._checked[place] = {}
        try:
            with reading(self.text):
                parsed = parse_tokens(text.tokens, "declaration")
                checker = DeclarationChecker(LexicalScope(self, place))
                qualifiers, base = checker.specifier(parsed, GLOBAL_QUALIFIERS)
        except (FormulaError, LimitError) as error:
            declared.update(dict.fromkeys(text.names, error))
            return
        if subtrees(parsed, "struct") and isinstance(base.element, StructType):
            declared[base.element.name] = base.element
        for number, declarator in enumerate(subtrees(parsed, "declarator")):
            name = declarator.children[0]
            checker = DeclarationChecker(LexicalScope(self, place))
            try:
                with reading(self.text):
                    if name.value in declared:
                        raise fault(f"{name.value} is already declared.", name.span)
                    variable = checker.variable(declarator, qualifiers, base, "global")
            except (FormulaError, LimitError) as error:
                declared[name.value] = error
            else:
                declared[name.value] = variable
                self.uses[variable] = checker.scope.uses
                self.order[variable] = place, number
