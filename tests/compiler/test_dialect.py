"""C++ that nvcc takes, and that NVRTC or the outline has to be helped with."""

import numpy as np
import pytest

import kernbind as kb
from kernbind_compiler import Target, build, build_with_instances, with_template_types
from kernbind_compiler.image.ctype import Opaque
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.toolkit import nvrtc
from kernbind_contract import Severity
from tests.compiler.building import SAXPY, error_of, image_of, write
from tests.compiler.test_both_sides import MAIN, results_of

HOST = "#include <opencv2/core.hpp>\n"
TWICE = "template <class T> __device__ T twice(T x) { return 2 * x; }"


@pytest.mark.parametrize(
    "condition",
    [
        "N >= 8",
        "N <= 8",
        "N < 8",
        "N << 1",
        "((N >> 1) > 2)",
        "W<T>::n < N && N < most",
        "W<W<T>>::n >= N",
        "N < W<T>{}.n",
    ],
)
def test_comparison_in_a_template_head_ends_no_declaration(condition):
    source = """template <class T, int N, bool B = ?> struct A;
    template <class T, int N, If<?, int> M = 0> __global__ void b(T* p) {}
    template <class T, int N> struct C<T, N, ?> { int x; };
    template <class T, int N> __device__ If<?, T> d(T x) { return x; }
    template <class T, int N> __device__ typename If<?>::type e(T x) { return x; }
    template <class T, int N, template <class> class U, bool = ?> using F = U<T>;
    template <class T, int N> requires requires(T x) { x + N; } __device__ void g() {}
    int main() {}""".replace("?", condition)
    found = Outlines({"k": ("k", source)}, "").files["k"].declarations
    assert [source[each.start : each.end] for each in found] == source.split("\n    ")
    assert [each.names[0] for each in found] == [*"AbCdeFg", "main"]


def test_lambdas_may_name_their_space():
    source = """#include <c10/macros/Macros.h>
    #define BOTH __host__ __device__
    #define LAMBDA [=] __device__
    __device__ int sum(int n) {
        auto a = [&] __device__ (int i) { return i * n; };
        auto b = [] BOTH (int i) { return i; };
        auto c = LAMBDA { return n; };
        auto d = [n] C10_HOST_DEVICE () mutable { return ++n; };
        auto e = [](int i) __device__ -> int { return -i; };
        return a(2) + b(10) + c() + d() + e(1);
    }"""
    assert results_of(source, "sum(3)") == [6 + 10 + 3 + 4 - 1]


def test_error_after_a_repair_on_its_line_keeps_its_column():
    source = """struct G { static const int n = 1; }; __global__ void k(G* g) { \
    constexpr int n = g->n; [] __device__ {}(); typo; }"""
    errors = build(source, None, Target("sm_80")).diagnostics
    errors = [each for each in errors if each.severity is Severity.ERROR]
    assert [each.location.column for each in errors] == [source.index("typo") + 1]


def test_static_members_are_constant_through_references_and_pointers():
    source = """struct Grid {
        static constexpr float cells = 4; enum { rank = 2 };
        static constexpr __device__ int halo() { return 3; }
    };
    struct Other { int rank; };
    template <int N> __device__ int plus(int x) { return N + x; }
    template <class T> struct Probe {
        Grid grids[2], *next; Other other;
        __device__ T at() const {
            const Grid& g = grids[0];
            constexpr float step = g.rank / g.cells + next->halo();
            char row[this->grids[1].rank];
            return step + sizeof row + plus<g.rank>(other.rank);
        }
    };"""
    assert results_of(source, "Probe<float>{{}, nullptr, {10}}.at()") == [3.5 + 2 + 12]


def test_a_field_after_a_case_label_stays_its_own_objects():
    source = """struct G { static constexpr int n = 1; };
    struct A {
        int n;
        __device__ int f(const G& g, const A& other, int i) {
            switch (i) { case g.n: return other.n; }
            return 0;
        }
    };"""
    assert results_of(source, "A{3}.f(G{}, A{7}, 1)") == [7]


