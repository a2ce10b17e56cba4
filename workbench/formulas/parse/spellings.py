"""The many spellings of each symbol: ASCII, Unicode and LaTeX."""

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma tau upsilon phi chi psi omega"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
GREEK |= {name.capitalize(): letter.upper() for name, letter in GREEK.items()}


def _table(rows: dict[tuple[str, str], str]) -> dict[str, tuple[str, str]]:
    return {spelling: token for token, row in rows.items() for spelling in row.split()}


# spelling -> (token type, plain text)
SYMBOLS = _table(
    {
        ("SIGN", "+"): "+",
        ("SIGN", "-"): "-",
        ("TIMES", "*"): r"* .* × · ⋅ ∗ ∙ • ✕ \cdot \cdotp \times \ast",
        ("TIMES", "/"): r"/ ./ ÷ ∕ ⁄ \div",
        ("TIMES", "//"): "// %/%",
        ("TIMES", "%"): r"% %% \% \bmod \mod",
        ("POWER", "^"): "^ ** .^ ˆ",
        ("COMPARE", "<"): r"< \lt",
        ("COMPARE", ">"): r"> \gt",
        ("COMPARE", "<="): r"<= ≤ ⩽ ≦ \le \leq \leqslant",
        ("COMPARE", ">="): r">= ≥ ⩾ ≧ \ge \geq \geqslant",
        ("COMPARE", "=="): "== ===",
        ("COMPARE", "!="): r"!= !== ~= <> ≠ \ne \neq",
        ("AND", "and"): r"&& ∧ \land \wedge",
        ("AND", "&"): "&",
        ("OR", "or"): r"∨ \lor \vee",
        ("BANG", "not"): r"! ~ ¬ \lnot \neg",
        ("ASSIGN", ""): r"= := ≔ ≡ ≜ ≈ \coloneqq \triangleq \equiv \approx",
        **{("ASSIGN", op): f"{op}=" for op in "+-*/%"},
        ("ASSIGN", "^"): "**=",
        ("ARROW", "=>"): r"=> -> → ↦ \mapsto \to",
        ("QUESTION", "?"): "?",
        ("COLON", ":"): ":",
        ("COMMA", ","): ",",
        ("END", ";"): ";",
        ("ROW", "\\\\"): "\\\\",
        ("OPEN", "("): "(",
        ("CLOSE", "("): ")",
        ("OPEN", "["): "[",
        ("CLOSE", "["): "]",
        ("OPEN", "{"): "{",
        ("CLOSE", "{"): "}",
        ("OPEN", "pieces"): r"\{ \lbrace",
        ("CLOSE", "pieces"): r"\} \rbrace",
        ("OPEN", "cases"): r"\begin{cases} \begin{dcases}",
        ("CLOSE", "cases"): r"\end{cases} \end{dcases}",
        ("OPEN", "abs"): r"\left| \lvert \left\vert \lVert \left\|",
        ("CLOSE", "abs"): r"\right| \rvert \right\vert \rVert \right\|",
        ("OPEN", "floor"): r"⌊ \lfloor",
        ("CLOSE", "floor"): r"⌋ \rfloor",
        ("OPEN", "ceil"): r"⌈ \lceil",
        ("CLOSE", "ceil"): r"⌉ \rceil",
        ("BAR", "|"): r"| ∣ ‖ \vert \mid \| \Vert",
        ("GAP", r"\quad"): r"\quad \hfill \eqno",
        ("GAP", r"\qquad"): r"\qquad",
        ("OVER", r"\over"): r"\over",
        ("ROOT", "2"): "√",
        ("ROOT", "3"): "∛",
        ("ROOT", "4"): "∜",
        ("PARTIAL", "∂"): r"∂ \partial",
        ("SQRT", "sqrt"): r"\sqrt",
        ("FRAC", "/"): r"\frac \dfrac \tfrac \cfrac",
        ("CONSTANT", "inf"): r"∞ \infty",
    }
)

KEYWORDS = _table(
    {
        ("IF", "if"): "if",
        ("ELSE", "else"): "else otherwise",
        ("AND", "and"): "and",
        ("OR", "or"): "or",
        ("NOT", "not"): "not",
        ("NUMBER", "1"): "True true",
        ("NUMBER", "0"): "False false",
    }
)

