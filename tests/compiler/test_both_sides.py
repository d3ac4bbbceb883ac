"""What kernels share with host code: macros from flags, layouts, sizes and library types."""

import shutil
import subprocess

import numpy as np
import pytest

import kernbind as kb
from kernbind_compiler import Target, build
from kernbind_compiler.adapt.standard.containers import _CONTAINERS
from kernbind_contract import ProgramOptions, Severity
from tests.compiler.building import SAXPY, error_of, names_of, types_of

MAIN = "\nint main() {}\n"
KERNEL = 'KERNEL=extern "C" __global__ void'


def results_of(source, *expressions):
    """The values that a kernel gives these expressions."""
    body = "".join(f"*out++ = {each};\n" for each in expressions)
    out = np.zeros(len(expressions))
    program = kb.emulator().compile(f"{source}\n__global__ void k(double* out) {{ {body} }}")
    program.kernel("k").launch([out], 1, 1)
    return out.tolist()


@pytest.mark.parametrize(
    "flags",
    [
        [f"-D{KERNEL}"],
        ["-D", KERNEL],
        [f"--define-macro={KERNEL}"],
        ["-DKERNEL=void", "--undefine-macro", "KERNEL", f"--define-macro {KERNEL}"],
    ],
)
def test_macro_from_a_flag_can_make_a_kernel(flags):
    result = build(
        "KERNEL k(int* p) { *p = 1; }" + MAIN, ProgramOptions(flags=flags), Target("sm_80")
    )
    assert names_of(result.image) == ["k"]


def test_flag_undefines_a_macro():
    source = f"#if !defined(A) && !defined(_B) && _C == 1{SAXPY}#endif"
    options = ProgramOptions(defines={"A": 1}, flags=["-UA", "-D_B", "-U_B", "-U_C", "-D_C"])
    assert names_of(build(source, options, Target("sm_80")).image) == ["saxpy"]


def test_class_keeps_the_table_pointer_of_its_host_methods():
    source = """#include <iostream>
    struct Shape { virtual ~Shape() {} virtual void print() const = 0; int id; };
    struct Disc : Shape { void print() const override { std::cout << r; } float r; };
    struct Log { virtual void flush() {} std::ostream& to; };"""
    assert results_of(source, "sizeof(Shape)", "sizeof(Disc)", "offsetof(Disc, r)") == [16, 16, 12]


@pytest.mark.parametrize(("opened", "std"), [("", "std::"), ("using namespace std;", "")])
def test_fields_after_host_containers_lie_where_gcc_puts_them(opened, std):
    source = f"""#include <vector>
    {opened}
    struct Mesh {{ char c; {std}string s = "a"; {std}vector<int> v; {std}vector<bool> b; int n; }};
    __global__ void k(Mesh* mesh) {{ mesh->n = 1; }}"""
    mesh = build(source, None, Target("sm_80")).image.entries[0].parameters[0].type.target
    assert [field.offset for field in mesh.fields] == [0, 8, 8 + 32, 40 + 24, 64 + 40]


def test_kernel_may_measure_a_host_array():
    source = """#define COUNT(a) (sizeof(a) / sizeof((a)[0]))
    float taps[] = {1, 2, 3};
    static short table[5];
    const int n = sizeof table / sizeof(table[0]);"""
    assert results_of(source + MAIN, "COUNT(taps)", "n") == [3, 5]


def test_host_array_that_a_kernel_measures_is_no_symbol():
    source = "namespace n { int a[2]; } __global__ void k(int* p) { *p = sizeof(n::a); }"
    assert build(source + MAIN, None, Target("sm_80")).image.symbols == ()


def test_kernel_may_not_read_a_host_array_that_it_measures():
    source = "int a[2]; __global__ void k(int* p) { *p = sizeof(a) + a[0]; }"
    assert "is host code" in error_of(source + MAIN).message


def test_kernels_that_launch_others_are_left_out_with_a_warning():
    source = """__global__ void child(int* p) { *p = 1; }
    __device__ void spawn(int* p) { child<<<1, 1>>>(p); }
    __global__ void direct(int* p) { child<<<1, 1>>>(p); }
    __global__ void indirect(int* p) { spawn(p); }"""
    result = build(source, None, Target("sm_80"))
    assert names_of(result.image) == ["child"]
    assert [(each.severity, each.location.line) for each in result.diagnostics] == [
        (Severity.WARNING, 3),
        (Severity.WARNING, 4),
    ]


def test_source_whose_only_kernel_launches_itself_is_refused():
    error = error_of("__global__ void k(int n) { if (n) k<<<1, 1>>>(n - 1); }")
    assert (error.location.line, error.message.endswith("Do it from the host.")) == (1, True)


def test_kernel_that_steers_a_graph_is_left_out():
    source = f"{SAXPY} __global__ void steer(int h) {{ cudaGraphSetConditional(h, 1); }}"
    assert names_of(build(source, None, Target("sm_80")).image) == ["saxpy"]


def test_constructor_that_launches_is_refused_and_not_skipped():
    source = """__global__ void child() {}
    struct Spawn { __device__ Spawn() { child<<<1, 1>>>(); } };
    __global__ void k() { Spawn spawn; }"""
    assert error_of(source).location.line == 2


def test_mixed_arguments_compute_in_double():
    calls = "fma(2.f, 0.1, 1)", "ldexp(3, 2)", "std::scalbn(1u, 3L)", "sizeof(fma(1.f, 1.f, 1.f))"
    assert results_of("", *calls) == [1.2, 12, 8, 4]


