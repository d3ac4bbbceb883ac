"""A kernel's generated function packs the bytes that the encoders do, or leaves it to them."""

import collections
import dataclasses
import math
import random
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import kernbind as kb
from kernbind_runtime.device import Device
from kernbind_runtime.drivers.protocol import DEFAULT_STREAM, DLPACK_CUDA, InlineLaunch
from kernbind_runtime.launch.arguments import Launch
from kernbind_runtime.launch.encoders import ArgumentEncoder
from kernbind_runtime.launch.unrolled import unrolled

NUMBERS = ["bool", "signed char", "unsigned short", "int", "unsigned long long", "Mode"]
NUMBERS += ["__half", "float", "double", "cuFloatComplex"]
ARRAYS = ["float*", "const float*", "float4*", "void*", "cuFloatComplex*"]
ARRAYS += ["kb::View<float, 0>", "kb::View<float, 1>", "kb::View<const float, 2>"]
TYPES = [*NUMBERS, *ARRAYS, "Pair", "Nested"]
SOURCE = """
#include <cuComplex.h>
#include <cuda_fp16.h>
#include <kernbind.cuh>
enum Mode { A, B };
struct Pair { char tag; double in; };
struct Nested { Pair pair; float* data; short few[3]; };
""" + "".join(f"__global__ void k{i}(char, {each} v) {{}}\n" for i, each in enumerate(TYPES))

Swapped = collections.namedtuple("Swapped", "in_ tag")
Pair = dataclasses.make_dataclass("Pair", ["tag", "in_"])
Longer = dataclasses.make_dataclass("Longer", ["tag", "in_", "more"])


class Both:
    """One kernel, launched both ways with nothing but a list behind it."""

    def __init__(self, program, declared, device=None):
        launcher = program.kernel(f"k{TYPES.index(declared)}")._core.launcher
        self._device, self._seen = device or launcher.device, []
        self._encoder, self._limits = ArgumentEncoder(launcher.entry), launcher.limits
        source = "seen.append((bytes(block.data), (gx, gy, gz), (bx, by, bz)))"
        self._queue = unrolled(
            lambda *_: None,
            [each.type for each in launcher.entry.parameters],
            self._device,
            launcher.limits,
            InlineLaunch(source, {"seen": self._seen}),
            [launcher.module],
        )

    def is_quick(self, value):
        if self._queue([np.int8(1), value], 1, 1, None, 0) is None:
            return False
        launch = Launch(self._device, DEFAULT_STREAM)
        expected = self._encoder.encode([np.int8(1), value], launch)
        assert self._seen.pop()[0] == b"".join(expected), value
        return True

    def shape(self, workgroups, size):
        return self._queue([1, 1], workgroups, size, None, 0) and self._seen.pop()[1:]


@pytest.fixture(scope="module")
def program():
    return kb.emulator().compile(SOURCE)


def some_numbers(rng):
    edges = [sign * 2**bits + by for bits in (7, 16, 31, 64) for sign in (1, -1) for by in (-1, 0)]
    reals = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-50, 50) for _ in range(20)]
    kinds = (np.bool, np.int8, np.uint64, np.longlong, np.float16, np.float32, np.longdouble)
    special = [65519.0, 65520.0, math.inf, math.nan, -0.0, 10**400, 1j, Fraction(1, 3), "1", None]
    others = [np.float64(1e300), np.uint64(2**64 - 1), np.array(1), True]
    return [0, 1, *edges, *reals, *(kind(1) for kind in kinds), *special, *others]


def some_buffers():
    device = kb.emulator()
    table, closed = device.zeros((4, 8), np.float32), device.zeros((4, 8), np.float32)
    row, raw = table[0], device.zeros(64, np.uint8)
    closed_ones = [closed, closed[0], closed[0, 0]]
    closed.close()
    return [
        *(table, table.T, table[::-1, ::2], table[:0], table[0, 0], table.view(np.int32)),
        *(row, row[1:], row[::2], row[:0], row.view(np.complex64), row.view("V16")),
        *(raw[1:17].view(np.float32), raw[1:17].view(np.float32)[:0], *closed_ones),
        device.zeros(4, "f4,u1").view(np.uint8).reshape((4, 5))[:, :4].view(np.float32)[:, 0],
        kb.emulator(sanitize=not device._core.hardware.audited).zeros(8, np.float32),
        *(None, 0, device, np.zeros(8, np.float32), kb.argument_buffer(row)),
    ]


def some_pairs(rng):
    numbers = [1, 2, 3, 2.5, 300, None]
    forms = [
        *(tuple, list, Swapped._make, lambda v: Pair(*v), lambda v: Longer(*v, 0)),
        *(lambda v: v[:1], lambda v: (*v, 0), lambda v: "ab", lambda v: b"ab"),
        *(lambda v: {"in": v[0], "tag": v[1]}, lambda v: {"tag": v[0], "in_": v[1]}),
        lambda v: {"tag": v[0], "in": v[1], "more": 0},
    ]
    return [form(rng.choices(numbers, k=2)) for form in forms * 8]


@pytest.fixture(scope="module")
def binary(program):
    return kb.emulator().compile(program.binary(kb.ProgramFormat.PTX))


