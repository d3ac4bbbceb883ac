"""What kernels take from the libraries that kernbind stands in for."""

import numpy as np
import pytest

import kernbind as kb
from tests.compiler.building import image_of
from tests.compiler.test_both_sides import results_of

TORCH = "#include <ATen/ATen.h>\n"


@pytest.mark.parametrize(
    "name",
    [
        "ThreadStore",
        "STORE_CG",
        "BlockScanAlgorithm",
        "BLOCK_HISTO_ATOMIC",
        "CacheModifiedInputIterator",
    ],
)
def test_name_of_cub_comes_alone(name):
    image_of(f"#include <cub/cub.cuh>\nusing cub::{name};\n__global__ void k() {{}}")


def test_callback_of_cufft_is_called():
    source = """#include <cufftXt.h>
    __device__ cufftReal twice(void* data, size_t at, void*, void*) {
        return 2 * ((float*)data)[at];
    }
    __device__ cufftCallbackLoadR load = twice;
    __device__ float samples[] = {1, 4};"""
    assert results_of(source, "load(samples, 1, 0, 0)") == [8]


def test_cufft_brings_the_arithmetic_of_complex_numbers():
    assert results_of("#include <cufft.h>", "cuCmulf(float2{1, 2}, float2{3, 4}).y") == [10]


@pytest.mark.parametrize(("suffix", "bits"), [("", 32), ("ll", 64)])
def test_bit_counts_of_gcc_are_the_same_as_constants_and_at_run_time(suffix, bits):
    values = [1, 40, 2**bits - 1, 2 ** (bits - 1)]
    counts = {
        "popcount": int.bit_count,
        "clz": lambda x: bits - x.bit_length(),
        "ffs": lambda x: (x & -x).bit_length(),
        "ctz": lambda x: (x & -x).bit_length() - 1,
    }
    calls = {f"__builtin_{n}{suffix}({x}u@)": f(x) for n, f in counts.items() for x in values}
    checks = "".join(f"static_assert({c.replace('@', '')} == {n});" for c, n in calls.items())
    at_run_time = (call.replace("@", " + threadIdx.x") for call in calls)
    assert results_of(checks, *at_run_time) == list(calls.values())


@pytest.mark.parametrize("name", ["_Bool", "PATH_MAX"])
def test_struct_may_have_the_name_of_a_standard_macro(name):
    assert results_of(f"struct {name} {{ char c[3]; }};", f"sizeof(struct {name})") == [3]


def test_alloca_gives_each_call_its_own_memory():
    source = """__device__ int sum(int n) {
        int *a = (int*)alloca(4 * n), *b = (int*)alloca(4 * n), total = 0;
        for (int i = 0; i < n; ++i) a[i] = i, b[i] = 10 * i;
        for (int i = 0; i < n; ++i) total += a[i] + b[i];
        return total;
    }"""
    assert results_of(source, "sum(threadIdx.x + 5)") == [11 * sum(range(5))]


def test_string_may_start_a_variable_of_unsigned_characters():
    assert results_of('__constant__ unsigned char* text = (unsigned char*)"ab";', "text[1]") == [98]


def test_source_may_specialise_a_trait_or_a_comparison():
    source = """struct Q { int n; };
    namespace std {
    template <> struct is_arithmetic<Q> : true_type {};
    template <> struct less<Q> { __device__ bool operator()(Q a, Q b) { return a.n > b.n; } };
    }"""
    traits = [f"std::is_arithmetic_v<{type}>" for type in ("Q", "int", "int*")]
    assert results_of(source, *traits, "std::less<Q>()({2}, {1})", "std::less<>()(2, 1)") == [
        1,
        1,
        0,
        1,
        0,
    ]


@pytest.mark.parametrize(
    "form",
    [
        "namespace std { template <> struct is_floating_point<Q<1>> : true_type {}; }",
        "template <> struct std::is_floating_point<Q<1>> : std::true_type {};",
        "namespace std { template <int N> struct is_floating_point<Q<N>> : true_type {}; }",
    ],
)
def test_traits_follow_the_one_that_a_source_specialises(form):
    names = ["floating_point", "arithmetic", "scalar", "fundamental", "integral", "compound"]
    asked = (f"std::is_{name}_v<Q<1>>" for name in names)
    source = f"template <int> struct Q {{}}; {form} int main() {{}}"
    assert results_of(source, *asked, "std::is_unsigned_v<bool>") == [1, 1, 1, 1, 0, 0, 1]


def test_specialised_trait_is_not_set_aside_where_only_its_value_is_read():
    source = "struct Q {}; namespace std { template <> struct is_enum<Q> : true_type {}; }"
    assert results_of(source + "int main() {}", "std::is_enum_v<Q>") == [1]


def test_string_of_plain_characters_stays_a_constant_beside_other_repairs():
    source = """const float dx = 0.5f; const float dt = dx / 2;
    constexpr const char* name = (const char*)"sim";"""
    assert results_of(source, "dt", "name[0]") == [0.25, ord("s")]


def test_thrust_sorts_by_key_and_searches_through_its_pointer():
    source = """#include <thrust/sort.h>
    __global__ void k(int* keys, int* values, int n, int* found) {
        int spare[40];
        thrust::sort_by_key(thrust::seq, keys, keys + n, thrust::make_zip_iterator(values, +spare));
        const auto first = thrust::device_pointer_cast(keys);
        *found = thrust::lower_bound(thrust::seq, first, first + n, 3) - first;
    }"""
    keys = np.random.default_rng(0).integers(0, 6, 40, np.int32)
    order, values = np.argsort(keys, kind="stable"), np.arange(40, dtype=np.int32)
    found = np.zeros(1, np.int32)
    kb.emulator().compile(source).kernel("k").launch([keys, values, 40, found], 1, 1)
    assert (values == order).all()
    assert found == (keys < 3).sum()


def test_loop_of_pytorch_stops_where_its_next_step_would_overflow():
    source = """__global__ void k(int n, int* steps) {
        if (blockIdx.x == 0 && threadIdx.x == 1)
            CUDA_KERNEL_LOOP(i, n) if (++*steps > 1 << 18) break;
    }"""
    steps, n, stride = np.zeros(1, np.int32), 2**31 - 1, 16 * 1024
    kb.emulator().compile(TORCH + source).kernel("k").launch([n, steps], 16, 1024)
    assert steps == len(range(1, n, stride))


@pytest.mark.parametrize(("asked", "given"), [("CUDA_MAX_THREADS_PER_BLOCK", 1024), ("2048", 256)])
def test_launch_bounds_of_pytorch_fall_back_as_its_own_do(asked, given):
    source = f"""C10_LAUNCH_BOUNDS_2({asked}, 64) __global__ void k(TORCH_DSA_KERNEL_ARGS) {{}}"""
    (entry,) = image_of(TORCH + source).entries
    assert entry.max_threads == given
    assert [each.name for each in entry.parameters] == ["assertions_data", "assertion_caller_id"]