def test_a_host_type_that_a_template_asks_about_is_not_quietly_absent():
    source = """struct F { static constexpr int taps = 1; using Image = cv::Mat; };
    template <class T> __device__ int has(typename T::Image*) { return 1; }
    template <class T> __device__ int has(...) { return 0; }
    __global__ void k(int* x) { *x = F::taps * has<F>(0); }"""
    assert error_of(HOST + source).location.line == 2


FILTER = f"""{HOST}struct Filter : cv::Algorithm {{
    static constexpr int taps = 5;
    enum Edge {{ wrap = 7 }};
    struct Tap {{ float weight; short at; }};
    typedef cv::Ptr<Filter> Pointer;
    static const cv::Size largest;
    cv::Mat weights, spare; int n;
    __host__ __device__ int rows() const {{ return weights.rows; }}
    static __device__ int twice(int x) {{ return 2 * x; }}
}};
template <class T> struct Bank {{ cv::Mat_<T> rows; using Wide = double; }};
template <class F> __device__ int taps_of() {{ return F::taps; }}
"""


def test_kernel_uses_what_is_nested_in_a_struct_with_host_fields():
    uses = "taps_of<Filter>()", "Filter::wrap", "sizeof(Filter::Tap)", "Filter::twice(3)"
    assert results_of(FILTER, *uses, "sizeof(Bank<int>::Wide)") == [5, 7, 8, 6, 8]


def test_struct_nested_in_one_with_host_fields_is_a_typed_parameter():
    image = build(FILTER + "__global__ void k(Filter::Tap tap) {}", None, Target("sm_80")).image
    fields = image.entries[0].parameters[0].type.fields
    assert [(field.name, field.offset) for field in fields] == [("weight", 0), ("at", 4)]


def test_layout_without_the_host_fields_is_never_described():
    image = build(FILTER + "__global__ void k(Bank<int>* unused) {}", None, Target("sm_80")).image
    assert isinstance(image.entries[0].parameters[0].type.target, Opaque)


@pytest.mark.parametrize(
    "kernel",
    [
        "k(Filter f) {}",
        "k(Filter* f) { f->n = 1; }",
        "k(int* p) { *p = sizeof(Bank<int>); }",
        "k(Filter** f) { ++*f; }",
        "k(Filter* unused) {}",
        "k(int* p) { Filter f; f.n = 1; *p = f.n; }",
    ],
)
def test_kernel_may_not_depend_on_the_layout_of_a_struct_with_host_fields(kernel):
    assert error_of(f"{FILTER}__global__ void {kernel}").location.line <= FILTER.count("\n")


@pytest.mark.parametrize(
    ("other", "base", "use"),
    [("constexpr int n = 1;", "", "m = n"), ("struct B { enum { n, m }; };", ": B", "z = 0")],
)
def test_host_member_does_not_give_way_to_another_of_its_name(other, base, use):
    source = f"""{HOST}{other}
    struct S {base} {{ static constexpr int n = cv::wide; static constexpr int {use}; }};
    __global__ void k(int* p) {{ *p = S::{"n" if base else "m"}; }}"""
    assert error_of(source).location.line == 3


@pytest.mark.parametrize("value", ["1", "H99::n"])
def test_long_chain_of_structs_with_host_fields(value):
    links = (f"struct H{i} {{ H{i - 1} m; enum {{ n = {i} }}; }};\n" for i in range(1, 100))
    source = f"{HOST}struct H0 {{ cv::Mat m; }};\n{''.join(links)}"
    assert results_of(source, value) == [int(value.strip("H:n"))]


@pytest.mark.parametrize(
    "source",
    [
        "template <class T> __device__ T f(T x) requires (sizeof(T) == 4) { return x; }",
        "consteval int f(int x) { return x; }",
        "__device__ int f(auto x) { return x; }",
        "struct P { int x; bool operator==(const P&) const = default; };\n"
        "__device__ int f(int x) { return x * (P{1} == P{1}); }",
        "__device__ int f(int x) { return []<class T>(T y) { return y; }(x); }",
        "#if __cplusplus < 202002L\n#error too old\n#endif\n#define f(x) x",
    ],
)
def test_cpp20_needs_no_flag(source):
    assert results_of(source + MAIN, "f(3)") == [3]


