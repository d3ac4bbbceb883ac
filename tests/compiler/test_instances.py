"""The instances that host code names. The expected ones follow from C++'s rules."""

import re
import time

import pytest

from kernbind_codegen.kernels.naming import identifier
from kernbind_compiler import Target, build, build_with_instances, working_instances
from kernbind_compiler.adapt.unit import Unit
from kernbind_compiler.includes.gather import gather
from kernbind_compiler.inputs.options import check
from kernbind_compiler.inputs.source import load
from kernbind_compiler.instances.search import find_instances
from kernbind_compiler.toolkit import nvrtc
from kernbind_contract import ProgramOptions, Severity
from tests.compiler.building import error_of, names_of

KERNELS = """
template <class T> __global__ void k(const T* __restrict__ x, int n) {}
template <class T> __global__ void v(T value) {}
template <int N> __global__ void n() {}
template <bool B> __global__ void b() {}
"""
SM_80 = Target("sm_80")


def search(text):
    options = check(None)
    return find_instances(Unit(gather(load(KERNELS + text), options), options).outlines, "")


def each(template, arguments):
    return [f"{template}<{one}>" for one in arguments.split(";")]


@pytest.mark.parametrize(
    ("argument", "type"),
    [
        ("p", "float"),
        ("p + i * 2", "float"),
        ("&p[i]", "float"),
        ("(const short*)p", "short"),
        ("reinterpret_cast<unsigned char const*>(p)", "unsigned char"),
        ("i ? p : nullptr", "float"),
        ("array", "long"),
        ("pointers[0]", "char"),
        ("copy", "float"),
        ("global", "double"),
        ("state.data", "double"),
        ("(&state)->data", "double"),
        ("make<int>()", "int"),
        ("tensor.contiguous().data_ptr<int64_t>()", "int64_t"),
        ("tensor.template const_data_ptr<at::Half>()", "at::Half"),
        ("thrust::raw_pointer_cast(vector.data())", "float2"),
        ("vector.data().get()", "float2"),
    ],
)
def test_a_pointer_argument_gives_its_element_type(argument, type):
    found = search(f"""
        typedef double real;
        real* global;
        struct State {{ int size; real* data; }};
        template <class T> T* make();
        void run(float* p, State& state, at::Tensor tensor) {{
            int i = 0;
            long array[4];
            char *other = 0, **pointers;
            const auto copy = p;
            thrust::device_vector<float2> vector(4);
            k<<<i >> 1, dim3(1, 2)>>>({argument}, tensor.size(0));
        }}""")
    assert found == ((f"k<{type}>",), True)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("v<<<1, 1>>>(1); v<<<1, 1>>>(1e-3f); v<<<1, 1>>>(2u * .5);",
         each("v", "int;float;double")),
        ("const float* x; v<<<1, 1>>>(x); v<<<1, 1>>>(*x);", each("v", "const float*;float")),
        ("v<<<1, 1>>>(unknown()); int i = 2; n<i><<<1, 1>>>();", []),
        ("const int a = 4, c = a << 2; n<c / 3><<<1, 1>>>(); n<-a><<<1, 1>>>();",
         each("n", "5;-4")),
        ("n<sizeof(double)><<<1, 1>>>(); b<2><<<1, 1>>>();", ["n<8>", "b<true>"]),
        ("using T = int; { typedef float T; v<T><<<1, 1>>>(0); } v<T><<<1, 1>>>(0);",
         each("v", "float;int")),
        ("auto f = n<1>; cudaLaunchKernel((void*)&n<2>, 1, 1, 0); cudaFuncSetAttribute(n<3>, a);",
         each("n", "1;2;3")),
        ("n<1> << <1, 1 >> > (); ::n<2><<<1, 1>>>(); /* n<3> */ puts(\"n<4>\");", each("n", "1;2")),
        ("auto go = [&](auto tag) { n<tag.value><<<1, 1>>>(); b<decltype(tag)::value>; };"
         "go(std::integral_constant<int, 0>{});", ["n<0>", "b<false>"]),
        ('AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "k", [&] {'
         "k<<<1, 1>>>(x.data_ptr<scalar_t>(), 1); });", each("k", "float;double;at::Half")),
        ('AT_DISPATCH_INTEGRAL_TYPES_AND(at::kBool, kFloat, "k", ([&] { v<scalar_t>; }));',
         each("v", "uint8_t;int8_t;int16_t;int;int64_t;bool")),
        ('AT_DISPATCH_REDUCED_FLOATING_TYPES(t, "k", [&] { v<at::acc_type<scalar_t, true>>; });',
         ["v<float>"]),
        ("constexpr dim3 a(64), c = dim3(8, 2 * 3); n<(a.x >> 1)>; n<a.y>; n<c.y>;",
         each("n", "32;1;6")),
        ("constexpr dim3 copy = GLOBAL; n<copy.y>;", ["n<dim3(GLOBAL) . y>"]),
        ("using namespace std; v<conditional_t<is_same_v<Any, Any>, int, float>>;", ["v<int>"]),
        ('AT_DISPATCH_INDEX_TYPES(t, "k", [&] { v<index_t>; });', each("v", "int;int64_t")),
        ('AT_DISPATCH_SWITCH(t, "k", '
         "AT_DISPATCH_CASE(at::ScalarType::BFloat16, [&] { v<scalar_t>; })"
         "AT_DISPATCH_CASE_COMPLEX_TYPES([&] { v<scalar_t>; }));",
         each("v", "at::BFloat16;c10::complex<float>;c10::complex<double>")),
        ('AT_DISPATCH_V2(t, "k", AT_WRAP([&] { v<scalar_t>; }),'
         "AT_EXPAND(AT_FLOATING_TYPES), kHalf);",
         each("v", "float;double;at::Half")),
    ],
)  # fmt: skip
def test_a_function_names_instances(host, expected):
    assert search(f"void run() {{ {host} }}") == (tuple(expected), True)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("template <class T> void unused(T* x) { k<<<1, 1>>>(x, 1); }", []),
        ("__global__ void outer() { n<1><<<1, 1>>>(); }", []),
        ("__global__ void k(const float*, int); void f(float* x) { k<<<1, 1>>>(x, 1); }", []),
        ("""template <class U> void inner(U* x) { k<<<1, 1>>>(x, 1); }
            template <class T> void outer(T* x) { inner(x); }
            template void outer<short>(short*);
            template void outer(char*);
            int main() { outer<int>(nullptr); }""", each("k", "short;char;int")),
        ("""template <int N> void f() { n<N><<<1, 1>>>(); if constexpr (N > 1) f<N / 2>(); }
            int main() { f<4>(); }""", each("n", "4;2;1")),
        ("""template <int N> void f() { n<N><<<1, 1>>>(); f<N - 1>(); }
            template <> void f<0>() {}
            int main() { f<2>(); }""", each("n", "2;1")),
        ("""template <int... N> void f() { (n<N><<<1, 1>>>(), ...); }
            template <class... A> void g(A... all) { k<<<1, 1>>>(all...); }
            int main() { f<1, 2>(); g((int*)0, 1); }""", ["n<1>", "n<2>", "k<int>"]),
        ("""template <class D, class T> struct Op { void operator()(T*); };
            template <class T> struct Op<Gpu, T> { void operator()(T* x) { k<<<1, 1>>>(x, 1); } };
            template struct Op<Gpu, float>;
            template struct Op<Cpu, int>;""", ["k<float>"]),
        ("""template <class T> struct Box { T* held; void run(); template <int N> void go(); };
            template <class U> void Box<U>::run() { k<<<1, 1>>>(held, 1); }
            template <class U> template <int N> void Box<U>::go() { n<N + sizeof(U)><<<1, 1>>>(); }
            int main() { Box<short> box; box.go<1>(); }""", ["k<short>", "n<3>"]),
        ("""template <class T> struct Wide { using type = T; };
            template <> struct Wide<short> { using type = int; };
            int main() { v<typename Wide<int16_t>::type>; }""", ["v<int>"]),
        ("""template <class T> void f(T* x) { k<<<1, 1>>>(x, 1); }
            using Launcher = void (*)(double* x);
            Launcher choose() { return f; }""", ["k<double>"]),
        ("""namespace a { enum Way { up }; struct P {}; constexpr int size = 3;
              namespace { template <Way W, class T, int N, int M = 2> __global__ void own(T) {} }
              void f() { own<up, P, size><<<1, 1>>>({}); } }""", ["a::own<a::up, a::P, 3>"]),
        ("""template <class T, int R> __global__ void packed(
                torch::PackedTensorAccessor32<T, R, torch::RestrictPtrTraits> x) {}
            void f() {
                packed<<<1, 1>>>(x.packed_accessor32<float, 2, torch::RestrictPtrTraits>());
            }""", ["packed<float, 2>"]),
        ("""#define SIZE 1
            #define CASE(N, ...) case N: n<N * SIZE><<<1, 1>>>(__VA_ARGS__); break;
            #define TYPED(bits) v<int##bits##_t>
            void f(int i) { switch (i) { CASE(2)
            #undef SIZE
            #define SIZE 10
            CASE(3) } TYPED(8); }""", ["n<2>", "n<30>", "v<int8_t>"]),
        ("""void f() {
            #if 0
            n<1>;
            #elif defined(ABSENT) || __CUDA_ARCH__ > 0
            n<2>;
            #else
            n<3>;
            #endif
            n<4>; }""", each("n", "3;4")),
    ],
)  # fmt: skip
def test_instances_come_through_templates_and_macros(source, expected):
    assert search(source) == (tuple(expected), True)


