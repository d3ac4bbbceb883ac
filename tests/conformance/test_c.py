import os
import shlex
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest
from cuda import pathfinder

from tests.cli.commands import kernbind
from tests.conformance import harness
from tests.support import ROOT

C = harness.RUNNERS / "c"
WARNINGS = "-Wall -Wextra -Werror"
SANITIZED = f"-O0 {WARNINGS} -fsanitize=address,undefined"


@pytest.fixture(scope="module", autouse=True)
def compiler():
    harness.require("C", "cc")


def command(*arguments, **variables):
    result = kernbind(*arguments, **variables)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def build(source, program, *spec, cflags=None, options=()):
    """`cflags` are for the library too."""
    flags = shlex.split(command("library", *spec, "--cflags", "--libs", CFLAGS=cflags))
    own = (cflags or WARNINGS).split()
    harness.run("cc", *own, *options, source, *flags, "-o", program)
    return program


@dataclass
class Sanitizer:
    """Python is never finalised, so only leaks that the library or the program allocated count."""

    folder: Path

    @property
    def variables(self):
        log = f"log_path={self.folder}/report:exitcode=0:symbolize=0"
        return {"ASAN_OPTIONS": f"{log}:malloc_context_size=2", "UBSAN_OPTIONS": "halt_on_error=1"}

    def findings(self):
        lines = [
            line for log in self.folder.glob("report*") for line in log.read_text().split("\n")
        ]
        marks = ("AddressSanitizer:", "libkernbind.so", "libledger.so", str(self.folder))
        return [e for e in lines if any(map(e.__contains__, marks)) and "SUMMARY" not in e]


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    return harness.observe(build(C / "runner.c", tmp_path_factory.mktemp("c") / "runner"))


@harness.each_scenario
def test_c_conforms(observed, scenario):
    harness.check(observed, scenario)


def test_the_scenarios_are_clean_under_the_sanitizers(observed, tmp_path, monkeypatch):
    # The sanitizer's `dlopen` ignores the run path by which NVRTC finds its other half, and it
    # must see C++'s library from the start in order to follow exceptions.
    nvrtc = Path(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path).parent
    monkeypatch.setenv("LD_LIBRARY_PATH", str(nvrtc), prepend=os.pathsep)
    options = ["-Wl,--no-as-needed", "-l:libstdc++.so.6"]
    runner = build(C / "runner.c", tmp_path / "runner", cflags=SANITIZED, options=options)
    sanitizer = Sanitizer(tmp_path)
    assert harness.observe(runner, **sanitizer.variables) == observed
    assert sanitizer.findings() == []


def test_the_quickstart_runs(tmp_path):
    program = build(ROOT / "examples/c/quickstart.c", tmp_path / "q", options=["-pedantic"])
    printed = harness.run(program, KERNBIND_DEVICE="emulator")
    assert "Refused, as it should be: saxpy: parameter 2" in printed
    assert printed.endswith("1000 values correct on CPU emulator\n")


@dataclass
class Package:
    spec: tuple
    path: str

    @classmethod
    def of(cls, spec, core, folder):
        arguments = spec, "--runtime", core.stem
        command("generate", *arguments, "--target", "python", "--out", folder / "python")
        return cls(arguments, os.pathsep.join(map(str, [folder / "python", core.parent])))


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ledger")
    return Package.of(harness.LEDGER / "ledger.ds", harness.LEDGER / "ledger_core.py", folder)


def test_every_member_and_misuse_of_the_ledger_is_clean_and_a_leak_would_show(ledger, tmp_path):
    program = build(C / "ledger.c", tmp_path / "ledger", *ledger.spec, cflags=SANITIZED)
    sanitizer = Sanitizer(tmp_path)
    assert harness.run(program, PYTHONPATH=ledger.path, **sanitizer.variables) == "done\n"
    assert sanitizer.findings() == []
    harness.run(program, "leak", PYTHONPATH=ledger.path, **sanitizer.variables)
    assert any("libledger.so" in line for line in sanitizer.findings())


class Lodger:
    """A release of `lodger.ds`: its Python package, its library, and `host.c` built against it."""

    def __init__(self, folder, *, later):
        text = (C / "lodger.ds").read_text()
        (folder / "lodger.ds").write_text(text.replace("    //+", "   ") if later else text)
        self.package = Package.of(folder / "lodger.ds", C / "lodger_core.py", folder)
        spec, options = self.package.spec, ["-rdynamic", "-Wl,-z,lazy", *["-DLATER"] * later]
        self.program = build(C / "host.c", folder / "host", *spec, cflags="-O0", options=options)
        self.library = Path(command("library", *spec, CFLAGS="-O0"))

    def __call__(self, *arguments, **variables):
        variables = {"PYTHONPATH": self.package.path, "KERNBIND_PYTHON": "", **variables}
        return harness.run(self.program, *arguments, **variables)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Lodger(tmp_path_factory.mktemp("a host, é"), later=False)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return Lodger(tmp_path_factory.mktemp("later"), later=True)


@pytest.mark.parametrize(
    "check", ["threads", "never_waits", "memory", "errors_as_arguments", "wide_records"]
)
def test_the_host_finds_nothing_wrong_with(host, check):
    assert host(check) == ""


def test_it_runs_the_python_that_built_it_and_imports_no_numpy(host):
    executable, has_numpy = host("load").split()
    assert (Path(executable).parent, has_numpy) == (Path(sys.executable).parent, "False")


