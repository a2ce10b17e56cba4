"""The way in: `parse`, and the search for what an entry point reaches."""

from collections.abc import Iterator

from workbench.backend.glsl.syntax.directives import preprocess
from workbench.backend.glsl.syntax.faults import fault, reading
from workbench.backend.glsl.syntax.file_scope import LazyFileScope, LazyFunction
from workbench.backend.glsl.syntax.outline import outline
from workbench.backend.glsl.syntax.tokens import tokenize
from workbench.backend.glsl.syntax.tree import (
    GlslFunction,
    GlslVariable,
    Reached,
    TextSpan,
    TranslationUnit,
)
from workbench.core import limits

_Used = GlslFunction | GlslVariable


def parse(
    text: str, library: TranslationUnit | None = None, *, needs_definitions: bool = True
) -> TranslationUnit:
    """Raises only for a fault in the directives, the comments or the pairing of braces.

    The functions, structs and globals of `library` count as if they stood above the text, and are
    checked only once for all the texts that use them. Without `needs_definitions`, a call may
    resolve to a prototype, for the caller to supply.

    >>> unit = parse("float twice(float x) { return 2 * x; }  void broken() { 1 + ; }")
    >>> (twice,) = unit.overloads("twice")
    >>> product = twice.body.statements[0].value
    >>> product.type, product.left.value, unit.text[product.span.start : product.span.end]
    (float, 2.0, '2 * x')
    """
    limits.check("The number of characters in the GLSL", len(text), limits.GLSL_LENGTH)
    above = library.file if isinstance(library, _LazyUnit) else None
    with reading(text):
        parts = outline(preprocess(tokenize(text)))
        return _LazyUnit(LazyFileScope(text, parts, above, needs_definitions))


class _LazyUnit(TranslationUnit):
    def __init__(self, file: LazyFileScope) -> None:
        self.text = file.text
        self.functions = tuple(file.definitions)
        self.file = file
        self._reached: dict[GlslFunction, Reached] = {}

    def reach(self, entry: GlslFunction) -> Reached:
        if entry not in self._reached:
            self._reached[entry] = self._reach(entry)
        return self._reached[entry]

    def _reach(self, entry: GlslFunction) -> Reached:
        assert isinstance(entry, LazyFunction)
        with reading(self.text):
            if isinstance(entry.signature, Exception):
                raise entry.signature
            self.file.definition(entry.text.name, entry.signature)  # refuses a second one
            reached = self._after_what_they_use(entry)
        variables = [each for each in reached if isinstance(each, GlslVariable)]
        return Reached(
            tuple(each for each in reached if isinstance(each, GlslFunction)),
            tuple(sorted(variables, key=self.file.order.__getitem__)),
        )

    def _after_what_they_use(self, entry: GlslFunction) -> list[_Used]:
        done: dict[_Used, None] = {}
        path: dict[_Used, Iterator[tuple[_Used, TextSpan]]] = {entry: self._uses(entry)}
        while path:
            user = next(reversed(path))
            for used, span in path[user]:
                if used in path:
                    raise fault(f"{used.name} ends up using itself, which GLSL forbids.", span)
                if used not in done:
                    path[used] = self._uses(used)
                    break
            else:
                path.popitem()
                done[user] = None
        return list(done)

    def _uses(self, user: _Used) -> Iterator[tuple[_Used, TextSpan]]:
        if isinstance(user, GlslFunction) and user.is_defined:
            _ = user.body  # checking it records what it uses
        return iter(self.file.uses.get(user, {}).items())
