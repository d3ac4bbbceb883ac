"""`kernbind bind` as a command: what it writes, checks and refuses."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import kernbind as kb
from kernbind_compiler.toolkit import nvrtc
from tests.cli.commands import KERNELS, ZOO_OPTIONS, bind, bind_text, imported, kernbind
from tests.support import ROOT, SAXPY, run_python


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cu").write_text('#include "outer.h"\n' + SAXPY)
    Path("outer.h").write_text('#include "inner.h"\n')
    Path("inner.h").write_text("#define N 1\n")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_module_is_the_same_from_any_folder_process_and_cache(tmp_path):
    elsewhere = shutil.copytree(KERNELS, tmp_path / "my kernéls")
    bind(KERNELS / "zoo.cu", "first.py", *ZOO_OPTIONS)
    command = ["-m", "kernbind_cli", "bind", "zoo.cu", "-o", "../second.py", *ZOO_OPTIONS]
    run_python(*command, cwd=elsewhere, PYTHONHASHSEED="1", KERNBIND_CACHE_DIR=str(tmp_path / "c"))
    assert Path("first.py").read_text() == Path("second.py").read_text()


def test_a_byte_order_mark_and_crlf_change_nothing():
    bind("k.cu", "k.py")
    for name in ("k.cu", "inner.h"):
        Path(name).write_text(Path(name).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert kernbind("bind", "k.cu", "-o", "k.py", "--check").exit_code == 0


@pytest.mark.parametrize(
    ("edited", "options"),
    [
        ("k.cu", []),
        ("inner.h", []),
        (None, ["-DEXTRA"]),
        (None, ["--flag=--use_fast_math"]),
        (None, ["--flag", "-G"]),
        (None, ["--arch", "sm_90"]),
    ],
)
def test_check_fails_after_a_change_and_writes_nothing(edited, options):
    assert "missing" in kernbind("bind", "k.cu", "-o", "k.py", "--check").stderr
    bind("k.cu", "k.py")
    assert kernbind("bind", "k.cu", "-o", "k.py", "--check").stdout == "k.py is up to date\n"
    if edited:
        Path(edited).write_text(Path(edited).read_text() + "\n// A remark.\n")
    before = files()
    result = kernbind("bind", "k.cu", "-o", "k.py", "--check", *options)
    assert (result.exit_code, files()) == (1, before)
    assert result.stderr.startswith("k.py: stale\n")


@pytest.mark.parametrize("out", ["mine.py", "k.cu", "."])
def test_it_overwrites_nothing_that_it_did_not_write(out):
    Path("mine.py").write_text("precious = 1\n")
    before = files()
    result = kernbind("bind", "k.cu", "-o", out)
    assert (result.exit_code, files()) == (1, before)
    assert "not written by kernbind" in result.stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("__global__ void k() { missing = 1; }", "k.cu:1:23: error"),
        ('#include "absent.h"', "Add its folder with -I"),
        ("__device__ int helper() { return 1; }", "no kernels to bind"),
        ("template <class T> __global__ void scale(int* x) {}", "--entry 'scale<float>'"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_module(source, words):
    bind("k.cu", "k.py")
    Path("k.cu").write_text(source)
    before = files()
    result = kernbind("bind", "k.cu", "-o", "k.py")
    assert (result.exit_code, files()) == (1, before)
    assert words in result.stderr


@pytest.mark.parametrize("format", ["ptx", "cubin"])
def test_compiled_code_is_refused_with_the_reason(format):
    kernbind("build", "k.cu", "--emit", format, "-o", f"k.{format}")
    result = kernbind("bind", f"k.{format}", "-o", "k.py")
    assert result.exit_code == 1
    assert "nor the C++ types" in result.stderr


def test_wrong_usage_exits_with_2():
    assert kernbind("bind", "k.cu").exit_code == 2
    assert kernbind("bind", "k.cu", "-o", "k.py", "--target", "cobol").exit_code == 2


def test_it_names_the_templates_that_it_leaves_out():
    template = "template <class T> __global__ void {}(T* x) {{}}\n".format
    Path("k.cu").write_text(
        template("used") + template("idle").replace("T*", "int*") + template("deduced")
    )
    result = kernbind("bind", "k.cu", "-o", "k.py", "--entry", "used<int>")
    assert (result.exit_code, "left out: idle\n" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("name", "target"), [("k.rs", "rust"), ("k.ts", "typescript"), ("k.txt", "python")]
)
def test_with_no_target_the_suffix_gives_the_language(tmp_path, name, target):
    (tmp_path / "k.cu").write_text(SAXPY)
    named = bind(tmp_path / "k.cu", tmp_path / "named.py", "--target", target)
    assert bind(tmp_path / "k.cu", tmp_path / name).read_text() == named.read_text()


def test_the_guess_for_a_template_of_many_numbers_is_small(tmp_path):
    source = tmp_path / "tile.cu"
    source.write_text("template <int A, int B, int C, int D> __global__ void tile(int* x) {}")
    assert "--entry 'tile<4, 4, 4, 4>'" in kernbind("bind", source, "-o", tmp_path / "t.py").stderr


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("", "atomicAdd(p, p[1]);"),
        ("", 'asm volatile("wgmma.fence.sync.aligned;");'),
        ("__block_size__((32, 1, 1))", ""),
        ("", "__shared__ volatile float s[1 << 14]; s[threadIdx.x] = p->x;"),
    ],
)
def test_file_for_a_newer_gpu_is_bound_for_it_with_a_warning(tmp_path, head, body):
    source, module = tmp_path / "new.cu", tmp_path / "new.py"
    source.write_text(f"{head} __global__ void k(float2* p) {{ {body} }}")
    result = kernbind("bind", source, "-o", module)
    assert (result.exit_code, "bound for sm_90\n" in result.stderr) == (0, True)
    assert "sm_90" not in module.read_text()
    assert imported(module).load(kb.emulator(arch="sm_90")).program.kernel_names == ("k",)
    assert kernbind("bind", source, "-o", module, "--arch", "sm_80").exit_code == 1


def test_hopper_gives_a_kernel_all_of_its_shared_memory_as_static():
    source = """__global__ void k(int* p) {
        __shared__ int s[227 << 8];
        for (int i = 0; i < 227 << 8; ++i) s[i] = i;
        *p = s[*p];
    }"""
    last = np.array([(227 << 8) - 1], np.int32)
    kb.emulator(arch="sm_90").compile(source).kernel("k").launch([last], 1, 1)
    assert last == (227 << 8) - 1


def test_found_instance_is_bound_with_clang_too(tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("KERNBIND_COMPILER", "clang")
    source = tmp_path / "k.cu"
    source.write_text("template <int N> __global__ void k() {}\nint main() { k<2><<<1, 1>>>(); }")
    assert "def k_2(" in bind(source, tmp_path / "k.py").read_text()


@pytest.mark.parametrize(
    "source", ["k.cu", ROOT / "examples/languages/kernels.py"], ids=["cu", "py"]
)
def test_the_first_load_compiles_nothing(source, selector, device, monkeypatch, tmp_path):
    monkeypatch.setenv("KERNBIND_DEVICE", selector)
    monkeypatch.setenv("KERNBIND_CACHE_DIR", str(tmp_path / "cache"))
    module = imported(bind(source, Path("loaded.py")))
    monkeypatch.delattr(nvrtc, "run")
    assert module.load(device).program.kernel_names


def test_a_template_with_an_instance_is_bound_in_two_compiles(monkeypatch):
    monkeypatch.setenv("KERNBIND_DEVICE", "emulator")
    Path("t.cu").write_text("""template <class T> __global__ void t(T* x, unsigned n) {}
    void host(float* x) { t<<<1, 1>>>(x, 1); }""")
    compiles, run = [], nvrtc.run
    monkeypatch.setattr(nvrtc, "run", lambda *given: compiles.append(given) or run(*given))
    text = bind("t.cu", Path("t.py")).read_text()
    assert len(compiles) == 2
    assert re.search(r"def t\([^)]*n: [^,]*Int", text)


def test_a_diagnostic_names_the_file_as_it_was_given():
    Path("src").mkdir()
    Path("src/w.h").write_text("__device__ int f() { return absent; }")
    Path("src/w.cu").write_text('#include "w.h"')
    assert kernbind("bind", "src/w.cu", "-o", "w.py").stderr.startswith("src/w.h:1:29: error")


def test_file_for_a_newer_gpu_is_embedded_for_it(tmp_path):
    text = "__global__ void k(float2* p) { atomicAdd(p, p[1]); }"
    module = imported(bind_text(tmp_path, "newer", text, "--embed"))
    assert module.load(kb.emulator(arch="sm_90")).program.kernel_names == ("k",)


def test_python_is_not_written_under_another_languages_suffix():
    before, result = files(), kernbind("bind", "k.cu", "-o", "k.zig")
    assert (result.exit_code, files()) == (2, before)
    assert "no module is written as .zig" in result.stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--flag", "-gencode=x"], "give --arch instead"),
        (["--flag", "-G", "--embed"], "Leave out --flag -G"),
        (["--arch", "sm_70"], "cannot build for sm_70\n  Choose one of sm_75, sm_80"),
    ],
)
def test_remedy_is_something_to_type(tmp_path, options, remedy):
    (tmp_path / "k.cu").write_text(SAXPY)
    result = kernbind("bind", tmp_path / "k.cu", "-o", tmp_path / "k.py", *options)
    assert (result.exit_code, remedy in result.stderr) == (1, True), result.stderr


def test_file_whose_instances_all_need_a_newer_gpu_is_bound_for_it(tmp_path):
    source, module = tmp_path / "new.cu", tmp_path / "new.py"
    source.write_text("""
    template <int N> __global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }
    void launch() { k<1><<<1, 128>>>(); }""")
    result = kernbind("bind", source, "-o", module)
    assert (result.exit_code, "was bound for sm_90" in result.stderr) == (0, True)
    assert "k<1>" in module.read_text()


def many_instances(tmp_path, body):
    launches = "".join(f"k<{n}><<<1, 128>>>();" for n in range(16))
    source = tmp_path / "many.cu"
    source.write_text(
        f"template <int N> __global__ void k() {{\n{body}\n}} void f() {{{launches}}}"
    )
    return source


def test_instances_that_need_a_newer_gpu_are_not_all_tried_for_an_older(tmp_path, monkeypatch):
    tried, run = set(), nvrtc.run

    def noting(source, name, flags, expressions=(), headers=()):
        if {"-arch=sm_80", "-arch=compute_80"} & set(flags):
            tried.update(expressions)
        return run(source, name, flags, expressions, headers)

    monkeypatch.setattr(nvrtc, "run", noting)
    source = many_instances(tmp_path, 'asm volatile("wgmma.fence.sync.aligned;");')
    result = kernbind("bind", source, "-o", tmp_path / "many.py")
    assert (result.exit_code, "was bound for sm_90" in result.stderr) == (0, True)
    assert all(f"k<{n}>" in (tmp_path / "many.py").read_text() for n in range(16))
    assert len(tried) == 2


def test_instances_with_a_path_for_the_older_gpu_are_bound_for_it(tmp_path):
    body = '#if __CUDA_ARCH__ >= 900\nasm volatile("wgmma.fence.sync.aligned;");\n#endif'
    result = kernbind("bind", many_instances(tmp_path, body), "-o", tmp_path / "many.py")
    assert (result.exit_code, "sm_90" in result.stderr) == (0, False)
    assert all(f"k<{n}>" in (tmp_path / "many.py").read_text() for n in range(16))


@pytest.mark.parametrize(
    ("instruction", "arch"),
    [
        ("tcgen05.fence::before_thread_sync;", "sm_100"),
        (
            "{ .reg .b32 a; .reg .f32 d; "
            "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32 "
            "{d, d, d, d}, {a, a, a, a}, {a, a}, {d, d, d, d}; }",
            "sm_120",
        ),
    ],
)
def test_file_for_a_gpu_after_hopper_is_bound_for_it(instruction, arch, tmp_path):
    source = tmp_path / "new.cu"
    source.write_text(f'__global__ void k() {{ asm volatile("{instruction}"); }}')
    result = kernbind("bind", source, "-o", tmp_path / "new.py")
    assert (result.exit_code, f"was bound for {arch}" in result.stderr) == (0, True), result.stderr
