"""Say how text with two honest readings was read, and how to write the other one."""

import re
from collections.abc import Iterator

from workbench.core.formula_error import brief
from workbench.formulas.parse.idioms import is_c_like
from workbench.formulas.parse.spellings import FOREIGN_CONSTANTS, GREEK, GREEK_FUNCTIONS
from workbench.formulas.syntax import Program, Term, Token, literal, names_in, postorder, terms_in
from workbench.formulas.vocabulary import vocabulary

_GREEK_LETTERS = {letter: name for name, letter in GREEK.items()}
_SYMBOL = re.compile("|".join([*sorted(GREEK, key=len, reverse=True), r"[^\W\d_]"]))
_LACKING = ("lg", "tg", "ctg", "arctg", "sh", "ch", "arcsec", "arccot")
_ALGEBRA_SYSTEM = re.compile(r"\*\*|[A-Z][a-z]+[(\[]")
_SPREADSHEET = re.compile(r"\s*=")
_PREFIX = re.compile(r"\([-+] ")
_FLAT_DERIVATIVE = re.compile(r"d([2-9])/d([a-z])\1")
_MATLAB = re.compile(r"\.\^|[^0-9]\.[*/]|@\(")
_BRACKET_SIZE = re.compile(r"\\(?:left|right)(?=[()\[\]])")
_BRACE = re.compile(r"\\\{|\\lbrace")
_WORDS = re.compile(r" *[A-Za-z]{2,} +[A-Za-z]{2,}")


def doubtful_readings(program: Program, text: str, latex: bool) -> Iterator[str]:
    """A sentence or two for each doubt. The same doubt may come more than once."""
    doubts = _Doubts(program, text, latex)
    for name in program.parameters:
        yield from doubts.parameter(name)
    for term in doubts.terms:
        if term.brackets:
            yield from doubts.braces(term)
        if term.style == "neighbours":
            yield from doubts.neighbours(term)
        elif term.style == "powered call":
            yield from doubts.powered_call(term)
        elif term.kind == "call" and term.mark:
            yield from doubts.call(term, term.mark)
        elif term.kind == "/":
            yield from doubts.division(term)
        elif term.kind in ("//", "%") and term.mark:
            yield from doubts.floor_division(term, term.mark)
        elif term.kind in ("^", "neg", "-"):
            yield from doubts.power_or_sign(term)
        elif term.kind == "derivative":
            yield from doubts.derivative(term)
    yield from doubts.result(program.statements[-1].value)


def quotient_notes(tokens: list[Token], text: str) -> Iterator[str]:
    """For each derivative among the tokens, when the text is read without them."""
    for operator, variable in zip(tokens, tokens[2:], strict=False):
        if operator.type == "DERIVATIVE":
            written, name = brief(text[operator.start : operator.end]), brief(variable.text)
            yield f"{written} is read as a quotient. For a derivative, write ∂/∂{name}."


def _edge(term: Term, side: int) -> Term:
    """The first (0) or last (-1) factor of a product."""
    while term.kind in ("*", "neg") and not term.brackets:
        term = term.children[side]
    return term


def _base(term: Term) -> Term:
    return term.children[0] if term.kind == "^" and not term.brackets else term