def test_three_way_comparison():
    source = """#include <compare>
    struct P { int a; float b; auto operator<=>(const P&) const = default; };
    __device__ int order(int a, float b) {
        const P x{a, b}, y{1, 2};
        return (x < y) + 2 * (x == y) + 4 * (x > y) + 8 * (0 < (a <=> 0));
    }"""
    calls = "order(0, 9)", "order(1, 2)", "order(1, 3)", "order(1, NAN)"
    assert results_of(source, *calls) == [1, 8 + 2, 8 + 4, 8]


def test_cpp20_under_an_older_standard_is_told_the_flag():
    source = "template <class T> concept Small = sizeof(T) <= 4;" + SAXPY
    assert "-std=c++20" in error_of(source, flags=["-std=c++17"]).message


@pytest.mark.parametrize(
    "valid",
    [
        """struct Twice { int operator()(int x) { return 2 * x; } };
        template <class F> __host__ __device__ int apply(F f) { return f(1); }
        __host__ __device__ inline int two() { return apply(Twice()); }""",
        "template <class T> concept Small = sizeof(T) <= 4;",
        FILTER + "__global__ void taps(int* p) { *p = Filter::taps; }",
        "__global__ void a() {} __global__ void b() { a<<<1, 1>>>(); }",
        "#warning comes after the error",
    ],
    ids=range(5),
)
def test_only_the_real_error_is_shown_and_it_comes_first(valid):
    source = f"{valid}\n__global__ void k(int* p) {{ *p = typo; }}{MAIN}"
    first, *rest = build(source, None, Target("sm_80")).diagnostics
    assert first.message == 'identifier "typo" is undefined'
    assert Severity.ERROR not in [each.severity for each in rest]


def test_switch_for_cuda_is_on_only_if_the_source_needs_it():
    source = "#ifdef APP_USE_CUDA\nconst int a = 2, b = 3;\n#else\nconst int a = 1;\n#endif"
    assert results_of(source, "a") == [1]
    assert results_of(source, "a", "b") == [2, 3]
    kernel = "\n__global__ void k(int* p) { *p = b; }"
    assert '"b" is undefined' in error_of(source + kernel, flags=["-UAPP_USE_CUDA"]).message


@pytest.mark.parametrize(("body", "value"), [("a", 1), ("a + b", 5)])
def test_switch_around_the_kernels_turns_no_other_on_needlessly(body, value):
    source = f"""#ifdef LOG_USE_GPU\nconst int a = 2, b = 3;\n#else\nconst int a = 1;\n#endif
    #ifdef WITH_CUDA\n__global__ void k(int* p) {{ *p = {body}; }}\n#endif"""
    out = np.zeros(1, np.int32)
    kb.emulator().compile(source).kernel("k").launch([out], 1, 1)
    assert out[0] == value


def test_switch_stays_off_if_a_macro_writes_a_kernel_outside_it():
    source = """#define KERNEL(value) __global__ void k(int* p) { *p = value; }
    #ifdef USE_GPU\n__global__ void k(int* p) { *p = 2; }\n#else\nKERNEL(1)\n#endif"""
    out = np.zeros(1, np.int32)
    kb.emulator().compile(source).kernel("k").launch([out], 1, 1)
    assert out[0] == 1


@pytest.mark.parametrize(
    ("condition", "call"),
    [("defined USE_GPU", "same(*p)"), ("__cplusplus > 201703L", "[]<class U>(U u) { return u; }")],
)
def test_late_instance_never_reads_the_source_unlike_its_program(condition, call):
    program = kb.emulator().compile(f"""#if {condition}
    #define V 2\ntemplate <class T> __device__ T same(T x) {{ return x; }}
    #else\n#define V 3\n#endif
    __global__ void plain(int* p) {{ *p = V; }}
    template <class T> __global__ void k(T* p) {{ auto unused = {call}; *p = V; }}""")
    assert program.constant("V") == 3
    with pytest.raises(kb.UnsupportedError, match="compiled alike"):
        program.kernel("k<int>")


def test_name_under_an_undefined_macro_is_told_the_macro():
    source = "#if defined(WITH_FP8)\nstruct Q {};\n#endif\n__global__ void k(Q q) {}"
    assert error_of(source).message.endswith("asks for: WITH_FP8.")
    assert "defines `TILE`" in error_of("__global__ void k(int* p) { *p = TILE; }").message