def test_one_template_with_too_many_instances_leaves_room_for_others():
    launches = "".join(f"n<{size}><<<1, 1>>>();" for size in range(101))
    names, is_complete = search(f"void f() {{ {launches} b<true><<<1, 1>>>(); }}")
    assert (names, is_complete) == ((*(f"n<{size}>" for size in range(100)), "b<true>"), False)


@pytest.mark.parametrize(
    "endless",
    [
        "template <int N> void f() { n<1>; f<N + 1>(); } int main() { f<0>(); }",
        "#define A0 x\n" + "".join(f"#define A{i + 1} A{i} A{i}\n" for i in range(60)) + "A60",
    ],
    ids=["templates", "macros"],
)
def test_the_search_stops_in_code_that_has_no_end(endless):
    start = time.process_time()
    assert not search(endless).is_complete
    assert time.process_time() - start < 20


FAILING = """
template <class T> __device__ T odd(T a) { return a % 2; }
template <class T, int N> __global__ void parity(T* x) { static_assert(N < 3); *x = odd(*x); }
template <int N> __global__ void staged(int* x) { __shared__ int a[N]; a[*x] = 1; *x = a[x[1]]; }
__global__ void plain() {}
int main() {
    parity<float, 1><<<1, 1>>>(0); parity<float, 2><<<1, 1>>>(0); parity<int, 1><<<1, 1>>>(0);
    parity<int, 3><<<1, 1>>>(0); parity<Absent, 1><<<1, 1>>>(0); parity<signed, 1><<<1, 1>>>(0);
    staged<SIZE><<<1, 1>>>(0); staged<1 << 20><<<1, 1>>>(0);
}
"""