@pytest.mark.parametrize(
    ("form", "declared"),
    [
        *(("program", each) for each in TYPES),
        *(("binary", each) for each in ("int", "double", "unsigned long long", "float*")),
    ],
)
def test_what_is_packed_quickly_is_what_the_encoders_accept(request, form, declared):
    rng, both = random.Random(7), Both(request.getfixturevalue(form), declared)
    pairs, buffers = some_pairs(rng), some_buffers()
    few = [(1, 2, 3), [4, 5, 6], (1, 2), "abc", (1, 2, 2**15)]
    nested = [[pair, rng.choice(buffers), rng.choice(few)] for pair in pairs * 3]
    # Twice, since what is quick depends on what came before.
    values = [*some_numbers(rng), *buffers, *pairs, *nested] * 2
    rng.shuffle(values)
    assert sum(map(both.is_quick, values)) > 0


def test_the_forms_that_other_languages_pass_are_quick(program):
    table = kb.emulator().zeros((4, 8), np.float32)
    usual = {
        "int": np.int64(3),
        "float": np.float64(0.1),
        "float4*": table.view("V16"),
        "kb::View<const float, 2>": table.T,
        "Nested": {"pair": [1, 2.0], "data": table, "few": [1, 2, 3]},
    }
    assert all(Both(program, declared).is_quick(value) for declared, value in usual.items())


def test_an_alignment_stricter_than_a_buffers_kind_is_checked_each_time():
    source = "struct alignas(512) Page { char bytes[512]; }; __global__ void k(Page* page) {}"
    kernel, raw = kb.emulator().compile(source).kernel("k"), kb.emulator().zeros(1024, np.uint8)
    kernel.dispatch([raw[:512].view("V512")], 1)
    with pytest.raises(kb.InvalidArgumentError, match="not aligned to 512"):
        kernel.dispatch([raw[256:768].view("V512")], 1)


def test_each_form_of_a_shape_gives_its_axes(program):
    shape = Both(program, "int").shape
    assert shape(3, None) == ((3, 1, 1), (256, 1, 1))
    assert shape(2**31 - 1, 1024) == ((2**31 - 1, 1, 1), (1024, 1, 1))
    assert shape(kb.WorkgroupCount(2, 3, 4), kb.WorkgroupSize(5, 6)) == ((2, 3, 4), (5, 6, 1))
    assert shape((2, 3), (np.int8(4), 5, 6)) == ((2, 3, 1), (4, 5, 6))
    assert shape((2, 0), 1) is None
    for size in (True, 1025, (32, 33), (1, 1, 65), kb.WorkgroupSize(1.0)):
        with pytest.raises(kb.InvalidArgumentError, match="workgroup_size"):
            shape(1, size)


def test_dispatches_of_one_batch_have_distinct_events(program):
    first, second = (program.kernel("k0").dispatch([0, True], 1) for _ in range(2))
    assert len({first, second, first}) == 2


@pytest.fixture
def torch(monkeypatch):
    """PyTorch, with its CPU tensors passing for those of GPU 0."""
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "get_device", lambda self: getattr(self, "gpu", 0))
    return torch


@pytest.fixture
def gpu():
    """A device whose driver does nothing, and has always finished."""
    hardware = kb.emulator()._core.hardware
    hardware = dataclasses.replace(hardware, location=(DLPACK_CUDA, 0), audited=False)
    driver = mock.Mock(hardware=hardware, borrow=lambda at, *_: at, capturing=lambda _: False)
    return Device("cuda:0", driver)


@pytest.mark.filterwarnings("ignore:.*(nested tensors|[Ss]parse)")
@pytest.mark.parametrize("declared", ARRAYS)
def test_tensors_are_packed_as_the_encoders_pack_them(program, torch, gpu, declared):
    table, elsewhere, shrunk = torch.zeros(4, 8), torch.zeros(8), torch.zeros(8)
    row, waves, elsewhere.gpu = table[1], torch.zeros(4, dtype=torch.complex64), 1
    values = [
        *(table, table.T, table[:0], table[:, :1], row, row[1:], row[::2], row[0], row.double()),
        *(row[:1].expand(4), waves, waves.conj(), waves[:1].conj().imag, torch.nn.Parameter(row)),
        *(elsewhere, shrunk, row.to_sparse(), torch.nested.nested_tensor([row, row])),
    ]
    both, rng = Both(program, declared, gpu), random.Random(7)
    assert sum(map(both.is_quick, rng.sample(values, len(values)))) > 0
    shrunk.untyped_storage().resize_(4)
    assert sum(map(both.is_quick, values)) > 0


def test_a_tensors_memory_lives_until_its_work_is_done_and_no_longer(program, torch, gpu):
    both, storages = Both(program, "float*", gpu), []
    for _ in range(300):
        tensor = torch.zeros(8)
        storages.append(weakref.ref(tensor.untyped_storage()))
        assert both.is_quick(tensor)
    del tensor
    assert 0 < sum(each() is not None for each in storages) <= 64
    gpu.scheduler.synchronize()
    assert not any(each() is not None for each in storages)


def test_threads_that_first_wrap_arrays_together_hand_off_on_one_stream(gpu):
    gpu.driver.create_stream.side_effect = lambda: time.sleep(0.01)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: gpu.scheduler.arrivals, range(4)))) == 1


def test_nothing_waits_where_no_library_handed_work_off(program, torch, monkeypatch):
    device, wait = kb.emulator(), mock.Mock()
    monkeypatch.setattr(torch.Tensor, "is_cuda", False)
    monkeypatch.setattr(device._core.scheduler, "wait_for_arrivals", wait)
    kernel = program.kernel(f"k{TYPES.index('float*')}")
    device.pipeline().add_dispatch(kernel, [0, device.wrap(torch.zeros(8))], 1)
    wait.assert_not_called()