@pytest.mark.parametrize(
    ("source", "macros"),
    [
        ("#ifdef USE_DNN\nKERNEL\n#endif", "USE_DNN"),
        ("#if defined(A) && B > 2 && !defined(C) && __CUDACC__\nKERNEL\n#endif", "A, B"),
        ("#ifndef _FAST\n#else\nKERNEL\n#endif", "_FAST"),
        ("#if !(defined A || B)\n#elif C != 0\nKERNEL\n#endif", "C, A, B"),
        ("#ifndef A\n#define A 0\n#endif\n#if A\nKERNEL\n#endif", "A"),
        ("#define MAKE KERNEL\n#ifdef A\nMAKE\n#endif", "A"),
        ('#ifdef A\n#include "outer.h"\n#endif', "A"),
        ("#ifdef A\ntemplate <int N> KERNEL\n#endif", "A"),
        ("#ifdef A\nnamespace n { template <class T> __global__ void k(T*) {} }\n#endif", "A"),
    ],
)
def test_kernels_under_an_undefined_macro_are_told_the_macro(source, macros):
    kernel = "__global__ void k() {}"
    options = kb.ProgramOptions(headers={"outer.h": '#include "inner.h"', "inner.h": kernel})
    built = build_with_instances(source.replace("KERNEL", kernel), options, Target("sm_80"))
    assert built.diagnostics[-1].message.endswith(f"asks for: {macros}.")


def test_templates_under_a_cuda_switch_have_their_instances_and_types():
    source = """#if GOOGLE_CUDA
    template <class T> __global__ void k(T* p, short n) {}
    void launch(double* p) { k<<<1, 1>>>(p, 1); }
    #endif"""
    image = build_with_instances(source, None, Target("sm_80")).image
    assert [entry.name for entry in image.entries] == ["k<double>"]
    [template] = with_template_types(image, Target("sm_80")).deducible
    assert template.parameters[1].type.size == 2


@pytest.mark.parametrize("condition", ["GOOGLE_CUDA || USE_ROCM", "HAVE_CUDA == 1", "WITH_GPU > 0"])
def test_cuda_switch_may_be_one_of_several_or_compared(condition):
    assert image_of(f"#if {condition}\n{SAXPY}\n#endif").entries


def test_only_the_macros_of_the_shortest_way_to_a_header_are_named():
    source = '#ifdef MPI\n#include "r.h"\n#endif\n#include "r.h"\n__global__ void k(real x) {}'
    error = error_of(source, headers={"r.h": "#if BITS == 64\ntypedef double real;\n#endif"})
    assert error.message.endswith("asks for: BITS.")


def test_thrust_scans_in_place_in_one_thread():
    source = """#include <thrust/scan.h>
    __global__ void k(int* x) {
        thrust::inclusive_scan(thrust::device, x, x + 4, x);
        thrust::exclusive_scan(thrust::seq, x + 4, x + 8, x + 4);
        thrust::exclusive_scan(thrust::seq, x + 8, x + 12, x + 8, 2, thrust::multiplies<int>());
    }"""
    x = np.tile(np.int32([3, 1, 4, 2]), 3)
    kb.emulator().compile(source).kernel("k").launch([x], 1, 1)
    assert x.tolist() == [3, 4, 8, 10, 0, 3, 4, 8, 2, 6, 6, 24]


def test_function_of_another_file_is_named_as_it_is_written():
    error = error_of("__device__ int area(float); __global__ void k(int* p) { *p = area(1); }")
    assert "`area(float)` is declared and not defined" in error.message


@pytest.mark.parametrize(("condition", "size"), [("defined(USE_HIP)", 8), ("1", 16)])
def test_library_type_comes_though_a_branch_renames_it(condition, size):
    source = f"#include <cufft.h>\n#if {condition}\n#define cufftComplex double2\n#endif"
    assert results_of(source, "sizeof(cufftComplex)") == [size]


def test_repairs_leave_numbered_names_alone():
    source = "const double dx = 3, dt = dx / 2; const double du = dt * 2; enum { _10 = 10, _0j };"
    assert results_of(source, "du", "_10", "_0j") == [3, 10, 11]