def test_a_build_carries_the_instances_and_compiles_none():
    image = build(FAILING, ProgramOptions(defines={"SIZE": 8}), SM_80).image
    assert (names_of(image), image.instances[-2:]) == (["plain"], ("staged<8>", "staged<1048576>"))


def test_instances_that_do_not_compile_are_left_out_with_a_warning(monkeypatch):
    options = ProgramOptions(defines={"SIZE": 8}, entries=["parity<long, 2>"])
    built = build_with_instances(FAILING, options, SM_80)
    offered = {entry.name: entry.on_demand for entry in built.image.entries}
    assert offered == {
        "plain": False,
        "parity<long, 2>": False,
        "parity<int, 1>": True,
        "staged<8>": True,
    }
    assert built.image.recipe.options.entries == ("parity<long, 2>",)
    warned = " ".join(e.message for e in built.diagnostics if e.severity is Severity.WARNING)
    assert re.findall(r"(?:parity|staged)<.*?>", warned) == [
        *each("parity", "float, 1;float, 2;int, 3;Absent, 1"),
        "staged<1048576>",
    ]

    monkeypatch.setattr(nvrtc, "run", None)
    again = build_with_instances(FAILING, options, SM_80)
    assert (again.image, again.diagnostics) == (built.image, built.diagnostics)


