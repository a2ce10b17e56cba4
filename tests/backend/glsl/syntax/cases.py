"""Texts for the parser. In a refused one, «» marks the part at fault."""

from workbench.backend.glsl.syntax.unit import parse


def reach_last(text):
    unit = parse(text)
    return unit.reach(unit.functions[-1])


def in_function(statements):
    return f"float f(vec3 p, float x, int i) {{\n{statements}\nreturn x; }}"


ACCEPTED = [
    *map(
        in_function,
        [
            "x = 1.f + .5 + 1e3 + 1.E-2F + 2 + 0x1Fu + 017;",
            "i = 0xE+1; i = -2147483648; uint u = 4294967295u;",
            "p.xz *= mat2(1, 0, 0, 1); p.yx = p.rg.ts; p[i] += 1; x = x.x + (2.).xx.y;",
            "float[3] a = float[](1., 2., 3.); float b[] = a, c[2]; i = b.length() + p.length();",
            "float a[2][3] = float[][](float[](1., 2., 3.), float[](4., 5., 6.)); x = a[1][2];",
            "vec2 a[] = {{1, 2}, vec2(3),}; mat2 m = {{1, 0}, {0, 1}}; x = a[1].y + m[0][1];",
            "mat2x3 m = mat2x3(1); p = m * p.xy; p.xy = p * m; mat3 n = m * transpose(m);",
            "const int N = 2 * 3 - 1; const ivec2 S = ivec2(N, 2); float a[S.x * S.y]; a[9] = x;",
            "float a[int(pow(2., 3.)) + max(1, 2)]; a[9] = x;",
            "struct S { float a, b[2]; } s, t; if (s == t) x = s.b[1];",
            "for (int i = 0, j = 2; i < j; i++, j--) { if (i == 1) continue; else break; }",
            "for (;;) break; while (x < 1.) x++; do x--; while (x > 0.); ;",
            "switch (i) { case 1: case 1 + 1: x = 1.; default: float y = x; break; }",
            "if (x > 0.) if (x > 1.) x = 1.; else x = 2.;",
            "bool b = x > 0. ^^ i < 2 && !(p == p) || false; x = b ? 1 : x;",
            "i = ~i << 2u | i >> 1 & 3 ^ i % 2; i <<= 1; i ^= 1;",
            "x = x > 0. ? x = 1., 2. : (x += 1.);",
            "float length = length(p); { float x = x; }",
            "precision highp float; precise highp float y = x; const lowp int k = 1;",
            "ivec4 v = ivec4(mat2(x)); x = float(p); vec2 w = vec2(p); mat3 m = mat3(mat2(p, x));",
            "uint hi, lo; umulExtended(1u, 2u, hi, lo); x = frexp(x, i) + modf(x, p.y);",
            "float new = 1., delete = 2., signed = 3., auto = 4.; new * delete; x = (new) - auto;",
            "x = 1.; // é ∂ 🙂 it's \\\n still a comment\n/* \" */ fl\\\noat y;",
        ],
    ),
    "float g(float); float f(void) { return g(1); } float g(float x) { return x; }"
    " float h() { return f(); }",
    "float g(int i) { return 1.; } float g(vec2 v) { return 2.; } float f() { return g(1); }",
    "float length(float a, float b) { return a; } float f() { return length(1., length(2.)); }",
    "float[2] g(in float[2] a, out float b[2], inout vec2 v) { return a; }"
    " float f() { float a[2]; vec4 v; return g(a, a, v.zx)[0]; }",
    "struct A { vec2 v; }; struct B { A a[2]; int n; }; const B b = {{{{1, 2}}, A(vec2(3))}, 4};"
    " float f() { float c[b.n]; return b.a[1].v.x + c[3]; }",
    "layout(location = 0) out vec4 colour; in vec2 uv; uniform float k = 2., m;"
    " float g = 1.; void f() { g += k; colour = vec4(uv, m, g); }",
    "#extension GL_ARB_gpu_shader5 : enable\r\n#pragma optimize(on)\r\n#\r\n"
    "#define S(a) \\\r\n  (a * a)\r\nfloat f(float x) { return S(S(x)); }\r\n",
    "#define A 2\n#if A > 1 && !defined(B) && (1 << A) == 4\n#define T float\n#elif 1\n#error no\n"
    "#else\n#include <none>\n#endif\n#undef A\n#ifndef A\nT f() { return 1.; }\n#endif",
    "#define JOIN(a, b) a ## b\n#define V vec3\nfloat f() { JOIN(vec, 2) v; return V(1).x + v.x; }",
    "#define FOR(i, n) for (int i = 0; i < n; i++)\n#define NONE()\n"
    "float f() { float s = 0.; FOR(k, 3) { s += float(k); NONE() } return s; }",
]

