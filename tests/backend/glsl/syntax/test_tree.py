"""What the tree says: grouping, conversions, names, places, and what is reached."""

import numpy as np
import pytest

import workbench as wb
from tests.backend.glsl.syntax.cases import reach_last
from workbench.backend.glsl import library
from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.types import FLOAT, INT
from workbench.backend.glsl.syntax.unit import parse


def returned(text):
    return reach_last(text).functions[-1].body.statements[-1].value


def bracketed(node):
    match node:
        case tree.BinaryExpr():
            return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
        case tree.UnaryExpr():
            return f"({node.operator}{bracketed(node.operand)})"
        case tree.ConvertExpr():
            return f"{node.type}{bracketed(node.operand)}"
        case tree.VariableExpr():
            return node.variable.name
    return repr(node.value)


def covered(text, node):
    return text[node.span.start : node.span.end]


@pytest.mark.parametrize(
    ("type_", "written", "meant"),
    [
        ("int", "a - b - c * -a / b", "((a - b) - ((c * (-a)) / b))"),
        ("int", "a | b ^ c & a << b + c", "(a | (b ^ (c & (a << (b + c)))))"),
        ("bool", "a < b == b < c || a > c && true", "(((a < b) == (b < c)) || ((a > c) && True))"),
        ("bool", "true || false ^^ true && false", "(True || (False ^^ (True && False)))"),
        ("float", "1 / 2 * 3. + 4", "((float(1 / 2) * 3.0) + 4.0)"),
        ("int", "0xFFFFFFFF + 010", "(-1 + 8)"),
    ],
)
def test_grouping_and_conversions(type_, written, meant):
    assert bracketed(returned(f"{type_} f(int a, int b, int c) {{ return {written}; }}")) == meant


@pytest.mark.parametrize(
    ("macros", "written", "meant"),
    [
        ("#define S(v) v * v", "S(a + b)", "((a + (b * a)) + b)"),
        ("#define T(v) (v + 1)\n#define a T(a)", "a", "(a + 1)"),
        ("#define T(v) v\n#define a T(b)\n#define b T(a)", "a - b", "(a - b)"),
        ("#define T(v) -v\n#define U T", "U(U(a))", "(-(-a))"),
        ("#define T(v) -v\n#define APPLY(g, v) g(v)", "APPLY(T, a)", "(-a)"),
        ("#define a(v) v", "a + a(b)", "(a + b)"),
        ("#define P (1)", "P", "1"),
        ("#define J(u, v) 2 * u ## v", "J(1, 2) + J(, a)", "((2 * 12) + (2 * a))"),
        ("#if 0\n#define V 1\n#elif __VERSION__ == 300\n#define V 2\n#endif", "V", "2"),
        ("#ifdef GL_ES\n#define V 1\n#else\n#define V 2\n#endif", "V", "1"),
        ("#if UNSET\n#define V 1\n#else\n#define V __LINE__\n#endif", "V + __LINE__", "(7 + 7)"),
    ],
)
def test_macros(macros, written, meant):
    assert bracketed(returned(f"int f(int a, int b) {{\n{macros}\nreturn {written}; }}")) == meant


def test_version_sets_its_macros():
    text = "#version 430\n#ifndef GL_ES\nint f() { return __VERSION__; }\n#endif"
    assert returned(text).value == 430


def test_spans_are_in_the_original_text():
    text = (
        "// é\r\n#define PI 3.14\r\n#define TWICE(v) \\\r\n (2. * v)\r\n"
        "float f(float x) {\r\n  return (x + 1.) *\r\n TWICE(sin(PI * x)); }"
    )
    product = returned(text)
    assert (covered(text, product.left), product.left.span.line) == ("(x + 1.)", 6)
    assert (covered(text, product.right), product.right.span.line) == ("TWICE(sin(PI * x))", 7)
    sine = product.right.right
    assert covered(text, sine) == "sin(PI * x)"
    assert covered(text, sine.arguments[0].left) == "PI"


def test_a_name_is_its_innermost_declaration_from_after_its_initialiser():
    (function,) = reach_last("float f(float x) { { float x = x; return x; } }").functions
    declaration, result = function.body.statements[0].statements
    assert declaration.variable.initializer.variable is function.parameters[0]
    assert result.value.variable is declaration.variable


def test_an_overload_is_chosen_among_those_declared_above():
    text = """
        float g(float x) { return x; }
        float early() { return g(1) + sin(1.); }
        float g(int x) { return 2.; }
        float sin(float x) { return x; }
        float late() { return g(1) + sin(1.); }
    """
    early, late = (parse(text).overloads(name)[0] for name in ("early", "late"))
    early, late = early.body.statements[0].value, late.body.statements[0].value
    assert early.left.function.parameters[0].type is FLOAT
    assert late.left.function.parameters[0].type is INT
    assert (type(early.right), type(late.right)) == (tree.BuiltinExpr, tree.CallExpr)


def test_shadertoy_uniforms_yield_to_the_texts_own():
    reached = reach_last("const int iTime = 1; float f() { return iMouse.x + float(iTime); }")
    found = [(each.name, str(each.type), each.storage) for each in reached.globals]
    assert found == [("iMouse", "vec4", "uniform"), ("iTime", "int", "global")]