def test_an_instance_that_cannot_be_linked_is_found_among_the_rest():
    source = """
    template <int N> __device__ int elsewhere();
    template <> __device__ int elsewhere<1>() { return 1; }
    template <int N> __global__ void get(int* x) { *x = elsewhere<N>(); }
    int main() { get<0><<<1, 1>>>(0); get<1><<<1, 1>>>(0); }
    """
    assert names_of(build_with_instances(source, None, SM_80).image) == ["get<1>"]


def test_a_wrong_entry_is_shown_its_templates_parameters():
    source = "template <class T, int N> __global__ void mix(T* x) {}"
    assert "template <class T, int N> mix" in error_of(source, entries=["mix<float>"]).message


def test_overloaded_templates_are_offered_by_their_parameter_types():
    source = """
    template <class T, int N = 2> __global__ void put(T* x) {}
    template <class T> __global__ void put(const T* __restrict__ x, T n) {}
    template <int N> __global__ void put(int* x) {}
    int main() { float* x; put<<<1, 1>>>(x); put<<<1, 1>>>(x, 1.f); put<3><<<1, 1>>>(0); }
    """
    built = build_with_instances(source, None, SM_80)
    assert names_of(built.image) == [
        "put<float>(float*)",
        "put<float>(const float*, float)",
        "put<3>",
    ]
    assert all(each.severity is Severity.INFO for each in built.diagnostics)


def test_instances_that_are_only_described_are_not_optimised():
    source = """__device__ int twice(int x) { return 2 * x; }
    template <int N> __global__ void k(int* p) { *p = twice(N); }
    int main() { k<21><<<1, 1>>>(0); }"""
    described = build_with_instances(source, None, SM_80, needs_code=False).image
    whole = build_with_instances(source, None, SM_80).image
    assert described.entries[0].parameters == whole.entries[0].parameters
    assert (", 42;" in described.ptx, ", 42;" in whole.ptx) == (False, True)


def test_instance_that_links_only_when_optimised_is_still_described():
    source = """__device__ void absent();
    __device__ void check(int n) { if (n > 4) absent(); }
    template <int N> __global__ void k() { check(N); }
    int main() { k<1><<<1, 1>>>(); k<5><<<1, 1>>>(); }"""
    assert names_of(build_with_instances(source, None, SM_80, needs_code=False).image) == ["k<1>"]


@pytest.mark.parametrize("host", ["", "void f(float* p) { k<<<1, 1>>>(p); }"])
@pytest.mark.parametrize("name", ["_N_", "Tmax"])
def test_source_whose_templates_all_lack_a_macro_fails_and_names_it(name, host):
    source = f"template <class T> __global__ void k(T* p) {{ *p = {name}; }}\n{host}"
    built = build_with_instances(source, None, SM_80)
    [error] = built.diagnostics
    assert (built.image, error.severity, error.location.line) == (None, Severity.ERROR, 1)
    assert f"`{name}`, give it in defines" in error.message
    assert build_with_instances(source, ProgramOptions(defines={name: 4}), SM_80).image


@pytest.mark.parametrize(
    "source",
    [
        "template <class T> __global__ void k(T* p) { *p = N; }" + KERNELS.replace(" k(", " j("),
        "template <class T> __global__ void k(T* p) { p->x = T::n; }",
        "template <class T> __global__ void k(T* p) { later(*p); }",
    ],
)
def test_source_with_a_template_that_may_compile_builds(source):
    assert build_with_instances(source, None, SM_80).image


def test_each_instance_that_a_macro_of_the_build_names_is_told_so():
    source = KERNELS + "void f() { n<SIZE><<<1, 1>>>(); b<SIZE><<<1, 1>>>(); }"
    said = [each.message for each in build_with_instances(source, None, SM_80).diagnostics]
    assert sum("`SIZE`, give it in defines" in each for each in said) == 2