def test_header_under_an_undefined_macro_is_told_the_macro():
    source = '#ifdef USE_WIDE\n#include "wide.h"\n#endif\n__global__ void k(real x) {}'
    error = error_of(source, headers={"wide.h": "typedef double real;"})
    assert error.message.endswith("asks for: USE_WIDE.")


@pytest.mark.parametrize("inner", [TWICE, '#include "lib.h"'])
def test_cuda_switch_that_only_templates_need_is_on_for_their_instances(inner):
    source = f"""#ifdef LIB_WITH_CUDA\n{inner}\n#endif
    template <class T> __global__ void k(T* p) {{ *p = twice(*p); }}"""
    program = kb.emulator().compile(source, kb.ProgramOptions(headers={"lib.h": TWICE}))
    x = np.array([4], np.int32)
    program.kernel("k<int>").launch([x], 1, 1)
    assert x[0] == 8


def test_spaces_after_a_backslash_are_dropped_except_in_a_raw_string():
    macro = "#define SUM(a, b) \\ \t\r\n  ((a) + (b))\n"
    assert results_of(macro, "SUM(1, 2)", 'sizeof(R"(\\  \n)")') == [3, 5]
    options = kb.ProgramOptions(headers={"sum.h": macro})
    source = '#include "sum.h"\nconstexpr int N = SUM(2, 3); __global__ void k() {}'
    assert kb.emulator().compile(source, options).constant("N") == 5


def test_host_function_goes_with_each_branch_that_ends_it():
    source = """void multiply(cublasHandle_t handle,
    #ifdef __HIP_PLATFORM_AMD__
        rocblas_gemm_algo algorithm);
    #else
        cublasGemmAlgo_t algorithm);
    #endif"""
    assert results_of(source + MAIN, "1") == [1]


def test_each_branch_may_close_the_namespace():
    source = """namespace outer { namespace a::b {
    #if __CUDA_ARCH__ < 800
    }}
    void run() { throw 1; }
    #else
    /// Doubles.
    __global__ void k(int* p) { *p *= 2; }
    }}
    void run() { outer::a::b::k<<<1, 1>>>(0); }
    #endif"""
    [entry] = build(source, None, Target("sm_80")).image.entries
    assert (entry.name, entry.doc) == ("outer::a::b::k", "Doubles.")


def test_host_library_goes_though_a_kernel_uses_one_of_its_names():
    library = "namespace hash { template <class T> struct pair : std::ostream { T first; }; }\n"
    assert results_of(f"__device__ int pair = 2;{library}{MAIN}", "pair") == [2]
    for use in ("void k(hash::pair<int> p) {}", "void k(pair<int> p) {}"):
        source = f"{library}using namespace hash; __global__ {use}{MAIN}"
        assert error_of(source).location.line == 1


def test_gcc_keywords_builtins_and_byte_order():
    source = """#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || BYTE_ORDER == BIG_ENDIAN
    #error The order is wrong.
    #endif
    __device__ int seven() { int x; __asm__ __volatile__("mov.u32 %0, 7;" : "=r"(x)); return x; }
    __device__ int copy(int* p) { __typeof__(*p) x = *p; ++x; return *p; }
    __device__ int three = 3;"""
    expected = {
        "seven()": 7,
        "copy(&three)": 3,
        "__builtin_bswap32(0x01020384)": 0x84030201,
        "__builtin_sqrtf(9)": 3,
        "__builtin_sqrt(2.f)": np.sqrt(2),
        "-__builtin_inff()": -np.inf,
        "__FLT_MAX__": np.finfo(np.float32).max,
    }
    assert results_of(source, *expected) == list(expected.values())


def test_names_that_cub_dropped_come_with_its_own_headers_too():
    expected = {
        "cub::Sum()(2, 3)": 5,
        "cub::FpLimits<float>::Lowest()": np.finfo(np.float32).min,
        "cub::Int2Type<4>::VALUE + cub::LaneId() + cub::Inequality()(1, 2)": 5,
    }
    assert results_of("#include <cub/util_type.cuh>", *expected) == list(expected.values())