def test_cublas_option_is_an_enum():
    source = "#include <cublas_v2.h>\n__global__ void k(cublasOperation_t op) {}"
    assert dict(types_of(source)["op"].members)["CUBLAS_OP_T"] == 1


def test_nvstd_function_builds():
    types_of("""#include <nvfunctional>
    __global__ void k(int* p) { nvstd::function<int(int)> f = [=](int x) { return x + *p; };
    *p = f(1); }""")


def test_absent_helper_math_gives_vector_arithmetic():
    source = """#include "../common/helper_math.h"
    #define A make_float3(1, 2, 2)
    #define B make_float3(make_int3(make_int2(4), -1))"""
    a, b = np.array([1.0, 2, 2]), np.array([4.0, 4, -1])
    expected = {
        "length(A)": np.linalg.norm(a),
        "dot(A / B, 2 - B)": (a / b) @ (2 - b),
        "cross(A, B).y": np.cross(a, b)[1],
        "normalize(-A).z": -2 / 3,
        "lerp(A, B, 0.25f).x": 1.75,
        "clamp(B, 0.f, 3.f).x": 3,
        "make_float4(fminf(A, B)).w": 0,
        "smoothstep(0.f, 4.f, 1.f)": 3 / 4**2 - 2 / 4**3,
    }
    assert results_of(source, *expected) == pytest.approx(list(expected.values()))


@pytest.mark.parametrize(
    "member",
    ["Built(){}", "~Built() { puts(0); }", "explicit Built(std::string s) : i{1} {}", "Built();"],
)
def test_derived_class_uses_the_padding_of_a_base_with_a_host_constructor(member):
    source = (
        f"struct Built {{ {member} double d; int i; }};"
        """
    struct Plain { void print() {} double d; int i; };
    struct A : Built { int j; };
    struct B : Plain { int j; };
    __global__ void k(A a, B b) {}"""
    )
    a, b = (each.type for each in build(source, None, Target("sm_80")).image.entries[0].parameters)
    assert [(field.name, field.offset) for field in a.fields] == [("d", 0), ("i", 8), ("j", 12)]
    assert (a.size, b.size) == (16, 24)


def test_struct_may_hold_the_handles_of_libraries():
    source = """#include <cublas_v2.h>
    #include <channel_descriptor.h>
    struct Context { cublasHandle_t blas; cufftHandle plan; int n; };
    __global__ void k(Context c) {}"""
    assert [field.offset for field in types_of(source)["c"].fields] == [0, 8, 12]


def test_thrust_sorts_and_reduces_in_one_thread():
    program = kb.emulator().compile("""#include <thrust/sort.h>
    __global__ void k(int* p, int n) {
        thrust::sort(thrust::seq, p, p + n);
        p[n] = thrust::reduce(thrust::device, p, p + n);
    }""")
    for n in (0, 1, 2, 37):
        values = np.random.default_rng(n).integers(20, size=n + 1, dtype=np.int32)
        expected = [*np.sort(values[:n]), values[:n].sum()]
        program.kernel("k").launch([values, n], 1, 1)
        assert values.tolist() == expected


def test_torch_helpers_give_way_to_those_of_an_extension():
    source = """#include <torch/extension.h>
    template <class T> __device__ T WARP_SHFL_XOR(T x, int lane, int width = 32) { return 5; }
    __device__ at::Half atomicAdd(at::Half*, at::Half) { return 7; }
    namespace at { __device__ Half one() { return Half(0x3c00, Half::from_bits()); } }
    using namespace at::cuda::detail;
    __device__ int offset(int i) {
        TensorInfo<float, int> transposed{nullptr, {2, 3}, {1, 2}, 2};
        return IndexToOffset<float, int, -1>::get(i, transposed);
    }"""
    calls = "WARP_SHFL_XOR(1, 1)", "atomicAdd((at::Half*)0, at::one())", "at::one()", "offset(4)"
    assert results_of(source, *calls) == [5, 7, 1, np.arange(6).reshape(3, 2).T.flat[4]]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs GCC")
def test_each_of_the_hosts_classes_has_the_size_that_gcc_gives_it(tmp_path):
    types = [
        f"{name}<{', '.join('int' for _ in parameters.split(','))}>" if parameters else name
        for name, (parameters, _) in _CONTAINERS.items()
        if name.startswith("std::") and name != "std::function"
    ]
    fields = "".join(f"{type} f{at};\n" for at, type in enumerate(types))
    sizes = results_of(
        f"struct S {{\n{fields}}};{MAIN}", *(f"sizeof(S::f{n})" for n in range(len(types)))
    )
    checks = (f"static_assert(sizeof({t}) == {n:.0f});" for t, n in zip(types, sizes, strict=True))
    (tmp_path / "sizes.cpp").write_text("\n".join(["#include <bits/stdc++.h>", *checks]))
    subprocess.run(["g++", "-std=c++17", "-fsyntax-only", tmp_path / "sizes.cpp"], check=True)


def test_struct_may_hold_a_tensor_or_point_to_any_class_of_the_host():
    source = """#include <torch/extension.h>
    #include <thrust/device_vector.h>
    struct Job {
        torch::Tensor input;
        thrust::device_vector<int> work;
        const std::regex* pattern;
        std::valarray<float>* weights;
        cusparseMatDescr_t matrix;
        int n;
    };
    __global__ void k(Job job) {}"""
    job = build(source, None, Target("sm_80")).image.entries[0].parameters[0].type
    assert [field.offset for field in job.fields] == [0, 8, 8 + 32, 48, 56, 64]