CONSTANT_WORDS = _table(
    {
        ("CONSTANT", "e"): "e M_E",
        ("CONSTANT", "pi"): "pi π Pi PI M_PI",
        ("CONSTANT", "tau"): "tau τ TAU",
        ("CONSTANT", "inf"): "inf Inf Infinity",
        ("CONSTANT", "nan"): "nan NaN",
    }
)


# Names that are parameters here, and constants where they were copied from.
FOREIGN_CONSTANTS = {
    **dict.fromkeys(["oo", "INFINITY", "HUGE_VAL", "infinity"], "inf"),
    **dict.fromkeys(["TWO_PI", "TWOPI", "M_TAU", "M_2PI"], "2 pi"),
    **dict.fromkeys(["M_PI_2", "HALF_PI"], "pi/2"),
    **dict.fromkeys(["Degree", "deg"], "pi/180"),
    "M_PI_4": "pi/4",
    "M_1_PI": "1/pi",
    "M_2_PI": "2/pi",
    "M_2_SQRTPI": "2/sqrt(pi)",
    "M_SQRT2": "sqrt(2)",
    "M_SQRT1_2": "sqrt(1/2)",
    "M_LN2": "log(2)",
    "M_LN10": "log(10)",
    "M_LOG2E": "log2(e)",
    "M_LOG10E": "log10(e)",
    "FLT_EPSILON": "2^-23",
    "DBL_EPSILON": "2^-52",
    "FLT_MAX": "3.4028235e38",
    "FLT_MIN": "2^-126",
    "NAN": "nan",
    "TRUE": "1",
    "FALSE": "0",
    "GoldenRatio": "(1 + sqrt(5))/2",
    "EulerGamma": "0.5772156649015329",
}
# Letters that multiply a bracket here, and what else they often stand for.
GREEK_FUNCTIONS = {
    "sigma": ("the logistic function", "sigmoid"),
    "Phi": ("the normal distribution function", "normalcdf"),
    "phi": ("the normal density", "normalpdf"),
    **dict.fromkeys(["gamma", "Gamma"], ("the gamma function", "tgamma")),
    **dict.fromkeys(["theta", "Theta"], ("the step function", "heaviside")),
    "psi": ("the digamma function", "digamma"),
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MODULES = _words("np numpy math Math torch jnp jax lax F nn tf wb sp scipy special sympy xp std")
DECLARATIONS = _words("const let var float double int bool auto highp mediump lowp precise in")
DECLARATIONS |= _words("static inline constexpr")
CONTROL_WORDS = _words("for while elif switch do class return def")
VECTOR_TYPES = _words("vec2 vec3 vec4 mat2 mat3 mat4")
LAYOUT_COMMANDS = _words(
    r"\left \right \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr \Biggl \Biggr "
    r"\displaystyle \textstyle \scriptstyle \nonumber \notag \rm \it \bf \mathbf \boldsymbol \bm "
    r"\mathit \mathop \limits \enspace \thinspace \boxed"
)

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"
SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ₐₑₒₓₕₖₗₘₙₚₛₜᵢⱼ"
FRACTIONS = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
DASHES = "−‐‑‒–—―﹣"

# What to say about a symbol that people expect to work.
ADVICE = {
    "!": "There is no factorial.",
    "'": "Write a derivative as d/dx (...).",
    "°": "Angles are in radians: write radians(30) or 30 pi/180.",
    "±": "A formula has one value: choose + or -.",
    "\\pm": "A formula has one value: choose + or -.",
    "\\sum": "Write the terms out, or use a Python function.",
    "\\prod": "Write the factors out, or use a Python function.",
    "\\int": "A formula cannot hold an integral: write what it comes to.",
    "\\lim": "A formula cannot hold a limit: write what it comes to.",
    "\\in": "Write a range with comparisons, as in 0 < x < 1.",
    **{f"\\{accent}": "Give it a plain name, such as m_1." for accent in ("hat", "bar", "tilde")},
    "$": "Write a cell of a spreadsheet without dollar signs, or as x.",
    ".": "A formula works on plain numbers: write sin(x), not x.sin(), and x, not p.x.",
}
