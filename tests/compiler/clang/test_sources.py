"""What clang does in NVRTC's place. tests/packaging/ runs the behaviour tests on it too."""

from pathlib import Path

import numpy as np
import pytest

import kernbind as kb
from tests.compiler.building import SAXPY, error_of, image_of, types_of, write


def test_intrinsics_give_what_nvrtcs_do(device, monkeypatch):
    """The first values are every half, which includes each float of 8 bits and each tie."""
    rng = np.random.default_rng(3)
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = np.concatenate([halves, np.frombuffer(rng.bytes(4096), np.float32)])
    words = rng.integers(0, 1 << 64, len(x), np.uint64) >> rng.integers(0, 64, len(x), np.uint64)
    source, results = Path(__file__).with_name("intrinsics.cu"), []
    for compiler in "clang", "nvrtc":
        monkeypatch.setenv("KERNBIND_COMPILER", compiler)
        program = device.compile(source)
        assert (b"NVIDIA" in program.binary(kb.ProgramFormat.PTX).bytes) == (compiler == "nvrtc")
        out = np.zeros((program.constant("LINES"), len(x)), np.uint64)
        program.kernel("all").launch([x, words, out], len(x) // 32, 32)
        results.append(out)
    lines = source.read_text().split("\n")
    assert results[1].any(axis=1).sum() == sum(line.startswith("    SAY(") for line in lines)
    assert [lines[at - 1] for at in np.flatnonzero((results[0] != results[1]).any(axis=1))] == []


def test_each_compiler_has_its_own_builds(device, monkeypatch):
    source = f"{SAXPY}// Built by no other test."
    assert [device.build(source).cached for _ in range(2)] == [False, True]
    monkeypatch.setenv("KERNBIND_COMPILER", "nvrtc")
    assert not device.build(source).cached
    monkeypatch.setenv("KERNBIND_COMPILER", "gcc")
    with pytest.raises(kb.InvalidArgumentError, match="nvrtc or clang"):
        device.build(source)


def test_layouts_leave_out_what_is_not_a_field():
    types = types_of("""
        enum class Way : signed char { Up };
        struct Base { short tag; };
        template <class T> struct alignas(16) S : Base {
            static constexpr int n = 2;
            T cells[n];
            Way way;
            unsigned low : 3, high : 5;
            __device__ int size() const { return n; }
        };
        __global__ void k(const S<float>* s) {}""")
    struct = types["s"].target
    fields = [(each.name, each.offset, each.bits) for each in struct.fields]
    bits = [("low", 13, (0, 3)), ("high", 13, (3, 5))]
    assert fields == [("tag", 0, None), ("cells", 4, None), ("way", 12, None), *bits]
    assert (struct.size, struct.alignment, struct.fields[2].type.element) == (16, 16, "int8")


@pytest.mark.parametrize("debug", [False, True])
def test_static_variables_are_neither_folded_nor_dropped(device, debug):
    source = """
        constexpr int N = 2;
        static __constant__ int scale[N];
        namespace { __device__ int written; }
        static __device__ short later;
        __global__ void k() { written = 3 * scale[1]; }
        template <class T> __global__ void more(T a) { later = a; }"""
    assert {each.name for each in image_of(source, debug=debug).symbols} == {
        "scale",
        "written",
        "later",
    }
    program = device.compile(source, kb.ProgramOptions(debug=debug))
    program.symbol("scale").write(np.int32([4, 5]))
    program.kernel("k").launch([], 1, 1)
    program.kernel("more<int>").launch([7], 1, 1)
    assert [program.symbol(name).read().item() for name in ("written", "later")] == [15, 7]


def test_a_whole_program_with_standard_names_runs(device, tmp_path):
    source = """
        #include <cuda_runtime.h>
        #include <iostream>
        #include <limits>
        #include <tuple>
        #include "twice.h"
        __global__ void k(int64_t* out, uint64_t n) {
            auto [a, b] = std::make_pair(twice(4), std::numeric_limits<short>::max());
            out[0] = std::min(a, 9) + b + std::is_signed_v<int64_t> + sqrt(16);
            out[1] = n < 64 ? 1ull << n : 0;
        }
        int main() { std::cout << twice(2); k<<<1, 1>>>(nullptr, 0); }"""
    files = {"ké y.cu": source, "twice.h": "constexpr int twice(int n) { return 2 * n; }"}
    out = np.ones(2, np.int64)
    device.compile(write(tmp_path, files)).kernel("k").launch([out, 1 << 32], 1, 1)
    assert out.tolist() == [8 + 32767 + 1 + 4, 0]


def test_errors_are_placed_in_characters():
    error = error_of("\n\t__global__ void k() { /* é */ absent(); }")
    assert (error.location.line, error.location.column) == (2, 32)
    assert error.message == 'identifier "absent" is undefined'
    assert error_of(SAXPY, entries=["gone<1>"]).message.startswith("in the entry `gone<1>`")
    assert "f(int)" in error_of("__device__ void f(int); __global__ void k() { f(1); }").message


def test_a_fault_in_a_header_is_placed_in_the_source(device):
    source = "#include <kernbind.cuh>\n__global__ void k(int* p) {\n    atomicAdd(p + 99, 1);\n}"
    with pytest.raises(kb.KernelFaultError, match=r"program\.cu:3"):
        device.compile(source).kernel("k").launch([np.zeros(1, np.int32)], 1, 1)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("#include <cooperative_groups.h>", []),
        ("#include <cub/block/block_reduce.cuh>", []),
        ("__global__ void k(float* x) { *x = erfinvf(*x); }", []),
        (SAXPY, ["--split-compile=2"]),
    ],
)
def test_what_needs_nvidias_compiler_points_to_bundles(source, flags):
    assert "build a bundle where NVRTC is installed" in error_of(source, flags=flags).message


def test_a_cubin_is_refused(device):
    with pytest.raises(kb.UnsupportedError, match=r"(?s)compute_80.*bundle"):
        device.compile(SAXPY, kb.ProgramOptions(arch="sm_80"))


@pytest.mark.parametrize("start", ["int* a = ", "int* a; a = "])
def test_array_literal_that_would_not_outlive_its_statement_is_refused(start):
    source = f"__global__ void k(int* p, int n) {{ {start}(int[2]){{n, 1}}; *p = a[n]; }}"
    assert "will be destroyed" in error_of(source).message
