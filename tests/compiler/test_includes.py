import shutil

import pytest

from kernbind_compiler import Target, build
from kernbind_contract import ProgramBinary, ProgramFormat, ProgramText, SourceLocation
from tests.compiler.building import SAXPY, error_of, image_of, names_of, types_of, write

KERNEL = "__global__ void k(real x) {}\n"
REAL = "typedef double real;\n"
TREE = {
    "src/k.cu": '#include "util.h"\n#include "../common/util.h"\n#include <lib/api.h>\n'
    '#include <mma.h>\n#include "mma.h"\n'
    '#if __CUDA_ARCH__ >= 900\n#include "new/wide.h"\n#else\ntypedef char Wide;\n#endif\n'
    "__global__ void k(A a, B b, C c, D d, Wide w) { using namespace nvcuda; }\n",
    "src/util.h": "#pragma once\r\nstruct A { char a[1]; };\r\n",
    "src/mma.h": "struct D { char d[4]; };",
    "src/new/wide.h": "typedef double Wide;",
    "common/util.h": b'// caf\xe9\n#include "../src/util.h"\nstruct B { char b[2]; };\n',
    "vendor/lib/api.h": '#include "../util.h"\n',
    "vendor/util.h": "struct C { char c[3]; };\n",
}


def sizes(image):
    return [parameter.type.size for parameter in image.entries[0].parameters]


def rebuilt(image, device="sm_80"):
    return build(image.recipe.source, image.recipe.options, Target(device)).image


def test_recipe_builds_elsewhere_and_for_another_architecture(tmp_path, monkeypatch):
    path = write(tmp_path / "tree", TREE)
    image = image_of(path, include_dirs=[tmp_path / "tree/vendor"])
    monkeypatch.chdir(path.parent)
    assert (
        image_of(path.relative_to(path.parent), include_dirs=["../vendor"]).recipe == image.recipe
    )
    assert str(tmp_path) not in repr(image.recipe)
    assert "\\r" not in repr(image.recipe)

    monkeypatch.chdir(tmp_path)
    shutil.rmtree(tmp_path / "tree")
    write(tmp_path, {"util.h": "#error read", "mma.h": "#error read"})
    assert sizes(image) == [1, 2, 3, 4, 1]
    later = rebuilt(image, "sm_90")
    assert sizes(later) == [1, 2, 3, 4, 8]
    assert later.recipe == image.recipe


@pytest.mark.parametrize(
    ("first", "options"),
    [
        ('#include "{tmp}/inc/real.h"', {}),
        ('#include "inc\\real.h"', {}),
        ('#define TYPES "inc/real.h"\n#include TYPES', {}),
        ("#define STR(x) #x\n#include STR(inc/real.h)", {}),
        ("#include TYPES", {"defines": {"TYPES": '"inc/real.h"'}}),
        ("#include <real.h>", {"flags": ["-I", "{tmp}/inc"]}),
        ("", {"flags": ["--pre-include={tmp}/inc/real.h"]}),
        ('#if __has_include("inc/real.h")\n#  include /* it */ "inc/real.h"\n#endif', {}),
        ('#include "memory.cuh"', {"headers": {"./memory.cuh": REAL}}),
    ],
)
def test_every_way_to_include_reaches_the_recipe(tmp_path, first, options):
    path = write(tmp_path, {"k.cu": f"{first.format(tmp=tmp_path)}\n{KERNEL}", "inc/real.h": REAL})
    flags = [flag.format(tmp=tmp_path) for flag in options.get("flags", [])]
    image = image_of(path, **{**options, "flags": flags})
    shutil.rmtree(tmp_path / "inc")
    assert sizes(image) == sizes(rebuilt(image)) == [8]
    assert str(tmp_path) not in repr(image.recipe)


@pytest.mark.parametrize("line", ['#include "real.h"', "#include <real.h>", '#include "./real.h"'])
def test_text_reads_nothing_from_the_working_directory(tmp_path, monkeypatch, line):
    monkeypatch.chdir(write(tmp_path, {"real.h": REAL}).parent)
    assert "cannot find the header" in error_of(f"{line}\n{KERNEL}").message
    assert "cannot find the header" in error_of('#include "a.h"', headers={"a.h": line}).message
    assert types_of(f"{line}\n{KERNEL}", include_dirs=["."])["x"].size == 8


def test_binaries_are_their_own_recipes():
    image = image_of(SAXPY)
    cubin, ptx = (
        ProgramBinary(ProgramFormat.CUBIN, image.cubin),
        ProgramText(ProgramFormat.PTX, image.ptx),
    )
    assert rebuilt(image_of(cubin)).code == image.cubin
    assert rebuilt(image_of(ptx)).ptx == image.ptx


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_header_builds_however_it_was_saved(tmp_path, encoding, end):
    header = f"// déjà{end}{REAL}#warning here".encode(encoding)
    result = build(
        write(tmp_path, {"k.cu": f'#include "é.h"\n{KERNEL}', "é.h": header}), None, Target("sm_80")
    )
    assert sizes(result.image) == [8]
    assert result.diagnostics[0].location == SourceLocation(str(tmp_path / "é.h"), 3, 2)


@pytest.mark.parametrize(("data", "cause"), [(REAL.encode("utf-16"), "UTF-16"), (b"\n\0", "NUL")])
def test_unreadable_header_is_named_only_if_it_is_included(tmp_path, data, cause):
    path = write(tmp_path, {"k.cu": f'#ifdef ON\n#include "a.h"\n#endif\n{SAXPY}', "a.h": data})
    error = error_of(path, defines={"ON": 1})
    assert cause in error.message
    assert error.location.file == str(tmp_path / "a.h")
    assert image_of(path).entries


def test_headers_that_include_each_other_end(tmp_path):
    files = {"k.cu": f'#include "a.h"\n{KERNEL}', "a.h": f'#pragma once\n#include "d/b.h"\n{REAL}'}
    assert types_of(write(tmp_path, {**files, "d/b.h": '#include "../a.h"'}))["x"].size == 8


def test_own_header_may_have_a_system_headers_name(tmp_path):
    files = {
        "k.cu": '#include "complex.h"\n#include "benchmark/a.h"\n#include "stdio.h"\n'
        "__global__ void NAME(Own x) {}",
        "include/complex.h": "struct Own {};",
        "include/benchmark/a.h": "#define NAME mine",
        "system/stdio.h": "#error not for NVRTC",
    }
    folders = [tmp_path / "system", tmp_path / "include"]
    assert names_of(image_of(write(tmp_path, files), include_dirs=folders)) == ["mine"]


def test_header_is_found_by_a_name_that_macros_spell(tmp_path):
    source = """#define QUOTED(text) #text
    #define STRING(text) QUOTED(text)
    #define FOLDER cases
    #define HEADER STRING(FOLDER/CASE/real.h)
    #include HEADER\n"""
    path = write(tmp_path, {"k.cu": source + KERNEL, "cases/jet/real.h": REAL})
    image = image_of(path, defines={"CASE": "jet"})
    assert sizes(image) == sizes(rebuilt(image)) == [8]


def test_macros_of_nvcc_hold_beside_a_test_for_nvrtc():
    source = """#ifndef __CUDACC_RTC__\n#include <absent.h>\n#endif
    #ifdef __GNUC__\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"""
    assert sizes(image_of(source + KERNEL)) == [8]