def test_another_python_leaves_signals_and_locale_alone_and_loses_no_output(host, tmp_path):
    venv.create(tmp_path / "my é", symlinks=True)
    python = tmp_path / "my é/bin/python"
    assert host("leaves_alone", KERNBIND_PYTHON=python, LC_ALL="C.UTF-8") == f"{python} grü"


def test_it_exits_with_live_handles_and_threads_inside_calls(host):
    assert host("exits") == "busy 0\nfarewell\n"


def test_the_last_release_is_acted_on_after_the_cores_exit_functions(host):
    assert host("last_release") == "has ended: [True]\n"


def test_a_missing_package_names_the_command_that_writes_it(host):
    assert "`kernbind generate --target python` writes it" in host("load", PYTHONPATH="")


def test_a_moved_field_and_a_handle_that_is_no_more_are_refused(host):
    assert "it lacks `struct:Room mood:mood@8`, `handle:Room`. Build" in host("outdated")


def test_a_library_that_is_kept_is_known_again(host, tmp_path):
    for _ in range(2):
        kept = command("library", *host.package.spec, "--out", tmp_path, CFLAGS="-O0")
    assert Path(kept).read_bytes() == host.library.read_bytes()


def test_each_failed_load_says_why_and_can_be_tried_again(host, tmp_path):
    generated, _ = host.package.path.split(os.pathsep)
    mend = shlex.join(["cp", str(C / "lodger_core.py"), str(tmp_path)])
    printed = host("retry", mend, PYTHONPATH=f"{generated}{os.pathsep}{tmp_path}")
    absent, wrong, lacking, loaded = printed.splitlines()
    assert absent.startswith("3: Cannot run /no such/python: No such file")
    assert wrong.startswith("3: true is not a Python that starts. Set KERNBIND_PYTHON")
    assert lacking.startswith("3: liblodger.so cannot import `lodger")
    assert "No module named 'lodger_core'" in lacking
    assert loaded.endswith(" False")


def test_a_python_that_cannot_start_does_not_end_the_host(host):
    assert "is not a Python that starts" in host("load", PYTHONHOME="/nowhere")


def test_a_python_with_no_shared_library_is_named(host, tmp_path):
    fake = "import sysconfig; sysconfig.get_config_vars()['LDVERSION'] = '3.99'"
    (tmp_path / "sitecustomize.py").write_text(fake)
    python = sys.executable.replace("/bin/", "/bin/./")
    printed = host("load", KERNBIND_PYTHON=python, PYTHONPATH=tmp_path)
    assert printed.startswith(f"3: {python} has no shared libpython3.99.so")


def test_a_result_that_is_not_as_declared_is_an_error_that_leaks_no_key(host):
    unknown, cyclic, key, huge, leaving = host("bad_results").splitlines()
    assert "result[1] is not as declared: TypeError: a value cannot hold a object" in unknown
    assert "nests over 256 deep" in cyclic
    assert "result[0] is not as declared" in key
    assert "OverflowError" in huge
    assert leaving.startswith("lodger_run: SystemExit: 3")


def test_an_older_caller_runs_with_a_later_library(host, later):
    assert host("describe") == "(Room(number=4, mood=<Mood.CALM: 1>),)\n"
    printed = host("describe", LD_LIBRARY_PATH=later.library.parent, PYTHONPATH=later.package.path)
    assert printed == "(Room(number=4, mood=<Mood.CALM: 1>, view='sea'), 7)\n"


def test_a_member_added_to_the_spec_and_the_core_is_callable(later):
    assert later("describe").endswith("\n2\n")


def test_a_later_caller_is_refused_by_name(host, later):
    printed = later("describe", LD_LIBRARY_PATH=host.library.parent, PYTHONPATH=host.package.path)
    for lacking in ("enum:Mood Eager=2", "view:string@16", "describe_options", "`lodger_added`"):
        assert lacking in printed


def test_a_package_that_does_not_match_is_refused_by_name(host, later):
    printed = later("load", PYTHONPATH=host.package.path)
    assert printed.startswith("3: liblodger.so does not match the Python package `lodger`")
    assert "`lodger_contract.Mood.EAGER`, the field `view` of `Room`" in printed


def test_two_libraries_start_at_once_in_one_process(host, ledger):
    other = command("library", *ledger.spec, CFLAGS="-O0")
    host("two_libraries", other, PYTHONPATH=f"{host.package.path}{os.pathsep}{ledger.path}")


def test_it_serves_a_running_python_its_forks_and_other_targets_members(host):
    script = f"""if True:
        import ctypes, os
        library = ctypes.PyDLL({str(host.library)!r})
        assert library.lodger_connect(None, 0, None) == 0
        token, is_core = ctypes.c_uint64(), ctypes.c_bool()
        assert library.lodger_token(ctypes.byref(token), None) == 0
        assert library.lodger_for_another(token, ctypes.byref(is_core), None) == 0
        if not os.fork():
            os._exit(library.lodger_token(ctypes.byref(token), None))
        import lodger_core
        print(is_core.value, lodger_core.Token.live, os.wait()[1])
    """
    assert harness.run(sys.executable, "-c", script, PYTHONPATH=host.package.path) == "True 1 0\n"


def test_it_exports_only_the_abi(host):
    listed = harness.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", host.library)
    names = """connect describe equal for_another free hash keep live_handles lodge release retain
        run token"""
    assert listed.split() == [f"lodger_{name}" for name in names.split()]
