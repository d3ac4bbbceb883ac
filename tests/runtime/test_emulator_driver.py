"""What the emulator does that a GPU does not: explain a fault, survive it, and be interrupted."""

import threading
import time

import numpy as np
import pytest

import kernbind as kb
from kernbind_runtime.drivers.emulator.queue import Crew
from tests.behaviour.gate import GATE, Gate
from tests.support import SAXPY, run_script


@pytest.fixture(scope="module")
def emulator():
    return kb.emulator()


@pytest.fixture(scope="module")
def saxpy(emulator):
    return emulator.compile(kb.ProgramText(kb.ProgramFormat.CUDA, SAXPY, "mine.cu")).kernel("saxpy")


@pytest.fixture
def overrun(emulator, saxpy):
    """Dispatches a kernel that reads one element past `x`."""
    x, y = emulator.zeros(300, np.float32), emulator.zeros(301, np.float32)
    return lambda stream=None: saxpy.dispatch([1.0, x, y, 301], 2, stream=stream)


def test_a_fault_names_the_line_thread_block_and_buffer(overrun):
    with pytest.raises(kb.KernelFaultError) as caught:
        overrun().wait()
    for part in (
        "saxpy",
        "mine.cu:4",
        "(44, 0, 0)",
        "(1, 0, 0)",
        "Buffer[float32] of shape (300,)",
    ):
        assert part in caught.value.message


def test_the_device_survives_a_fault_and_its_event_stays_failed(emulator, overrun):
    event = overrun()
    with pytest.raises(kb.KernelFaultError):
        emulator.zeros(1, np.int8).read()
    emulator.synchronize()
    assert event.poll() is kb.EventStatus.FAILED
    with pytest.raises(kb.KernelFaultError):
        event.wait()


@pytest.mark.parametrize("is_over", [False, True])
def test_a_fault_reaches_a_stream_through_others_that_are_idle(emulator, overrun, is_over):
    first, second, third = (emulator.stream() for _ in range(3))
    event = overrun(first)
    while is_over and event.poll() is kb.EventStatus.PENDING:
        pass
    second.wait(event)
    relayed = second.record()
    while is_over and relayed.poll() is kb.EventStatus.PENDING:
        pass
    third.wait(relayed)
    with pytest.raises(kb.KernelFaultError):
        third.synchronize()
    emulator.synchronize()


def test_a_fault_reaches_a_stream_that_waited_for_it(emulator, overrun):
    follower = emulator.stream()
    follower.wait(overrun(emulator.stream()))
    with pytest.raises(kb.KernelFaultError):
        follower.synchronize()
    emulator.synchronize()


def test_a_fault_is_kept_for_the_stream_that_had_it(emulator, overrun):
    stream = emulator.stream()
    event = overrun(stream)
    while event.poll() is kb.EventStatus.PENDING:
        pass
    emulator.zeros(1, np.int8).read()
    with pytest.raises(kb.KernelFaultError):
        stream.synchronize()
    emulator.synchronize()


def test_elementwise_indices_go_past_two_to_the_31(emulator):
    values = emulator.empty(2**31 + 40, np.int8)
    values.fill_zero()
    values[-2 :: -(2**30)].fill(3)
    emulator.run("elementwise_add", [values, values], values)
    assert values[-3:].read().tolist() == [0, 6, 0]
    assert values[37:40].read().tolist() == [0, 6, 0]


def test_a_failed_launch_copies_nothing_back(saxpy):
    y = np.zeros(301, np.float32)
    with pytest.raises(kb.KernelFaultError):
        saxpy.launch([1.0, np.ones(300, np.float32), y, 301], 2)
    assert not y.any()


def test_what_it_cannot_run_is_refused_by_name(emulator):
    program = emulator.compile("""
        __global__ void sample(cudaSurfaceObject_t s, float* out) { surf1Dread(out, s, 0); }
        __global__ void fine(float* out) { *out = 1; }""")
    out = np.zeros(1, np.float32)
    with pytest.raises(kb.UnsupportedError, match=r"suld\.b\.1d"):
        program.kernel("sample").dispatch([0, None], 1)
    program.kernel("fine").launch([out], 1, 1)
    assert out[0] == 1


def test_ctrl_c_stops_an_endless_kernel_and_the_device_goes_on():
    output = run_script("""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        device = kb.emulator()
        spin = device.compile("__global__ void k(volatile int* p) { while (!*p); }").kernel("k")
        flag = device.zeros(1, np.int32)
        events = [spin.dispatch([flag], 64, stream=s) for s in (None, None, device.stream())]
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            flag.read()
        except KeyboardInterrupt:
            print(*(event.poll().name for event in events))
        flag.write([1])
        spin.launch([flag], 1)
        spin.dispatch([device.zeros(1, np.int32)], 64)  # Nor does it hold up the exit.
        """)
    assert output == "FAILED FAILED FAILED\n"


def test_streams_run_side_by_side_and_keep_no_threads(emulator):
    gate = Gate(emulator, emulator.compile(GATE))
    before = threading.active_count()
    streams = [emulator.stream() for _ in range(12)]
    assert threading.active_count() <= before
    for stream in streams:
        gate.hold(stream)
    gate.open()  # This runs while all twelve are at work.
    emulator.synchronize()
    deadline = time.monotonic() + 30
    while threading.active_count() > before + 1 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert threading.active_count() <= before + 1


def test_a_thread_that_finishes_while_another_is_hired_leaves_no_more_standing_by(monkeypatch):
    crew, hire = Crew(), Crew._hire
    finish, finished = threading.Event(), threading.Semaphore(0)
    running = threading.Semaphore(0)

    def job():
        running.release(), finish.wait(), finished.release()

    def hire_slowly(self):
        finish.set()
        time.sleep(0.2)
        hire(self)

    for _ in range(2):
        crew.calls.put(job), running.acquire()
    monkeypatch.setattr(Crew, "_hire", hire_slowly)
    crew.calls.put(job)
    for _ in range(3):
        finished.acquire()
    deadline = time.monotonic() + 10
    while len(crew._threads) > 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(crew._threads) == 2
    crew.dismiss()