@pytest.mark.parametrize(
    "launcher",
    [
        "typedef float* P; void go(const P p) { w<<<1, 1>>>(p); }",
        "template <class P> void go(const P& p) { w<<<1, 1>>>(p); }",
        "struct A { using P = float*; }; void go(const typename A::P p) { w<<<1, 1>>>(p); }",
        """template <class T> void to(T* p) { w<T><<<1, 1>>>(p); }
        template <class T> void to(const T* p) { w<T><<<1, 1>>>(0); }
        void go(const float* p) { to(p); }""",
    ],
)
def test_const_reaches_an_instance_only_as_it_does_in_cpp(launcher):
    source = f"template <class T> __global__ void w(T* p) {{}} {launcher}"
    assert search(source + " void f(float* p) { go(p); }").names == ("w<float>",)


@pytest.mark.parametrize("pack", ["A", "all"])
def test_size_of_a_pack_is_counted(pack):
    source = f"""template <class... A> void go(A... all) {{
        constexpr int count = sizeof...({pack}) + 1; n<count><<<1, 1>>>(); }}
    void f() {{ go(1, 2.f); go(); }}"""
    assert search(source).names == ("n<3>", "n<1>")


def test_instances_that_need_a_newer_gpu_are_set_apart_together(monkeypatch):
    source = """template <int N> __global__ void k() {
        if constexpr (N) asm volatile("wgmma.fence.sync.aligned;"); }
    void f() {"""
    source += "".join(f"k<{n}><<<1, 1>>>();" for n in range(16)) + "}"
    runs, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: runs.append(1) or run(*given))
    assert names_of(build_with_instances(source, None, SM_80).image) == ["k<0>"]
    assert len(runs) < 15


def test_enumerators_of_a_function_are_constants():
    source = "void f() { enum { A, B = 2 * 96, C }; n<A><<<1, 1>>>(); n<C><<<1, 1>>>(); }"
    assert search(source).names == ("n<0>", "n<193>")


def test_class_with_a_destructor_outside_it_launches_with_itself():
    source = """template <class T> struct Grid { void step(); ~Grid(); int operator~(); };
    template <class T> void Grid<T>::step() { v<<<1, 1>>>(*this); k<<<1, 1>>>(this, 1); }
    template <class T> Grid<T>::~Grid() { n<sizeof(T)><<<1, 1>>>(); }
    template struct Grid<float>;"""
    assert search(source).names == ("v<Grid<float>>", "k<Grid<float>>", "n<4>")


def test_type_that_pytorch_derives_from_a_scalar_type_is_known():
    source = """void f() {
        using A = typename c10::impl::ScalarTypeToCPPType<at::ScalarType::Half>::type;
        v<A><<<1, 1>>>({}); v<c10::impl::ScalarTypeToCPPTypeT<at::kDouble>><<<1, 1>>>(0); }"""
    assert search(source).names == ("v<at::Half>", "v<double>")


def test_templates_that_only_call_their_arguments_use_up_no_steps():
    source = """template <int N, class F> void down(F f) { f(N); down<N + 1>(f); down<N + 2>(f); }
    template <class F> void with(F f) { f(std::integral_constant<int, 3>()); }
    void first() { down<0>(puts); }
    void second() { with([](auto size) { n<size.value><<<1, 1>>>(); }); }"""
    assert search(source) == (("n<3>",), True)


def test_result_of_a_constexpr_function_is_left_to_the_compiler():
    source = """namespace lib {
        template <int N> struct Int { char bytes[N]; };
        template <int A, int B> constexpr auto join(Int<A>, Int<B>) { return Int<A + B>{}; }
    }
    template <class Layout> __global__ void tiled(Layout layout) {}
    void f() {
        using namespace lib;
        auto inner = join(Int<1>{}, Int<2>{});
        tiled<<<1, 1>>>(join(inner, Int<4>{}));
        using Wide = decltype(join(inner, inner));
        tiled<Wide><<<1, 1>>>({});
    }"""
    entries = build_with_instances(source, None, SM_80).image.entries
    assert [each.parameters[0].type.size for each in entries] == [7, 6]
    assert {identifier(each.name) for each in entries} == {"tiled_auto"}