class _Doubts:
    """One method for each kind of term."""

    def __init__(self, program: Program, text: str, latex: bool) -> None:
        self.text, self.latex = text, latex
        self.c_like = is_c_like(text)
        self.matlab = bool(_MATLAB.search(text))
        self.integers = set(re.findall(r"\bint +(\w+)", text))
        self.spreadsheet = bool(_SPREADSHEET.match(text)) and not latex
        self.terms = terms_in(program)
        self.variables, self.parameters = set(program.variables), set(program.parameters)
        self.names = {term.value for term in self.terms if term.kind == "name"}

    def source(self, term: Term) -> str:
        # A term starts at its bracket, after any \left, so the sizes would not pair up.
        return brief(_BRACKET_SIZE.sub("", self.text[slice(*term.outer)]))

    def is_parameter(self, term: Term) -> bool:
        return term.kind == "name" and term.value in self.parameters

    def is_whole_number(self, term: Term) -> bool:
        return term.kind == "number" and self.text[slice(*term.span)].isdigit()

    def is_integer(self, term: Term) -> bool:
        """Whether C would give the term the type int."""
        if term.kind in ("+", "-", "*", "neg"):
            leaves = (leaf for leaf in postorder(term) if not leaf.children or leaf.kind == "call")
            return all(map(self.is_integer, leaves))
        if term.kind == "call":
            return term.mark is not None and term.mark.text == "int"
        return self.is_whole_number(term) or (term.kind == "name" and term.value in self.integers)

    def parameter(self, name: str) -> Iterator[str]:
        read = f"{brief(name)} is read as a parameter."
        from_algebra_system = _ALGEBRA_SYSTEM.search(self.text)
        if name in FOREIGN_CONSTANTS:
            yield f"{read} For the constant, write {FOREIGN_CONSTANTS[name]}."
        elif name == "E":
            is_base = any(t.kind == "^" and t.children[0].value == "E" for t in self.terms)
            if is_base or from_algebra_system or "*" in self.text:
                yield f"{read} For Euler's number, write e."
        elif name in ("I", "i", "j"):
            if (name == "I" and from_algebra_system) or self.looks_imaginary(name):
                yield f"{read} A formula has no imaginary unit: write the real part, with cos."
        elif (power := re.fullmatch("(.)([2-9])", name)) and power[1] in self.variables:
            if not {f"{power[1]}0", f"{power[1]}1"} & self.names:
                yield f"{read} For a power, write {power[1]}^{power[2]}."
        elif factors := self.run_together(name):
            yield f"{brief(name)} is read as one parameter. For a product, write {brief(factors)}."

    def looks_imaginary(self, name: str) -> bool:
        exponents = (
            term.children[-1]
            for term in self.terms
            if (term.kind, term.value) == ("call", "exp")
            or (term.kind == "^" and term.children[0].value in ("e", "E"))
        )
        is_literal = re.search(rf"[0-9]{name}\b", self.text)
        return bool(is_literal) or any(name in names_in(exponent) for exponent in exponents)

    def run_together(self, name: str) -> str:
        """The factors that a name may stand for, if it looks more like them than like a word."""
        parts = _SYMBOL.findall(name)
        if len(parts) < 2 or "".join(parts) != name or f"{{{name}}}" in self.text:
            return ""
        is_constant = self.variables.isdisjoint(self.names)
        variables = self.variables | set("xyzt" if is_constant else "xyz")
        has_variable = not variables.isdisjoint(parts)
        is_product = (
            all(part in GREEK or part in variables | self.names for part in parts)
            or (has_variable and "pi" in parts and len(parts) <= 3)
            or (len(parts) == 3 and parts[-1] in variables and not set(name) & set("aeiou"))
            or (is_constant and len(parts) <= 4 and "x" in (parts[0], parts[-1]))
            or (len(parts) <= 3 and re.search(f"[0-9]{name}", self.text))
        )
        return " ".join(parts) if is_product else ""

    def braces(self, term: Term) -> Iterator[str]:
        opening, inner = self.text[term.outer[0] : term.span[0]], self.text[slice(*term.span)]
        is_grouping = self.latex or "$" in self.text or self.text.endswith("√", 0, term.outer[0])
        is_brace = _BRACE.search(opening) or ("{" in opening and not is_grouping)
        # Around other brackets, braces are only the next size.
        if is_brace and names_in(term) and not set(inner) & set("(["):
            written = f"fract({brief(inner)})"
            yield f"Braces are read as brackets. For the fractional part, write {written}."

    def powered_call(self, term: Term) -> Iterator[str]:
        call, power = term.children
        is_order = self.is_whole_number(power) or self.is_parameter(power)
        if is_order and "(" in self.text[power.outer[0] : power.span[0]]:
            name, n = call.value, self.text[slice(*power.span)]
            yield (
                f"{name}^({brief(n)}) is read as a power. "
                f"For a derivative, write d^2/dx^2 {name}(x) or the like."
            )

    def neighbours(self, term: Term) -> Iterator[str]:
        left, right = term.children
        last, first = _edge(left, -1), _base(right)
        gap, factor = self.text[left.outer[1] : right.outer[0]], self.source(right)
        while last.kind == "/" and not last.style and not last.brackets:
            if self.latex and gap:
                yield (
                    f"Only {self.source(last.children[1])} divides, and {factor} multiplies. "
                    r"To divide by both, use \frac or brackets."
                )
            last = _edge(last.children[1], -1)
        opening = self.text[slice(*first.outer)].removeprefix("{").removeprefix(r"\left")[:1]
        bracketed = bool(first.brackets) and opening in ("(", "[")
        named = _base(last)
        if self.is_parameter(named) and not named.brackets:
            yield from self.applied_name(named, first, bracketed)
        is_suffix = first.value == "L" or (first.value in ("f", "u") and self.c_like)
        if last.kind == "number" and not gap and is_suffix and "*" in self.text:
            yield f"{factor} is read as a parameter. If it is the number's type, drop {factor}."
        is_fraction = right.style == "fraction" and not right.brackets
        if is_fraction and all(map(self.is_whole_number, (last, *right.children))):
            whole = self.source(last)
            yield f"{whole} multiplies {factor}. For a mixed number, write ({whole} + {factor})."
        if opening == "[" and self.is_whole_number(right) and not gap:
            yield f"{factor} is read as a factor. If it is an index or a citation, remove it."
        if not gap.isspace():
            return
        if bracketed and right.kind == "number" and not self.text[right.outer[1] :].strip():
            yield f"{factor} is read as a factor. If it numbers the equation, remove it."
        is_power = last.value in self.variables and factor in ("2", "3", "4") and not last.brackets
        if is_power and not _PREFIX.search(self.text):
            yield f"{factor} multiplies {last.value}. For a power, write {last.value}^{factor}."
        if not self.latex and _PREFIX.match(self.text, max(left.outer[0] - 1, 0)):
            yield (
                "A sign after an opening bracket is read as a sign, and the terms after it "
                "multiply. If this is prefix notation, write a + b for (+ a b)."
            )

    def applied_name(self, name: Term, operand: Term, bracketed: bool) -> Iterator[str]:
        """A parameter before another factor, where it may have been meant as a function."""
        stem, factor = _GREEK_LETTERS.get(name.value, name.value), self.source(operand)
        read = f"{self.source(name)} is read as a parameter that multiplies {factor}."
        is_tight = name.outer[1] == operand.outer[0]
        if bracketed:
            is_alone = operand.kind in ("name", "number")  # nobody brackets x to multiply by it
            if stem in GREEK_FUNCTIONS and (is_alone or self.latex or is_tight):
                meaning, function = GREEK_FUNCTIONS[stem]
                how = f"{function}(...)" if function in vocabulary() else "out its definition"
                yield f"{read} For {meaning}, write {how}."
            elif is_alone or (stem in ("f", "g", "H") and is_tight):
                yield f"{read} If it is a function, write out its definition."
        elif len(stem) > 2 and stem.lower() in vocabulary():
            yield f"{read} For the function, write {stem}(...)."
        elif stem in _LACKING:
            yield f"{read} There is no such function: write it with log10, sin, tan or the like."
        elif stem == "d" and operand.value in self.variables and is_tight:
            yield f"d{factor} is read as d times {factor}. For one parameter, write d_{factor}."

    def call(self, term: Term, mark: Token) -> Iterator[str]:
        written, arguments = self.text[mark.start : mark.end], term.children
        first, last = arguments[0], arguments[-1]
        if term.value == "sinc":
            yield "sinc(x) is sin(pi x)/(pi x) here, as in NumPy. For sin(x)/x, write sinc(x/pi)."
        if term.value == "log" and len(arguments) == 1:
            if written == "LOG":
                yield "LOG is the natural logarithm here. For a spreadsheet's, write LOG10."
            elif self.latex and mark.text == "log":
                yield r"\log is natural here, as \ln is. For Desmos's base 10, write \log_{10}."
        elif written == "log" and first.span < last.span:
            if literal(first) is not None and literal(last) is None:
                a, b = self.source(first), self.source(last)
                yield f"log({a}, {b}) has base {b}. For base {a}, write log({b}, {a})."
        elif term.value == "acot":
            yield "acot(x) is atan(1/x) here. For the one from 0 to pi, write pi/2 - atan(x)."
        elif written == "ATAN2":
            yield "ATAN2 takes y and then x here. For a spreadsheet's order, swap the arguments."
        elif written.endswith(("round", "roundf", "ROUND")):
            if self.c_like or self.matlab or written in ("roundf", "ROUND"):
                yield "round takes a half to the even side. To take it up, write floor(x + 0.5)."
        elif written.endswith("remainder") and self.c_like:
            yield "remainder has the sign of its divisor. For C's, write a - b round(a/b)."
        if first.style == "neighbours" and first.outer == (first.span[0], term.span[1]):
            inner, factor = first.children
            is_bracket = _base(factor).brackets and self.text[factor.outer[0]] != "{"
            if is_bracket and names_in(inner) & self.variables:
                yield (
                    f"{written} takes all of {self.source(first)}. To end its argument sooner, "
                    f"write {written}({self.source(inner)}) {self.source(factor)}."
                )

    def division(self, term: Term) -> Iterator[str]:
        left, right = term.children
        divisor = _edge(right, -1)
        if divisor.kind == "constant" and self.source(divisor).strip("{}") in ("tau", r"\tau", "τ"):
            yield "tau is the constant 2 pi. For a time constant, write tau_0 or another name."
        if flat := _FLAT_DERIVATIVE.fullmatch(self.text, *term.span):
            meant = flat.expand(r"d^\1/d\2^\1")
            yield f"{flat[0]} is read as a quotient. For a derivative, write {meant}."
        if term.style or not self.is_integer(right):
            return
        a, b, last = self.source(left), self.source(right), _edge(left, -1)
        if self.c_like and self.is_integer(left) and "Math." not in self.text:
            is_exact = left.kind == right.kind == "number" and not left.value % (right.value or 1)
            if not is_exact:
                yield f"{a}/{b} keeps its fraction. To divide as C does, write int({a}/{b})."
        elif last.kind == "^" and not last.brackets and not last.children[1].brackets:
            base, power = map(self.source, last.children)
            if power in ("1", "-1"):
                yield f"{a}/{b} is read as ({a})/{b}. For a root, write {base}^({power}/{b})."

    def floor_division(self, term: Term, mark: Token) -> Iterator[str]:
        """`//` and `%`, which start a comment in other languages."""
        left, right = term.children
        written, word, last = self.text[mark.start : mark.end], _base(right), _edge(left, -1)
        is_word = self.is_parameter(word) and not word.brackets and word.value not in GREEK
        is_remark = is_word and (len(word.value) > 1 or word.value == "N")
        if written == "//" and (is_remark or self.c_like):
            yield f"// is read as floor division by {self.source(right)}. For a comment, write #."
        elif written in ("%", r"\%"):
            read = f"% is read as the remainder on division by {self.source(right)}."
            is_tight = last.kind == "number" and last.outer[1] == mark.start
            is_in_prose = is_remark and (self.matlab or _WORDS.match(self.text, mark.end))
            if is_tight and self.text[mark.end] in " +-":
                yield f"{read} For a percentage, write {self.source(last)}/100."
            elif is_in_prose or (self.latex and written == "%"):
                yield f"{read} For a comment, write #."
            elif self.c_like:
                yield "% has the sign of its divisor. For C's and JavaScript's, write fmod(a, b)."
        elif written == r"\mod" and self.text[: left.outer[0]].rstrip().endswith(("+", "-")):
            yield f"mod takes only {self.source(left)}. For the whole sum, put that in brackets."
        elif written in ("%%", "%/%") and left.kind in ("*", "/") and not left.brackets:
            yield f"{written} takes all of {self.source(left)}. To bind as R does, add brackets."

    def power_or_sign(self, term: Term) -> Iterator[str]:
        first, last = term.children[0], term.children[-1]
        is_bare_power = last.kind == "^" and not last.brackets
        if term.kind == "neg":
            if is_bare_power and self.spreadsheet:
                a, b = map(self.source, last.children)
                yield f"-{a}^{b} is -({a}^{b}) here. For a spreadsheet's, write (-{a})^{b}."
        elif term.kind == "-":
            summand = first.children[1] if first.kind in "+-" and not first.brackets else first
            before, rest = _edge(summand, -1), self.source(last)
            if before.value == "e" and before.span[1] + 1 == last.outer[0]:
                yield f"e-{rest} is read as a difference. For a power, write e^(-{rest})."
        elif is_bare_power and (self.spreadsheet or self.matlab):
            yield "a^b^c is a^(b^c) here. For that of MATLAB and spreadsheets, write (a^b)^c."
        elif first.kind == "call" and first.mark and not first.brackets and not term.style:
            argument = self.text[first.mark.end : first.span[1]]
            if re.fullmatch(r"\s*\{\s*\w+\s*\}", argument):
                yield (
                    f"The power applies to all of {self.source(first)}. "
                    "For a power of the argument, put it inside the braces."
                )

    def derivative(self, term: Term) -> Iterator[str]:
        first = operand = term.children[1]
        before_another = False
        while first.kind in ("*", "/") and first.style != "fraction" and not first.brackets:
            before_another |= first.children[1].kind == "derivative"
            first = first.children[0]
        if first is not operand and (first.brackets or before_another):
            yield (
                f"The derivative is of all of {self.source(operand)}. "
                f"For that of {self.source(first)} alone, put brackets around it and its operator."
            )

    def result(self, term: Term) -> Iterator[str]:
        if term.kind != "compare" or term.brackets or term.mark is None:
            return
        left, right = term.children[:2]
        if left.kind != "name" or not names_in(right):
            return
        if self.text.startswith("<-", term.mark.start):
            yield "<- is read as less than, and a minus sign. For an assignment, write =."
        elif term.value == ("==",) and left.value == "y":
            yield "== compares, and gives 0 or 1. To define y, write a single =."
