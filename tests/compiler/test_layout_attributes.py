"""`packed` and `aligned` count wherever GCC allows them. The sizes follow from its rules."""

import numpy as np
import pytest

import kernbind as kb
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
        # These are of something else.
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


def test_conditions_and_fast_integers_are_those_of_64_bit_linux():
    source = """#include <stdint.h>
    #if __WORDSIZE == 64 && defined(_LP64) && __amd64__ && __SIZEOF_INT128__ == 16
    const int is_wide = 1;
    #endif"""
    sizes = (f"sizeof({name})" for name in ("int_fast8_t", "int_fast16_t", "std::uint_fast32_t"))
    assert results_of(source, "is_wide", *sizes) == [1, 1, 8, 8]