REFUSED = [
    *(
        (in_function(statements), words)
        for statements, words in [
            ("x = «1.»\nx = 2.;", "A ; is missing"),
            ("«sin(x)»\nx = 2.;", "A ; or an operator is missing"),
            ("x = (1. + 2.«;»", r"Is a \) missing"),
            ("x = p[0«;»", r"Is a \] missing"),
            ("x = min(x\n«x»);", "a comma missing"),
            ("x = x *«*» 2.;", "pow"),
            ("x = «2x»;", "not a number"),
            ("i = «09»;", "not a number"),
            ("i = «4294967296»;", "32 bits"),
            ("x = 1. «−» 2.;", "no meaning"),
            ("x = «lenght»(p);", "Did you mean length"),
            ("x = «lerp»(x, x, x);", "GLSL calls it mix"),
            ("x = «saturate»(x);", r"Write clamp\(x, 0.0, 1.0\)"),
            ("x = «iGlobalTime»;", "now calls it iTime"),
            ("x = 1. «\N{EN DASH}» 2.;", "Type - in its place"),
            ("x = «itime»;", "Did you mean iTime"),
            ("«vce3» q;", "Did you mean vec3"),
            ("x = «p»;", "must be float, but this is vec3"),
            ("i = «x»;", r"int\(\.\.\.\)"),
            ("i «+=» x;", "gives float"),
            ("x = x «%» 2.;", r"mod\(x, y\)"),
            ("p = p «+» p.xy;", "vec3 and vec2"),
            ("if (p «<» p) x = 1.;", "lessThan"),
            ("if («x») x = 1.;", "must be bool"),
            ("x = p.«w»;", "no .w"),
            ("x = p.«xg».x;", "no .xg"),
            ("«p.xx» = vec2(1);", "repeats"),
            ("«(x + 1.)» = 2.;", "cannot be assigned"),
            ("const float c = 1.; «c»++;", "const"),
            ("const float «c»;", "needs a value"),
            ("x = modf(x, «1.»);", "cannot be assigned"),
            ("x = p[«1 + 2»];", "outside vec3"),
            ("x = p[«x»];", "index must be int"),
            ("float a[«i»];", "constant"),
            ("float a[«1 - 1»];", "at least 1"),
            ("float a[3] = «float[](1., 2.)»;", r"float\[3\]"),
            ("p = «vec3(1., 2.)»;", "needs 3 components"),
            ("p = vec3(p, «1.»);", "already full"),
            ("x = «dot»(p, p.xy);", r"cannot take \(vec3, vec2\)"),
            ("x = «i > 0 ? p : x»;", "differ"),
            ("float «x»;", "already declared"),
            ("{ float y; } x = «y»;", "no variable called y"),
            ("float sin = 1.; x = «sin»(x);", "is a variable"),
            ("float «in» = 1.;", "keyword"),
            ("«break»;", "not inside a loop"),
            ("switch (i) { case 1: «continue»; }", "not inside a loop"),
            ("switch (i) { case 1: break; «case 2 - 1:» break; }", "already has"),
            ("switch («x») { default: break; }", "int or uint"),
            ("«return;»", "must return float"),
            ("struct S { float radius; } s; x = s.«raduis»;", "Did you mean radius"),
        ]
    ),
    ("float «f»(float x) { x = 1.; }", "has no return"),
    ("float f() { return «k»; }\nconst float k = 1.;", "before it is declared"),
    ("float g() { return «h»(); } float h() { return 1.; } float f() { return g(); }", "before"),
    ("uniform float k; float f() { return «k» = 1.; }", "uniform"),
    ("float f() { return 1.; }\nfloat «f»() { return 2.; }", "already defined on line 1"),
    (
        "void g(float a, int b) {} void g(int a, float b) {} void f() { «g»(1, 1); }",
        "More than one",
    ),
    ("float g() { return 1.;\nfloat «f»() { return 1.; }", "Is a } missing"),
    ("float f() «{» return 1.;", "never closed"),
    ("float f() { return 1.; }«}»", "closes nothing"),
    ("float f() { return 1.; } «/*» ", "never closed"),
    ('«#include "sdf.glsl"»\nfloat f() { return 1.; }', "Paste the file"),
    ("«#if 1»\nfloat f() { return 1.; }", "no #endif"),
    ("«#endif»\nfloat f() { return 1.; }", "#endif"),
    ("«#ifdef»\n#endif\nfloat f() { return 1.; }", "incomplete"),
    ("«#if 1 / 0»\n#endif\nfloat f() { return 1.; }", "cannot be worked out"),
    ("«#defien A 1»\nfloat f() { return 1.; }", "Did you mean define"),
    ("«#error not ready»\nfloat f() { return 1.; }", "not ready"),
    ("#define S(a, b) a\nfloat f() { return «S(1.)»; }", "2 arguments"),
    ("#define R (1. + r)\nfloat f() { return «R»; }", "no variable called r"),
    ("#define S(a) (a * 2.)\nfloat f() { return S(1. + «r»); }", "no variable called r"),
]
