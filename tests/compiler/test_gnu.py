"""The expressions of GNU C++, which nvcc takes and NVRTC does not."""

import pytest

from kernbind_compiler import Target, build
from tests.compiler.building import error_of
from tests.compiler.test_both_sides import results_of


def test_compound_literals_give_their_values():
    source = """struct P { int a, b; __device__ int operator+(P){ return 7; } };
    struct Q { int a; __device__ operator int*(void){ return &a; } };
    #define PAIR(T, x) (T){x, x + 1}
    template <class T> struct Box { T value; };
    __device__ P swapped(P p) { return(P){p.b, p.a}; }"""
    assert results_of(
        source,
        "((float2){1.5f, 2}).y",
        "swapped((struct P){3, 4}).a",
        "((const P){.a = 5, .b = 6}).b",
        "PAIR(int2, 8).y",
        "((Box<Box<int>>){{10}}).value.value",
        "((const unsigned char[]){11, 12})[1]",
        "(P){} + (P){}",
        "*Q{13}",
    ) == [2, 4, 6, 9, 10, 12, 7, 13]


def test_array_literals_outlive_their_statements():
    source = """__device__ __noinline__ int pick(int n) {
        int *a, *b;
        if (n) a = (int[2]){n, 10 * n}; else a = (int[2]){0, 0};
        b = (int[2]){100 * n, 1000 * n};
        { volatile int other[2] = {7, 7}; n += other[n] - 7; }
        return a[n] + b[n];
    }"""
    assert results_of(source, "pick(threadIdx.x + 1)") == [1010]


def test_statement_expression_gives_its_last_value():
    source = """#define MAX(a, b) ({ typeof(a) x = (a); __typeof__(b) y = (b); x > y ? x : y; })
    #define BUMP(x) ({ if (x) { x += 1; } })
    __device__ int once(int n) { return MAX(n++, 2) * 100 + n; }
    __device__ int sum(int n) {
        BUMP(n);
        return ({ int s = 0; for (int i = 0; ; ++i) { if (i > n) break; s += i; } int2{s, 0}.x; });
    }"""
    assert results_of(source, "once(5)", "sum(3)", "(int)({ 2.5; }) + (3 > ({ 1; }))") == [
        506,
        10,
        3,
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "*p = 1 + ({ if (*p) return; 2; })",
        "*p = ({ LEAVE; 2; })",
        "CHECK(*p, return)",
        "*p = ({ int s = 1; STEP(s); })",
        "ONCE(p[0] = 1; p[1] = 2)",
        "for (;;) *p = ({ if (*p) break; 2; })",
    ],
)
def test_statement_expression_that_a_lambda_would_change_is_refused(statement):
    source = f"""#define LEAVE return
    #define CHECK(holds, otherwise) ({{ if (!(holds)) {{ otherwise; }} }})
    #define STEP(s) s *= 2; s += 10
    #define ONCE(body) ({{ body; }})
    __global__ void k(int* p) {{ {statement}; }}"""
    assert error_of(source).location.line == 5


def test_error_after_a_rewritten_expression_keeps_its_line():
    source = "__global__ void k(int2* p) {\n*p = (int2){\n1, 2};\n*p = absent; }"
    [error] = build(source, None, Target("sm_80")).diagnostics
    assert (error.location.line, error.location.column) == (4, 6)


def test_gcc_names_of_types_and_limits():
    expressions = "sizeof(__UINT16_TYPE__)", "__alignof__(float4)", "__CHAR_BIT__"
    assert results_of("", *expressions, 'isnan(__builtin_nanf(""))') == [2, 16, 8, 1]


def test_conditions_are_those_of_64_bit_linux():
    source = """#if __WORDSIZE == 64 && defined(_LP64) && __amd64__ && __SIZEOF_INT128__ == 16
    const int is_wide = 1;
    #endif"""
    assert results_of(source, "is_wide") == [1]
