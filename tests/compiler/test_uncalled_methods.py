"""A method that does not compile fails a build only if a kernel calls it."""

import pytest

from kernbind_compiler import Target, build
from kernbind_contract import Severity
from tests.compiler.building import error_of
from tests.compiler.test_both_sides import MAIN, results_of

SHAPE = """struct Shape {
    int side;
    __device__ Shape(int n) : side(n) {}
    __device__ Shape(const char*) : side{absent} {
        #pragma unroll
        for (int i = 0; i < 2; ++i) side += i;
    }
    __device__ int area() const { return side * side; }
    __device__ int area(float) const { return absent; }
    __device__ int operator+(int) const;
    template <class T> __device__ int as() const { return 1; }
};
__device__ int Shape::operator+(int) const { return absent; }
template <> __device__ int Shape::as<char>() const { return absent; }
"""


def test_kernel_uses_the_rest_of_a_class_and_of_an_overload():
    expressions = "Shape(3).area()", "Shape(3).as<int>()", "sizeof(Shape)"
    assert results_of(SHAPE + MAIN, *expressions) == [9, 1, 4]


@pytest.mark.parametrize("arch", ["sm_80", "compute_80"])
@pytest.mark.parametrize(
    "call",
    [
        'Shape("a").side',
        "Shape(1).area(1.f)",
        "Shape(1) + 1",
        "Shape(1).as<char>()",
    ],
)
def test_call_of_such_a_method_gets_its_error(call, arch):
    source = f"{SHAPE}__global__ void k(int* p) {{ *p = {call}; }}{MAIN}"
    assert error_of(source, arch=arch).message.startswith('identifier "absent" is undefined')


def test_error_in_a_kernel_is_shown_without_those_of_uncalled_methods():
    source = f"{SHAPE}__global__ void k(int* p) {{ *p = Shape(wrong).side; }}{MAIN}"
    said = build(source, None, Target("sm_80")).diagnostics
    assert [each.location.line for each in said if each.severity is Severity.ERROR] == [15]


TEXTURE = """int format(int bits) { return bits; }
struct Texture { char flag; int kind = format(32); short size = 3; };
"""


def test_field_whose_default_is_for_the_host_keeps_its_place():
    source = f"{TEXTURE}__global__ void k(Texture t, int* p) {{ *p = t.kind + t.size; }}{MAIN}"
    fields = build(source, None, Target("sm_80")).image.entries[0].parameters[0].type.fields
    assert [each.offset for each in fields] == [0, 4, 8]


@pytest.mark.parametrize("arch", ["sm_80", "compute_80"])
def test_kernel_that_needs_such_a_default_gets_its_error(arch):
    source = f"{TEXTURE}__global__ void k(int* p) {{ Texture t; *p = t.kind; }}{MAIN}"
    assert "`format`, at program.cu:1, is host code" in error_of(source, arch=arch).message


def test_function_of_another_file_is_reported_and_not_what_was_repaired():
    source = f"{TEXTURE}__device__ int far(); __global__ void k(Texture* t) {{ t->kind = far(); }}"
    assert "`far()` is declared and not defined" in error_of(source + MAIN).message


def test_linked_file_that_calls_such_a_method_gets_its_error():
    source = f"{SHAPE}__global__ void k(int* p) {{ *p = Shape(1).area(1.f); }}{MAIN}"
    error = error_of(source, headers={"b.cu": "__global__ void other() {}"}, link=["b.cu"])
    assert error.message.startswith('identifier "absent" is undefined')