def test_restored_callee_that_fails_is_not_restored_again(monkeypatch):
    compiles, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: compiles.append(1) or run(*given))
    source = """inline std::string bad() { return {}; }
    template <class T> __device__ void f(T x) { static_assert(!sizeof(T), "bad"); }
    __global__ void k() { f(1); }"""
    assert "bad" in error_of(source).message
    assert len(compiles) < 10


@pytest.mark.parametrize(
    ("type", "dtype"), [("uint8_t", np.uint8), ("int8_t", np.int8), ("int16_t", np.int16)]
)
def test_torch_adds_narrow_integers_atomically(type, dtype):
    program = kb.emulator().compile(f"""#include <ATen/cuda/Atomic.cuh>
    __global__ void k({type}* p) {{
        atomicAdd(p + threadIdx.x % 3, -7); gpuAtomicAdd(p + 1, 1);
    }}""")
    values = np.arange(4, dtype=dtype)
    program.kernel("k").launch([values], 1, 96)
    assert values.tolist() == np.array([-224, 1 + 96 - 224, 2 - 224, 3]).astype(dtype).tolist()


def test_shuffle_with_no_mask_is_told_its_successor():
    assert "__shfl_xor_sync" in error_of("__global__ void k() { __shfl_xor(1, 1); }").message


def test_c10_complex_agrees_with_numpy():
    z, w = 0.3 - 1.2j, 2 + 0.5j
    names = "exp expm1 log log10 log1p log2 sqrt sin cos tan sinh cosh tanh conj"
    expected = {f"std::{name}(z)": getattr(np, name)(z) for name in names.split()}
    expected |= {
        "::asin(z) + acosh(w)": np.arcsin(z) + np.arccosh(w),
        "Z(z.real_, -w.imag_)": complex(z.real, -w.imag),
        "(2 - z) * w / z + 1.5 / w - z * 3": (2 - z) * w / z + 1.5 / w - z * 3,
        "std::pow(z, w) + pow(z, 2) + std::pow(2.0, w)": z**w + z**2 + 2**w,
        "std::abs(z) + std::arg(z) + std::norm(w)": abs(z) + np.angle(z) + abs(w) ** 2,
        "c10::polar(2.0, 0.5) + 2.0_id": 2 * np.exp(0.5j) + 2j,
        "log1p(z * 1e-20) * 1e20": z,
        "c10::complex<float>(w)": w,
        "Z(c10::complex<float>(c10::complex<at::Half>(2, 0.5f)))": w,
        "Z(std::complex<double>(z))": z,
        "(z == z) + (z != 1.0) + bool(z) + c10::is_complex<Z>::value": 4,
        "(*out = z, gpuAtomicAdd(out, w), *out)": z + w,
    }
    body = "".join(f"*out = {each}; ++out;\n" for each in expected)
    program = kb.emulator().compile(f"""#include <c10/util/complex.h>
    using namespace c10::complex_literals;
    using Z = c10::complex<double>;
    __global__ void k(Z* out, Z z, at::acc_type<Z, true> w) {{ {body} }}""")
    out = np.zeros(len(expected), np.complex128)
    program.kernel("k").launch([out, z, w], 1, 1)
    np.testing.assert_allclose(out, list(expected.values()), rtol=1e-12)


def test_lane_masks_that_cub_dropped_are_supplied():
    source = "#include <cub/cub.cuh>\n#include <stdnoreturn.h>"
    masks = (f"cub::LaneMask{way}()" for way in ("Lt", "Le", "Gt", "Ge"))
    assert results_of(source, *masks) == [0, 1, 2**32 - 2, 2**32 - 1]


def test_thrust_engine_gives_the_sequence_of_the_standard():
    source = """#include <thrust/random.h>
    #include <thrust/pair.h>
    __device__ unsigned nth(int n) {
        thrust::minstd_rand engine;
        engine.discard(n - 1);
        return engine();
    }
    __device__ float drawn(thrust::default_random_engine engine) {
        thrust::random::normal_distribution<float> normal(5, 0);
        return thrust::uniform_int_distribution<int>(3, 3)(engine) + normal(engine);
    }"""
    assert results_of(source, "nth(10000)", "drawn(thrust::minstd_rand(1))") == [
        pow(48271, 10000, 2**31 - 1),
        8,
    ]


