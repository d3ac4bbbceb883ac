import random
from pathlib import Path

import numpy as np
import pytest

import kernbind as kb
from kernbind_compiler import Target, build, working_instances
from kernbind_compiler.adapt.host.code import HostCode
from kernbind_compiler.outline.files import Outlines
from kernbind_compiler.toolkit import nvrtc
from kernbind_contract import ProgramOptions, Severity, SourceLocation
from tests.compiler.building import SAXPY, error_of, image_of, names_of, write
from tests.compiler.test_both_sides import results_of

MAIN = "\n#include <vector>\nint main() { std::vector<int> v; }\n"


def test_setting_aside_is_reported_and_changes_no_code():
    result = build(SAXPY + MAIN, None, Target("sm_80"))
    (note,) = result.diagnostics
    assert (note.severity, note.message) == (Severity.INFO, "host code was set aside: main")
    assert note.location.line == SAXPY.count("\n") + 3
    assert result.image.ptx == image_of(SAXPY).ptx


def test_error_after_host_code_keeps_its_line_and_column(tmp_path):
    line = 'const char* é() { return "é"; } __device__ int f() { return missing; }'.replace(
        "é(", "e("
    )
    header = f'void g() {{\n puts(R"(\n}})");\n}}\n{line}\n'
    error = error_of(write(tmp_path, {"k.cu": f'#include "a.h"{MAIN}', "a.h": header}))
    assert error.location == SourceLocation(str(tmp_path / "a.h"), 5, line.index("missing") + 1)


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("struct P { flaot x; };\n__global__ void k(P p) {}", "flaot"),
        ("struct P { std::vector<int> v; }; __global__ void k(P* p) { p->v.size(); }", "vector"),
        ("constexpr int f() { return nil; }\n__global__ void k(int* p) { *p = f(); }", "nil"),
        ("__host__ __device__ int unused() { return nil; }", "nil"),
        ('static_assert(sizeof(int) == 2, "too wide");', "too wide"),
        ("__globl__ void k(int* p) { p[threadIdx.x] = 0; }", "__globl__"),
        ("#include <mystery.h>", "mystery.h"),
        ("int twice(int x) { return 2 * x; } __global__ void k() { twice(1); }", "is host code"),
        ("int count; __global__ void k() { ++count; }", "is host code"),
        ("struct S { int f() { return 1; } }; __global__ void k(S s) { s.f(); }", "is host code"),
    ],
)
def test_fault_in_device_code_is_still_reported(source, says):
    result = build(source + MAIN, None, Target("sm_80"))
    errors = [each for each in result.diagnostics if each.severity is Severity.ERROR]
    assert any(says in each.message + result.log.split("\n")[1] for each in errors[:1])
    assert errors[0].location.line == 1


@pytest.mark.parametrize(
    "source",
    [
        "const int n(4), m(n); const int w(m * 2); __global__ void k(int* p) { *p = w; }",
        "__host__ __device__ void check(int x) { if (x) exit(1); } __global__ void k() {}",
    ],
)
def test_code_that_nvcc_lets_serve_both_sides_builds(source):
    assert names_of(build(source + MAIN, None, Target("sm_80")).image) == ["k"]


def test_constant_that_only_a_host_can_compute_is_set_aside():
    result = build("const float root = sqrtf(2.f);" + SAXPY, None, Target("sm_80"))
    assert names_of(result.image) == ["saxpy"]


@pytest.mark.parametrize("rest", ["", MAIN])
def test_kernel_reads_constants_that_are_computed_from_others(rest):
    source = """typedef double real;
    static const real length = 3, dx = length / 4;
    const double dt = dx * dx; const double root = sqrt(dt);
    __constant__ double rate = 1 / dx;
    __global__ void k(double* out) { out[0] = dt; out[1] = rate; }"""
    out = np.zeros(2)
    kb.emulator().compile(source + rest).kernel("k").launch([out], 1, 1)
    assert out.tolist() == [0.75**2, 1 / 0.75]


@pytest.mark.parametrize("rest", ["", MAIN])
def test_class_may_give_a_static_float_its_value(rest):
    source = """struct Plain { static const float half = 0.5f; };
    template <class T> struct Sum {
        static const T identity = T(3) / 2;
    };"""
    assert results_of(source + rest, "Plain::half", "Sum<double>::identity") == [0.5, 1.5]


def test_constant_may_have_a_name_that_ptx_reserves():
    image = image_of("const int WARP_SZ = 16; __global__ void k(const int** p) { *p = &WARP_SZ; }")
    assert (image.constants, image.symbols) == ((("WARP_SZ", 16),), ())
    program = kb.emulator().compile("__constant__ int WARP_SZ = 8;" + SAXPY)
    assert program.symbol("WARP_SZ").read() == 8