TAB = """
#define TWO(a, b) a
const float unused = nothing, radius = 2.;
float table[] = {1., , 2.};
struct Odd { unknown u; };
float scale = radius * 2.;
float noise(vec2 p) { return texture(iChannel0, p).x; }
float edge(float d) { return fwidth(d); }
float broken() { return (1. + ; @ TWO(1) }
float ball(Odd o) { return 0.; }
float ball(vec3 p) { return length(p) - scale; }
float map(vec3 p) { return ball(p) + iTime; }
void mainImage(out vec4 colour, in vec2 at) { colour = vec4(noise(at) + gl_FragCoord.x); }
"""


def test_only_what_is_reached_must_be_readable():
    unit = parse(TAB)
    reached = unit.reach(*unit.overloads("map"))
    assert [each.name for each in reached.functions] == ["ball", "map"]
    assert [each.name for each in reached.globals] == ["iTime", "radius", "scale"]


@pytest.mark.parametrize(
    ("use", "line", "words"),
    [
        ("noise(vec2(0))", 7, "texture reads a texture"),
        ("edge(1.)", 8, "fwidth is a screen derivative"),
        ("broken()", 9, "cannot come after"),
        ("unused", 3, "nothing"),
        ("table[0]", 4, "cannot come after"),
        ("ball(ivec3(0))", 5, "unknown"),
    ],
)
def test_a_fault_that_is_reached_is_reported_at_its_line(use, line, words):
    with pytest.raises(wb.FormulaError, match=f"Line {line}: .*{words}"):
        reach_last(f"{TAB}float f() {{ return {use}; }}")


@pytest.mark.parametrize(
    "damaged",
    [
        "float g(int x y) { return 2.; }",
        "float g(int x { return 2.; }",
        "float g int x) { return 2.; }\nfloat other;",
        "float g(int x; int y) { return 2.; };",
        "flaot g(int x) { return 2.; }",
        "g(int x) { return 2.; }",
        "float k = 1. float g(int x) { return 2.; }",
        "void h() { float g(int x) { return 2.; } }",
        "float g(int x);",
        "#define MAKE(t) float g(t x) { return 2.; }\nMAKE(int, 1)\nvoid h() {}",
        "float iTime = ;",
        "const iTime = 1.;",
        "uniform Block { float iTime; };",
        "float sin(flaot x) { return x; }",
    ],
)
def test_a_fault_never_lets_another_declaration_stand_in(damaged):
    text = "float g(float x) {{ return 1.; }}\n{}\nfloat f() {{ return g(1) + sin(iTime); }}"
    assert reach_last(text.format("")).functions
    with pytest.raises(wb.FormulaError):
        reach_last(text.format(damaged))


def test_a_damaged_function_is_still_listed():
    unit = parse("float a() { return 1.; } float b(float x { } float[2] c() {} vec2 d(;")
    assert [(each.returns, each.name) for each in unit.functions] == [
        ("float", "a"),
        ("float", "b"),
        ("float[2]", "c"),
        ("vec2", "d"),
    ]


def test_recursion_is_refused():
    with pytest.raises(wb.FormulaError, match="f ends up using itself"):
        reach_last("float f(); float g() { return f(); } float f() { return g(); }")


def test_a_library_is_checked_once_and_prototypes_may_be_left_to_the_caller():
    shared = parse("const float K = 2.; float g(float v) { return K * v; }")
    unit = parse("float x(int i); float f() { return g(x(0)); }", shared, needs_definitions=False)
    reached = unit.reach(unit.functions[0])
    assert [(each.name, each.is_defined) for each in reached.functions] == [
        ("x", False),
        ("g", True),
        ("f", True),
    ]
    assert reached.functions[1] is shared.functions[0]
    assert [each.name for each in reached.globals] == ["K"]


@pytest.mark.parametrize("options", [{}, {"corrected": False}, {"native": True}])
def test_the_math_library_checks(options):
    every_file = "".join(path.read_text("utf-8") for path in library.folder().glob("math/*.glsl"))
    definitions = library.definitions_for(every_file, **options)
    unit = parse("\n".join(definitions.values()))
    assert [unit.reach(each).functions[-1].name for each in unit.functions] == list(definitions)


def test_generated_functions_check_except_those_that_fetch_and_store():
    def f(x, rows):
        total = wb.scatter_add(wb.zeros(5), rows, wb.sort(wb.cumulative_sum(x)))
        return wb.grad(lambda t: wb.max(wb.tanh(t) % 2))(total), wb.linalg.inv(x.reshape(3, 3))

    sources = wb.shader_source(f, np.ones(9), np.ones(9, int), backend="glsl-compute")
    for unit in map(parse, sources):
        computing = [each for each in unit.functions if not each.name.startswith(("read_", "main"))]
        assert computing and all(each.body.statements for each in computing)


def test_an_interface_block_is_named_as_the_fault():
    with pytest.raises(wb.FormulaError, match="interface block"):
        reach_last("uniform Scene { float k; }; float f() { return k; }")


def test_a_size_may_end_a_long_chain_of_constants():
    constants = "".join(f"const int n{n + 1} = n{n} + 1;" for n in range(600))
    text = f"const int n0 = 0; {constants} int f() {{ float a[n600]; return a.length(); }}"
    assert returned(text).value == 600