def test_thrust_iterators_serve_a_kernel():
    source = """#include <thrust/device_vector.h>
    #include <thrust/iterator/counting_iterator.h>
    #include <thrust/iterator/iterator_facade.h>
    #include <thrust/iterator/transform_iterator.h>
    struct Square { __device__ int operator()(int x) const { return x * x; } };
    __device__ int sum() {
        auto squares = thrust::make_transform_iterator(thrust::counting_iterator<int>(1), Square());
        return thrust::reduce(thrust::seq, squares, squares + 4);
    }"""
    assert results_of(source, "sum()") == [1 + 4 + 9 + 16]


def test_extension_that_needs_the_flags_of_pytorch_computes_as_it_would():
    source = """#include <torch/extension.h>
    __device__ __half operator+(__half a, __half b) { return __hsub(a, b); }
    __device__ float own(at::Half a, at::BFloat16 b) {
        __half h;
        h = a;
        atomicAdd(&total, a);
        return __half2float(h + __float2half(b * 2));
    }""".replace("__device__", "__device__ at::Half total;\n__device__", 1)
    largest = "std::numeric_limits<at::Half>::max()"
    assert results_of(source, "own(7.5f, 1.25f)", "total", largest) == [5, 7.5, 65504]


def test_class_may_inherit_the_name_of_a_host_method():
    source = """struct Base { void run() {} int n = 3; };
    struct Derived : Base { using Base::run; void run(int) {} };
    __const__ float scale = 2;"""
    assert results_of(source + MAIN, "Derived().n * scale") == [6]


def test_announcement_that_disagrees_with_a_template_is_dropped():
    source = """struct Three {};
    namespace lib { template <class T> struct size; }
    namespace lib {
        template <class... T> struct size;
        template <> struct size<Three> { static const int value = 3; };
    }"""
    assert results_of(source + MAIN, "lib::size<Three>::value") == [3]


def test_driver_types_come_with_the_headers_that_include_them():
    source = "#include <cudaTypedefs.h>"
    assert results_of(source, "sizeof(CUtensorMap)", "sizeof(CUdeviceptr)") == [128, 8]


def test_copy_of_cub_for_an_older_cuda_is_not_in_the_way():
    source = """#if CUDART_VERSION >= 11050
    #include <cub/cub.cuh>
    #else
    #define CUB_NS_PREFIX
    #endif"""
    assert results_of(source, "cub::Log2<8>::VALUE", "LDBL_MANT_DIG") == [3, 53]


def test_helpers_of_pytorchs_own_kernels_come_from_its_headers(tmp_path, monkeypatch):
    header = """#include <ATen/core/TensorBase.h>
    namespace at::native {
    inline void check(const TensorBase& input) { input.defined(); }
    template <class T> __device__ T clip_coordinates(T x, int n) { return min(x, T(n - 1)); }
    }"""
    write(
        tmp_path,
        {"torch/__init__.py": "", "torch/include/ATen/native/cuda/GridSampler.cuh": header},
    )
    monkeypatch.syspath_prepend(tmp_path)
    source = "#include <ATen/native/cuda/GridSampler.cuh>\nusing at::native::clip_coordinates;"
    assert results_of(source, "clip_coordinates(9.f, 4)") == [3]


def test_host_template_may_be_instantiated_under_a_kernels_name():
    source = """#include <langinfo.h>
    #ifndef __x86_64__
    #error untested
    #endif
    template <class T> void fill(T*& p) {}
    template void fill<float>(float*&);
    template <class T> __global__ void fill(T* p, int n) {}
    template __global__ void fill<float>(float*, int);"""
    [entry] = build(source + MAIN, None, Target("sm_80")).image.entries
    assert [each.name for each in entry.parameters] == ["p", "n"]


def test_functions_of_a_host_type_go_with_it():
    uses = (
        f"__host__ __device__ void f{n}(Slice<int> a) {{ if (a.n) return; }}" for n in range(40)
    )
    source = "#include <memory>\ntemplate <class T> struct Slice { std::weak_ptr<T> p; int n; };\n"
    assert build(source + "\n".join(uses) + SAXPY + MAIN, None, Target("sm_80")).image


