"""Other libraries' GPU arrays and streams, and their graph captures."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.bindings import driver as cu

import kernbind as kb
from tests import standin
from tests.runtime.cuda import library
from tests.standin.harness import ok
from tests.support import SAXPY

PENDING = kb.EventStatus.PENDING


@pytest.fixture
def saxpy(compiled):
    return compiled(SAXPY).kernel("saxpy")


@pytest.fixture
def x(device):
    return device.from_array([1, 2, 3, 4], np.float32)


@pytest.fixture
def theirs(x):
    stream = library.Stream()
    yield stream
    stream.close()


@pytest.mark.parametrize("array", [library.Interface, library.Capsule])
def test_a_gpu_array_goes_into_dispatch_and_wrap(device, saxpy, x, array):
    saxpy.dispatch([1.0, array(x[2:]), array(x), 2], 1).wait()
    wrapped = device.wrap(array(x))
    assert (wrapped.address, wrapped.read().tolist()) == (x.address, [4, 6, 3, 4])
    with pytest.raises(kb.InvalidStateError, match="cuda:0"):
        device.wrap(array(kb.gpu(1).zeros(1, np.float32)))


def test_a_dlpack_producer_is_told_the_stream(device, saxpy, x):
    array, stream = library.Capsule(x), device.stream()
    for given, expected in ((None, 1), (stream, stream.address)):
        saxpy.launch([1.0, array, None, 0], 1, stream=given)
        assert array.stream == expected


def test_the_interfaces_stream_is_waited_for(device, saxpy, x):
    producer, y = device.stream(), device.zeros(4, np.float32)
    array = library.Interface(x, stream=producer.address)
    with standin.paused():
        saxpy.dispatch([1.0, x, x, 4], 1, stream=producer)
        saxpy.dispatch([1.0, array, y, 4], 1)
    assert y.read().tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("keep", ["wrap", "pipeline"])
def test_an_array_that_is_kept_is_ready_on_every_stream(device, saxpy, x, keep):
    producer, pipeline = device.stream(), device.pipeline()
    array = library.Interface(x, stream=producer.address)
    keeper = {
        "wrap": lambda: device.wrap(array),
        "pipeline": lambda: pipeline.add_dispatch(saxpy, [1.0, array, x, 4], 1),
    }[keep]
    with ThreadPoolExecutor(1) as pool, standin.paused():
        saxpy.dispatch([1.0, x, x, 4], 1, stream=producer)
        assert not wait([pool.submit(keeper)], timeout=0.2).done


@pytest.mark.parametrize("export", ["__dlpack__", "__cuda_array_interface__"])
def test_exported_memory_outlasts_the_consumers_work_on_the_default_stream(device, saxpy, export):
    buffer = device.zeros(4, np.float32)
    exported = buffer.__dlpack__() if export == "__dlpack__" else getattr(buffer, export)
    theirs = kb.argument_bytes(buffer.address.to_bytes(8, "little"))
    with standin.paused():
        saxpy.dispatch([1.0, theirs, theirs, 4], 1)
        del buffer, exported
    device.synchronize()
    assert standin.take_violations() == []


def test_the_interface_is_read_in_full(device, saxpy, x):
    strided = library.Interface(x, shape=(2,), strides=(8,))
    assert device.wrap(strided).read().tolist() == [1, 3]
    for changes, expected in [
        ({"data": (x.address, True)}, "read-only"),
        ({"mask": strided}, "masked"),
        ({"stream": 0}, "stream 0"),
        ({"stream": -1}, "stream -1"),
        ({"stream": "default"}, "stream 'default'"),
        ({"typestr": 4}, "malformed"),
        ({"shape": (-1,)}, "malformed"),
        ({"data": (-8, False)}, "malformed"),
        ({"typestr": ">f4"}, ">f4"),
        ({"strides": (4, 4)}, "malformed"),
    ]:
        with pytest.raises(kb.InvalidArgumentError, match=expected):
            saxpy.dispatch([1.0, x, library.Interface(x, **changes), 4], 1)


def test_an_export_follows_the_interface(device, x):
    assert x[::-2].__cuda_array_interface__ == {
        "version": 3,
        "shape": (2,),
        "typestr": "<f4",
        "data": (x.address + 12, False),
        "strides": (-8,),
        "stream": 1,
    }
    assert x[:0].__cuda_array_interface__["data"] == (0, False)
    for dtype in (np.dtype(kb.bfloat16), np.dtype("u1, f4", align=True)):
        interface = x.view(dtype).__cuda_array_interface__
        assert device.wrap(SimpleNamespace(__cuda_array_interface__=interface)).dtype == dtype


@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_an_export_makes_the_consumers_stream_wait(device, saxpy, x, theirs, protocol):
    with standin.paused():
        saxpy.dispatch([1.0, x, x, 4], 1, stream=device.stream())
        if protocol == "dlpack":
            x.__dlpack__(stream=theirs.handle)
        stream = theirs.handle if protocol == "dlpack" else x.__cuda_array_interface__["stream"]
        assert cu.cuStreamQuery(stream) == (cu.CUresult.CUDA_ERROR_NOT_READY,)
    assert library.read(x.address, 4, stream) == [2, 4, 6, 8]


def test_the_interfaces_consumer_keeps_the_memory_past_close(device, x):
    address, _ = x.__cuda_array_interface__["data"]
    x.close()
    device.synchronize()
    assert library.read(address, 4, 1) == [1, 2, 3, 4]


def test_raw_addresses_go_in_and_out(device, x):
    assert device.wrap_address(x.address + 8, 2, np.float32).read().tolist() == [3, 4]
    with pytest.raises(kb.InvalidStateError, match="not all on cuda:1"):
        kb.gpu(1).wrap_address(x.address, 4, np.float32)
    with pytest.raises(kb.InvalidArgumentError, match="0x0"):
        device.wrap_address(0, 4, np.float32)


def test_a_foreign_stream_takes_work_and_may_go_before_its_event(device, saxpy, x):
    stream = library.Stream()
    saxpy.dispatch([1.0, x, x, 4], 1, stream=stream)
    event = x.scale(2, SimpleNamespace(cuda_stream=stream.handle))
    assert library.read(x.address, 4, stream.handle) == [4, 8, 12, 16]
    stream.close()
    event.wait()


def test_read_follows_work_on_a_foreign_stream(saxpy, x, theirs):
    with ThreadPoolExecutor(1) as pool:
        with standin.paused():
            saxpy.dispatch([1.0, x, x, 4], 1, stream=theirs)
            values = pool.submit(x.read)
            assert not wait([values], timeout=0.05).done
        assert values.result().tolist() == [2, 4, 6, 8]


def test_a_stream_of_another_device_is_refused(saxpy, x):
    other = kb.gpu(1).stream()
    with pytest.raises(kb.InvalidStateError, match="not on cuda:0"):
        saxpy.dispatch([1.0, x, x, 4], 1, stream=SimpleNamespace(cuda_stream=other.address))


def test_work_on_a_capturing_stream_is_captured(device, x, theirs):
    pipeline, dropped = device.pipeline(), device.zeros(4, np.float32)
    pipeline.add("elementwise_add", [x[::-1], x], x)
    ok(cu.cuStreamBeginCapture(theirs.handle, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    saxpy = device.compile(SAXPY).kernel("saxpy")
    event = saxpy.dispatch([1.0, x, x, 4], 1, stream=theirs)
    pipeline.run(theirs)
    with pytest.raises(kb.InvalidStateError, match="captured"):
        event.wait()
    with pytest.raises(kb.InvalidStateError, match="captured"):
        saxpy.launch([1.0, x, x, 4], 1, stream=theirs)
    del saxpy, dropped  # Neither a free nor a lost module may spoil the graph.
    pipeline.close()
    graph = ok(cu.cuStreamEndCapture(theirs.handle))
    device.synchronize()
    assert x.read().tolist() == [1, 2, 3, 4]

    executable = ok(cu.cuGraphInstantiate(graph, 0))
    ok(cu.cuGraphLaunch(executable, theirs.handle))
    assert library.read(x.address, 4, theirs.handle) == [10] * 4
    ok(cu.cuGraphExecDestroy(executable))
    ok(cu.cuGraphDestroy(graph))


@pytest.mark.parametrize("whose", ["ours", "blocking"])
def test_nothing_of_ours_spoils_a_capture(device, saxpy, x, whose):
    ours = device.stream()
    handle = ours.address if whose == "ours" else int(ok(cu.cuStreamCreate(0)))
    stream = ours if whose == "ours" else SimpleNamespace(cuda_stream=handle)
    saxpy.dispatch([1.0, x, x, 4], 1)
    ok(cu.cuStreamBeginCapture(handle, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    arrays = [library.Interface(x, stream=1), library.Capsule(x)]
    assert "captured" in repr(saxpy.dispatch([1.0, *arrays, 4], 1, stream=stream))
    device.empty(1, np.int8)
    x.__dlpack__(stream=handle)
    with pytest.raises(kb.InvalidStateError, match="captured"):
        x.copy_to(kb.gpu(1).empty(4, np.float32), stream)
    ok(cu.cuGraphDestroy(ok(cu.cuStreamEndCapture(handle))))


@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize("key", [np.s_[:4], np.s_[::-2]])
def test_copy_to_reaches_another_gpu(device, own_stream, key):
    values, stream = np.arange(8.0), device.stream() if own_stream else None
    source, target = device.from_array(values), kb.gpu(1).zeros(8, np.float64)
    source[::2].scale(1).wait()
    with standin.paused():
        source.scale(2, stream)
        event = source[key].copy_to(target[key], stream)
        source.close()
        assert event.poll() is PENDING
    expected = np.zeros(8)
    expected[key] = 2 * values[key]
    np.testing.assert_array_equal(target.read(), expected)


def test_another_devices_buffer_is_refused_by_sessions_and_built_ins(device, x):
    other = kb.emulator().zeros(4, np.float32)
    with device.session() as session:
        for use in (
            session.bind,
            session.fill_zero,
            x.copy_to,
            lambda b: device.run("relu", [b], x),
        ):
            with pytest.raises(kb.InvalidStateError, match="emulator"):
                use(other)
