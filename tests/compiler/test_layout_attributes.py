"""`packed` and `aligned` count wherever GCC allows them. The sizes follow from its rules."""

import numpy as np
import pytest

import kernbind as kb
from tests.compiler.building import error_of
from tests.compiler.test_both_sides import results_of

PACKED, FIELDS = "__attribute__((packed))", "{ char a; int b; }"


@pytest.mark.parametrize(
    ("source", "size", "alignment"),
    [
        (f"struct S {FIELDS} {PACKED};", 5, 1),
        (f"typedef struct {FIELDS} /* tight */\n{PACKED} S;", 5, 1),
        (f"struct S {FIELDS} {PACKED} __attribute__((aligned(2)));", 6, 2),
        (f"struct [[gnu::packed]] S {FIELDS};", 5, 1),
        (f"struct [[gnu::aligned(16)]] S {FIELDS};", 16, 16),
        (f"typedef union {FIELDS} __align__(16) S;", 16, 16),
        (f"enum S {{ one }} {PACKED};", 1, 1),
        (f"#define TIGHT {PACKED}\nstruct S {FIELDS} TIGHT;", 5, 1),
        (f"#define TIGHT(x) x {PACKED}\nTIGHT(struct S {FIELDS});", 5, 1),
        (f"#define ON(n) __align__(n)\n#define MAKE(n) struct S {FIELDS} ON(n);\nMAKE(32)", 32, 32),
        (f"template <class T> struct B {{ char a; T b; }} {PACKED}; using S = B<long>;", 9, 1),
        (f"struct B {{}}; struct S final : B {FIELDS} {PACKED};", 5, 1),
        (f"struct S {{ char c; struct {FIELDS} {PACKED} inner; short d; }};", 8, 2),
        (f"struct [[gnu::packed, __gnu__::aligned(2)]] S {FIELDS};", 6, 2),
        (f"struct S {FIELDS}\n#ifdef _MSC_VER\n;\n#else /* GCC */\n{PACKED};\n#endif", 5, 1),
        (f"struct S {FIELDS}\n#if 0\n__align__(32)\n#elif 1\n__align__(16)\n#endif\n;", 16, 16),
        (f"struct S {{ char a; int b;\n#ifdef A\n}};\n#else\n}} {PACKED};\n#endif", 5, 1),
        (f"#define P(x) x {PACKED} __align__(2)\nP(typedef struct {FIELDS}) S;", 6, 2),
        (f"template <int N> struct B {{ char c[N]; }}; struct S : B<(3)> {FIELDS} {PACKED};", 8, 1),
        # These are in a branch that is not taken, or are of something else.
        (f"struct S {{ char a; int b;\n#ifdef A\n}} {PACKED};\n#else\n}};\n#endif", 8, 4),
        (
            f"#if A\n#define P(x) x {PACKED}\n#else\n#define P(x) x\n#endif\nP(struct S {FIELDS});",
            8,
            4,
        ),
        (f"#define P(x) {PACKED} x\nP(struct S {FIELDS});", 8, 4),
        (f"struct S {FIELDS}\n#if 1\n;\n#endif\n__align__(64) __device__ int n;", 8, 4),
        (
            f"struct S {FIELDS}; __device__ struct S f() {{ return {{}}; }} __align__(64) int n;",
            8,
            4,
        ),
        (f"__device__ struct S {FIELDS} one __align__(64);", 8, 4),
    ],
)
def test_struct_has_the_layout_that_gcc_gives_it(source, size, alignment):
    assert results_of(source, "sizeof(S)", "alignof(S)") == [size, alignment]


def test_kernel_reads_packed_records_from_bytes():
    source = f"""struct Record {FIELDS} {PACKED};
    __global__ void k(const char* bytes, int* out) {{
        out[threadIdx.x] = ((const Record*)bytes)[threadIdx.x].b; }}"""
    records, out = np.array([(1, 1000), (2, -7), (3, 9)], "i1, i4"), np.zeros(3, np.int32)
    kb.emulator().compile(source).kernel("k").launch([records.view(np.int8), out], 1, 3)
    assert out.tolist() == [1000, -7, 9]


def test_attribute_that_names_a_member_is_refused():
    source = "const int N = 8; struct S { static const int N = 32; char b; } __align__(N);"
    assert "cannot_name_a_member" in error_of(source + "__global__ void k(S s) {}").message


def test_attribute_under_a_condition_moves_no_line():
    source = f"struct S {FIELDS}\n#if 1\n{PACKED}\n#endif\n;\n__global__ void k() {{ absent; }}"
    assert error_of(source).location.line == 6


@pytest.mark.parametrize(("end", "brace"), [(f"{PACKED};", "}"), (f"}} {PACKED};", "")])
def test_attribute_in_a_macro_that_ends_the_struct_is_refused(end, brace):
    source = f"#define END {end}\nstruct S {{ char a; int b; {brace} END\n"
    assert "before_the_name" in error_of(source + "__global__ void k(S s) {}").message


def test_empty_member_may_take_no_room():
    source = "struct E {}; struct S { [[no_unique_address]] E e; int a; };"
    assert results_of(source, "sizeof(S)") == [4]