def test_real_error_comes_first_in_a_source_that_uses_a_standard_concept():
    source = """template <std::floating_point T> __global__ void a(T* x) {}
    __global__ void k(int* p) { *p = oops; }"""
    assert "oops" in error_of(source).message


def test_kernel_whose_void_comes_from_a_trait_has_its_own_name():
    source = """template <bool> struct If { typedef void type; };
    namespace a { template <class T, int N> __global__ typename If<(N > 0)>::type k(T*) {} }"""
    image = image_of(source, entries=["a::k<unsigned, 2>"])
    assert names_of(image) == ["a::k<unsigned int, 2>"]


def test_suggested_instance_suits_its_template():
    source = "template <typename T, unsigned N, bool B, int M = 1> __global__ void k(T*) {}"
    image = build(source, None, Target("sm_80")).image
    assert working_instances(image, ["k"], Target("sm_80")) == ("k<float, 32, true>",)


def test_unused_type_is_checked_in_a_source_with_no_host_code():
    assert "flaot" in error_of("struct P { flaot x; };" + SAXPY).message


def test_host_function_that_never_closes_hides_no_kernel():
    assert error_of("void f() {" + SAXPY)


def test_macro_that_opens_a_brace_does_not_end_its_kernel_early():
    source = """#define EACH(i) for (int i = 0; i < 4; ++i) {
    __global__ void k(int* p) { EACH(i) p[i] = 1; } p[9] = 12345; }"""
    assert "12345" in build(source + MAIN, None, Target("sm_80")).image.ptx


def test_default_device_flag_keeps_plain_functions():
    source = "int f() { return 1; } __global__ void k(int* p) { *p = f(); }" + MAIN
    result = build(source, ProgramOptions(flags=["-default-device"]), Target("sm_80"))
    assert names_of(result.image) == ["k"]


def test_source_with_no_kernels_says_so_and_names_its_templates():
    source = "namespace a { template <class T> __global__ void scale(int*) {} }"
    result = build(source, None, Target("sm_80"))
    (warning,) = result.diagnostics
    assert result.image.templates == ("a::scale",)
    assert warning.severity is Severity.WARNING
    assert "template <class T> a::scale" in warning.message
    assert "no kernels" in build("", None, Target("sm_80")).diagnostics[0].message


def test_damaged_text_is_only_ever_blanked():
    chance = random.Random(1)
    texts = [path.read_text() for path in sorted(Path(__file__).parents[1].glob("corpus/*/*.cu"))]
    for text in texts * 20:
        for _ in range(3):
            start = chance.randrange(len(text) + 1)
            text = text[:start] + text[start + chance.choice([1, 5, 60, 2000]) :]
        blanked = HostCode(Outlines({"k": ("k", text)}, ""), [], False).texts()["k"]
        assert all(
            new == old or (new == " " and old != "\n")
            for old, new in zip(text, blanked, strict=True)
        )
    assert texts


def test_class_template_for_the_host_goes_though_a_kernel_reuses_its_name():
    source = """template <class T, class A = std::allocator<T>> struct table;
    template <class T, class A> struct table { std::unordered_map<T, int, std::hash<T>> all; };
    template <> struct table<int> { __device__ int size(); };
    __device__ int first(int table) { return table; }"""
    assert results_of(source + MAIN, "first(3)") == [3]


@pytest.mark.parametrize(
    "rival",
    [
        "template <> struct Size<Tag, void> : Size<std::regex> { enum { n = 2 }; }; namespace a {",
        "namespace a { template <class T, class = std::regex> struct Size { enum { n = 2 }; };",
    ],
)
def test_faulty_template_never_gives_way_to_another(rival):
    source = f"""struct Tag; template <class T, class = void> struct Size {{ enum {{ n = 1 }}; }};
    {rival} __global__ void k() {{ static_assert(Size<Tag>::n == 1); }} }}"""
    assert build(source + MAIN, None, Target("sm_80")).image is None


def test_trait_may_ask_the_size_of_a_call_to_an_unmarked_function():
    source = """template <class T> struct HasSize {
        template <class U> static char test(typename U::size*);
        template <class U> static int test(...);
        enum { value = sizeof(test<T>(0)) == 1 };
    };
    struct Sized { typedef int size; };"""
    assert results_of(source + MAIN, "HasSize<Sized>::value", "HasSize<int>::value") == [1, 0]


def test_function_goes_if_its_macro_turns_out_to_mark_it_for_the_host():
    source = """#ifdef NESTED\n#define RUNTIME __host__ __device__
    #else\n#define RUNTIME __host__\n#endif
    RUNTIME int version() { return 1; }
    struct Plan { RUNTIME int size() { return 2; } __device__ int step() { return 3; } };"""
    assert results_of(source + MAIN, "Plan().step()") == [3]