@pytest.mark.parametrize("statement", ["absent::Block<N>::run();", "*p = table[N];"])
def test_fault_that_every_instance_has_is_not_sought_in_each(statement, monkeypatch):
    source = f"""extern __device__ int table[];
    __global__ void plain() {{}}
    template <int N> __global__ void k(int* p) {{ {statement} }}
    void f(int* p) {{ {"".join(f"k<{n}><<<1, 1>>>(p);" for n in range(32))} }}"""
    runs, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: runs.append(1) or run(*given))
    assert names_of(build_with_instances(source, None, SM_80).image) == ["plain"]
    assert len(runs) < 15


def test_templates_that_need_another_file_say_so():
    source = """__device__ float elsewhere(float);
    template <class T> __global__ void k(T* p) { *p = elsewhere(*p); }
    void f(float* p) { k<<<1, 1>>>(p); }"""
    result = build_with_instances(source, None, SM_80)
    assert (result.image, "add that file" in result.diagnostics[0].message) == (None, True)


def test_instance_does_not_meet_the_errors_that_its_source_was_repaired_for(monkeypatch):
    source = """#include <iostream>
    struct Log { std::ostream& to; };
    template <class T> __global__ void again(T* p) {}
    int main() {}"""
    assert "host-types" in build(source, None, SM_80).image.repairs
    outputs, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: outputs.append(run(*given)) or outputs[-1])
    image = build(source, ProgramOptions(entries=["again<int>"]), SM_80).image
    assert names_of(image) == ["again<int>"]
    assert {each.succeeded for each in outputs} == {True}


def test_lambda_is_followed_through_a_class_that_counts_down():
    source = """template <int M, class F> struct Down {
        static void call(F f) { f(std::integral_constant<int, M>()); Down<M - 1, F>::call(f); } };
    template <class F> struct Down<0, F> { static void call(F) {} };
    void start() {
        auto go = [](auto size) { b<decltype(size)::value == 2><<<1, 1>>>(); };
        Down<2, decltype(go)>::call(go); }"""
    assert search(source).names == ("b<true>", "b<false>")


def test_template_that_another_file_defines_has_no_instances():
    source = "template <class T> __global__ void far(T*); void f(int* p) { far<<<1, 1>>>(p); }"
    assert build(source, None, SM_80).image.instances == ()


def test_suggestion_writes_out_a_default_that_is_not_last():
    source = """template <int N, int M = N * 3 + 1, class T> __global__ void k(T* p) {
        static_assert(M == N * 3 + 1); }"""
    [suggested] = working_instances(build(source, None, SM_80).image, ["k"], SM_80)
    assert build(source, ProgramOptions(entries=[suggested]), SM_80).image.entries


def test_template_of_another_file_is_not_suggested_and_costs_no_other_instance():
    source = """template <int N> __global__ void far(int*);
    template <int N> __global__ void near(int*);
    template <int N> __global__ void near(int*, int) {}
    void go(int* p) { far<1><<<1, 1>>>(p); near<2><<<1, 1>>>(p, 1); }"""
    built = build_with_instances(source, None, SM_80)
    assert [len(each.parameters) for each in built.image.entries] == [2]
    assert working_instances(built.image, ["far"], SM_80) == ()


def test_dispatch_is_followed_through_a_name_that_pytorch_joins():
    text = """#define WITH_CUDA(...) using T = int; __VA_ARGS__();
    void f() { C10_CONCATENATE(WITH_, CUDA)([&] { v<T>; }) }"""
    assert search(text).names == ("v<int>",)


def test_tag_that_is_only_announced_gets_its_whole_name():
    text = """namespace lib {
        namespace arch { struct Simt; }
        template <class Tag = arch::Simt> void go() { v<Tag*>; }
    }
    void f() { lib::go<>(); }"""
    assert search(text).names == ("v<lib::arch::Simt*>",)


def test_variable_does_not_hide_a_namespace_of_its_name():
    text = """namespace test { template <int N> __global__ void k() {} }
    void f() { for (int test = 0; test < 2; ++test) test::k<3><<<1, 1>>>(); }"""
    assert search(text).names == ("test::k<3>",)