def test_class_that_a_macro_defines_loses_only_its_host_functions():
    source = """#include <iostream>
    #define PRINTED(T) inline std::ostream& operator<<(std::ostream& to, T a) { return to << a.n; }
    #define DEFINE(T, value) struct T { \\
        int n = value; \\
        static std::string name() { return #T; } \\
        __host__ __device__ int twice() const { return 2 * n; } \\
    }; PRINTED(T)
    DEFINE(Two, 2)
    DEFINE(Five, 5)"""
    assert results_of(source + MAIN, "Two().twice()", "Five().twice()") == [4, 10]


@pytest.mark.parametrize("head", ["inline SPACE", "__device__"])
def test_overload_that_a_macro_adds_is_not_lost_with_its_host_code(head):
    source = f"""#include <iostream>
    __device__ int f(double) {{ return 1; }}
    #define DEFINE(SPACE) {head} int f(int x) {{ return std::abs(x) + 10; }} \\
        void show(int x) {{ std::cout << x; }}
    DEFINE(__device__)"""
    assert results_of(source + MAIN, "f(2)") == [12]


def test_macro_with_an_overload_is_not_set_aside_whole():
    source = """#include <iostream>
    __device__ int f(double) { return 1; }
    #define DEFINE __device__ int f(int x) { return 2; } struct Log { std::ostream& to; };
    DEFINE
    __global__ void k(int* p) { *p = f(1); }"""
    assert error_of(source + MAIN).location.line == 4


def test_variable_that_is_only_declared_is_told_how_to_link():
    source = "extern __constant__ int t[2]; __global__ void k(int* p) { *p = t[1]; }"
    [warning] = build(source, None, Target("sm_80")).diagnostics
    assert "starts as zeros. If another .cu file defines it" in warning.message


def test_branches_may_each_end_a_head_and_start_its_body():
    source = """__device__ int lanes(
    #ifdef OTHER
        int width = 64) {
    #else
        int width = 32) {
    #endif
        return width;
    }
    #ifdef _MSC_VER
    __pragma(pack(pop))
    #else
    typedef struct { short n; } Word;
    #endif
    __host__ void show() { absent(); }"""
    assert results_of(source, "lanes()", "sizeof(Word)") == [32, 2]


def test_template_may_take_a_scalar_type_of_pytorch():
    source = """#include <torch/extension.h>
    template <torch::ScalarType type> __global__ void fill(int* p) { *p = type == at::kHalf; }
    void run() {
        fill<torch::kFloat16><<<1, 1>>>(0); fill<at::ScalarType::BFloat16><<<1, 1>>>(0); }"""
    assert len(build_with_instances(source, None, Target("sm_80")).image.entries) == 2
    assert results_of(source, "int(torch::kFloat16)", "int(c10::kBFloat16)") == [5, 15]


def test_host_operators_may_be_imported():
    source = """#include <string>
    namespace lib { inline int operator"" _n(const char* text, size_t) { return *text; } }
    using lib::operator"" _n;
    using std::operator==;
    using std::operator<;
    struct Base { __device__ int operator()(int n) const { return n; } };
    struct Derived : Base { using Base::operator(); __device__ int operator()() { return 1; } };
    void show() { absent(); }"""
    assert results_of(source + MAIN, "Derived()(3)") == [3]


def test_macros_of_boost_are_read_where_they_are_found(tmp_path):
    write(tmp_path, {"boost/preprocessor/cat.hpp": "#define BOOST_PP_CAT(a, b) a##b"})
    source = "#include <boost/preprocessor/cat.hpp>\n__global__ void BOOST_PP_CAT(k, 2)() {}"
    assert image_of(source, include_dirs=[tmp_path]).entries[0].name == "k2"


def test_device_pointer_of_thrust_reads_and_writes():
    source = """#include <thrust/device_ptr.h>
    #include <thrust/iterator/counting_iterator.h>
    __device__ int sum() {
        int x[3] = {1, 2, 3};
        thrust::device_ptr<int> p = thrust::device_pointer_cast(x);
        p[1] = thrust::counting_iterator<int>(20)[0];
        return *p + *thrust::raw_pointer_cast(p + 1) + thrust::raw_pointer_cast(x)[2];
    }"""
    assert results_of(source, "sum()") == [24]
