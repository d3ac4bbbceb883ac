"""Each repair is reported for a source that needs it, and that source fails without it."""

import re

import pytest

from kernbind_compiler import Target, build
from kernbind_compiler.adapt import retry, sequence_get
from kernbind_compiler.adapt.repairs import DROPPED, REPAIRS
from kernbind_compiler.toolkit import installed
from tests.compiler.building import SAXPY, image_of, names_of
from tests.support import ROOT

K, MAIN = "__global__ void k", "\n#include <vector>\nint main() { std::vector<int> v; }\n"
CASES = {
    "own-names": f"using uint32_t = short; {K}() {{ static_assert(sizeof(uint32_t) == 2); }}",
    "hidden-names": f"#define INT(bits) int##bits##_t\n{K}(INT(16) x) {{}}",
    "mixed-maths": f"""{K}(int n, float f) {{
        static_assert(sizeof(sqrt(n)) == 8 && sizeof(std::pow(n, 2)) == 8 && sizeof(sqrt(f)) == 4);
    }}""",
    "own-specialisations": f"""struct Q {{}}; namespace std {{
        template <> class numeric_limits<Q> {{ public: static const int digits = 3; }}; }}
        {K}() {{ static_assert(std::numeric_limits<Q>::digits == 3); }}""",
    "sequence-get": f"""#include <cuda/std/utility>
        using cuda::std::integer_sequence;
        template <size_t I, class T, T... N> __device__ char get(integer_sequence<T, N...>);
        {K}() {{ static_assert(sizeof(get<0>(integer_sequence<int, 1>())) == 1); }}""",
    "dropped-headers": f"""#include <cuda/std/tuple>
        #include <cuda/std/__tuple_dir/structured_bindings.h>
        {K}(int* p) {{ auto [a, b] = cuda::std::make_tuple(1, 2); *p = a + b; }}""",
    "host-code": f"const float root = sqrtf(2.f); int calls; {K}() {{}}",
    "marked-lambdas": f"{K}(int* p) {{ [=] __device__ {{ *p = 1; }}(); }}",
    "glued-macros": 'extern "C"__global__ void k(uint64_t n) { printf("%"PRIu64"\\n", n); }',
    "restricted-values": """struct Map {};
        template <class T> __device__ void find(T __restrict__ map) { T __restrict__ copy; }
        __global__ void k(Map m) { find(m); }""",
    "host-variables": f"""#define BOTH __host__ __device__
        static __device__ __host__ const int a[] = {{1}}; BOTH int b; {K}() {{ b = a[b]; }}""",
    "constant-throws": f"""constexpr int f(int n) {{ return n ? n : throw 0; }}
        {K}() {{ f(1); }}{MAIN}""",
    "gnu-expressions": f"{K}(int2* p) {{ *p = (int2){{1, ({{ int n = 2; n; }})}}; }}",
    "cpp20-syntax": f"""struct P {{}};
        template <class T> requires true constexpr int operator+(P, T) {{ return 1; }}
        {K}(P p) {{ p + 1; }}{MAIN}""",
    "reserved-names": f"const int WARP_SZ = 32; {K}(const int** p) {{ *p = &WARP_SZ; }}",
    "host-types": f"__device__ void show(std::regex) {{}} {K}() {{}}{MAIN}",
    "computed-constants": f"const double dx = 1, dt = dx / 2; {K}(double* p) {{ *p = dt; }}",
    "static-members": f"struct G {{ enum {{ n = 2 }}; }}; {K}(G* g) {{ static_assert(g->n); }}",
    "device-launches": f"{K}() {{}} __global__ void parent() {{ k<<<1, 1>>>(); }}",
    "host-containers": f"struct Mesh {{ std::vector<int> v; int n; }}; {K}(Mesh m) {{}}{MAIN}",
    "torch-flags": f"#include <ATen/ATen.h>\n{K}(__half* p, at::Half x) {{ *p = x; }}",
    "int64-as-long": f"{K}(uint64_t* p) {{ size_t* q = p; *q = 1; }}",
    "host-sizeof": f"float taps[3]; {K}() {{ static_assert(sizeof(taps) == 12); }}{MAIN}",
    "host-callees": """struct Twice { int operator()(int x) { return 2 * x; } };
        template <class F> __host__ __device__ int apply(F f) { return f(1); }
        __host__ __device__ inline int two() { return apply(Twice()); }
        __global__ void k() {}""",
    "cuda-switches": f"#if defined(WITH_CUDA)\n{K}() {{}}\n#endif",
    "cpp20-rules": f"{K}() {{ static_assert(__cplusplus > 201703); }}",
    "uncalled-methods": f"struct S {{ __device__ void f() {{ absent(); }} }}; {K}(S s) {{}}{MAIN}",
    "host-members": f"struct S {{ std::mutex m; enum {{ n }}; }}; {K}() {{ (void)S::n; }}{MAIN}",
    "shadowed-globals": f'const std::string name = "a"; {K}(int* name) {{ *name = 1; }}{MAIN}',
    "layout-attributes": f"struct S {{}} __align__(8); {K}() {{ static_assert(alignof(S) == 8); }}",
    "nvcc-macros": f"#if defined(__NVCC__) && __linux__ && \\\n __GNUC__ >= 5\n{K}() {{}}\n#endif",
    "standard-names": f"{K}(float* p) {{ *p = std::min(M_PI, 1.0); }}",
    "absent-headers": f"#include <iostream>\n{K}() {{}}",
}


def test_every_repair_has_a_case_and_a_line_in_the_manual():
    listed = re.findall(r"^\| `(\w+-[\w-]+)` \|", (ROOT / "docs/compiling.md").read_text(), re.M)
    assert [repair.name for repair in REPAIRS] == list(CASES) == listed


@pytest.mark.parametrize(("name", "source"), CASES.items(), ids=CASES)
def test_repair_is_reported_and_needed(name, source, monkeypatch, tmp_path):
    image = build(source, None, Target("sm_80")).image
    assert names_of(image) == ["k"]
    if name == "sequence-get" and " __kb_get(" not in "".join(sequence_get.headers().values()):
        pytest.skip("this CCCL has no such function")
    if name == "dropped-headers" and installed.edited([DROPPED], str):
        pytest.skip("this CCCL still has that header")
    assert name in image.repairs
    monkeypatch.setenv("KERNBIND_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(retry, "REPAIRS", [each for each in REPAIRS if each.name != name])
    image = build(source, None, Target("sm_80")).image
    assert image is None or not image.entries


def test_plain_kernel_gets_no_repair():
    assert image_of(SAXPY).repairs == ()


def test_guess_from_the_source_is_taken_back_if_it_fails():
    source = f"{K}(uint64_t* p) {{ atomicAdd(p, std::is_same_v<int64_t, long>); }}"
    assert image_of(source).repairs == ("standard-names",)