@pytest.mark.parametrize("opening", ["namespace lib {", 'extern "C" {', "struct S { AHEAD public:"])
def test_macro_that_stands_alone_hides_no_host_code(opening):
    source = f"""#define AHEAD\n#define QUIET(why)
    AHEAD QUIET("it is old") {opening} __host__ int host() {{ return 1; }} AHEAD }};
    __device__ int three() {{ return 3; }}"""
    assert results_of(source + MAIN, "three()") == [3]


def test_method_may_be_marked_only_where_it_is_defined():
    source = """class Box { int n; public: Box(int); int twice(); int twice(std::string); };
    inline __device__ Box::Box(int given) { n = given; }
    inline __device__ int Box::twice() { return 2 * n; }"""
    assert results_of(source + MAIN, "Box(4).twice()") == [8]


def test_class_goes_with_its_base_though_that_is_announced():
    source = """class Node; class Node { std::ostream* out; };
    struct Value : Node, std::pair<Node, Node> {};"""  # NVRTC crashes on this with no `Node`.
    assert results_of(source + MAIN, "1") == [1]


@pytest.mark.parametrize(
    "host",
    [
        "int one(int) { return 1; }\nint (*chosen(int which))(int) { return one; }",
        "__global__ void far(int*);\nstatic void (*const kernels[])(int*) = {far};",
        """struct Key { int a; };
        namespace std {
        template <> struct hash<Key> { int operator()(Key k) const { return k.a; } };
        }""",
    ],
)
def test_what_only_the_host_uses_hides_no_later_function(host):
    source = f"{host}\n__device__ int next(int hash) {{ return hash + 1; }}"
    assert results_of(source + MAIN, "next(2)") == [3]


def test_comma_among_template_arguments_declares_nothing():
    text = "using A = Map<int, void*>; const int b = F<1, c>::value, d = e < 2, f = 3 > 1;"
    (file,) = Outlines({"k": ("k", text)}, "").files.values()
    assert [each.names for each in file.declarations] == [["A"], ["b", "d", "f"]]


def test_library_for_the_host_goes_in_a_few_compiles(monkeypatch):
    runs, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: runs.append(0) or run(*given))
    types = "".join(f"struct T{n} {{ std::regex r; }};\n" for n in range(800))
    types += "".join(f"UNIT({n})\n" for n in range(800))
    source = f"""#define UNIT(n) typedef T##n Unit##n;
    namespace json {{ {types} struct value {{ std::regex r; }}; }}
    namespace std {{ template <> void swap<json::value>(json::value&, json::value&) {{}} }}
    __device__ int second(int value, int other) {{ std::swap(value, other); return value; }}"""
    assert results_of(source + MAIN, "second(1, 2)") == [2]
    assert len(runs) < 6


def test_friend_class_is_no_need_of_a_kernel():
    source = """class World { std::regex r; };
    struct Body { friend class World; int mass; };"""
    result = build(f"{source} __global__ void k(Body b) {{}} {MAIN}", None, Target("sm_80"))
    assert "host-types" in result.image.repairs
    assert "host-members" not in result.image.repairs


def test_function_of_another_file_is_reported_though_it_takes_a_class_that_lost_a_method():
    source = """struct Vec { __device__ Vec(std::vector<int> v) { v.size(); } };
    __device__ int dot(const Vec&); __global__ void k(Vec* v, int* p) { *p = dot(*v); }"""
    assert "`dot(Vec const&)` is declared and not defined" in error_of(source + MAIN).message


THROWS = """constexpr int half(int n) { if (n % 2) throw std::domain_error("odd"); return n / 2; }
constexpr int third(int n) { return n % 3 ? throw std::domain_error("no") : n / 3; }
#define REQUIRE(c) if (!(c)) \\
    throw Error<1, 2>(#c)
constexpr const int& same(const int& n) { REQUIRE(n > 0); return n < 9 ? n : throw 0; }
"""


def test_function_that_may_throw_gives_a_constant():
    source = f"{THROWS} constexpr int a = half(8), b = third(same(6) + 3);{MAIN}"
    assert results_of(source, "a", "b") == [4, 3]


def test_function_that_does_throw_gives_no_value():
    constant = "__global__ void k(int* p) { constexpr int n = half(7); *p = n; }"
    assert build(THROWS + constant + MAIN, None, Target("sm_80")).image is None
    with pytest.raises(kb.KernelFaultError):
        results_of(THROWS + MAIN, "third(threadIdx.x + 1)")
