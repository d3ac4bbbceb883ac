"""Capturing a stream into a graph, and launching graphs."""

import ctypes
import threading

from tests.standin import capture
from tests.standin.api import contexts
from tests.standin.api.streams import current_queue, named_by
from tests.standin.entries import Handle, Int, Pointer, entry
from tests.standin.state import Resource, misuse, require

NOT_CAPTURING, ACTIVE, INVALIDATED = range(3)


class Graph(Resource):
    kind = "graph"
    invalid = "INVALID_VALUE"

    def __init__(self, context, steps):
        self.context = context
        self.steps = steps


class Executable(Resource):
    kind = "graph"
    invalid = "INVALID_VALUE"

    def __init__(self, graph):
        self.context = graph.context
        self.steps = graph.steps
        self.last_launch = {}


@entry(10010)
def cuStreamBeginCapture(stream: Handle, mode: Int):
    queue = current_queue(stream)
    require(mode in capture.MODES)
    require(queue is not queue.context.legacy, "STREAM_CAPTURE_UNSUPPORTED")
    require(not queue.capture, "ILLEGAL_STATE")
    capture.Capture(queue, mode)


@entry(10010)
def cuThreadExchangeStreamCaptureMode(mode: Pointer(Int)):
    """The shim does the work. It comes here only to be recorded, or to be made to fail."""


@entry(10000)
def cuStreamIsCapturing(stream: Handle, status: Pointer(Int)):
    queue = named_by(stream)
    require(not capture.blocking_legacy(queue), "STREAM_CAPTURE_IMPLICIT")
    if queue.capture:
        status[0] = ACTIVE if queue.capture.valid else INVALIDATED
    else:
        status[0] = NOT_CAPTURING


@entry(10000)
def cuStreamEndCapture(stream: Handle, handle: Pointer(Handle)):
    queue = current_queue(stream)
    ending, handle[0] = queue.capture, 0
    require(ending, "ILLEGAL_STATE")
    if queue is not ending.origin:
        capture.refuse([ending], "the capture began on another stream", "STREAM_CAPTURE_UNMATCHED")
    ending.end()
    if ending.mode != capture.RELAXED and ending.thread is not threading.current_thread():
        raise misuse("STREAM_CAPTURE_WRONG_THREAD", "the capture began on another thread")
    ending.check()
    if len(ending.behind[queue]) < len(ending.steps):
        raise misuse("STREAM_CAPTURE_UNJOINED", "a stream that joined the capture has not rejoined")
    handle[0] = Graph(queue.context, ending.steps).publish()


@entry(11040, unsafe=True)
def cuGraphInstantiateWithFlags(handle: Pointer(Handle), graph: Graph, flags: ctypes.c_uint64):
    contexts.require_current(graph.context, "graph", "INVALID_VALUE")
    if flags:
        raise misuse("NOT_SUPPORTED", "the stand-in lacks the flags of instantiation")
    handle[0] = Executable(graph).publish()


@entry(10000)
def cuGraphLaunch(graph: Executable, stream: Handle):
    queue = current_queue(stream)
    contexts.require_current(graph.context, "graph", "INVALID_VALUE")
    capture.refuse([queue.capture], "a graph is launched on a capturing stream")
    queue.submit(after=graph.last_launch)
    for step in graph.steps:
        step(queue)
    graph.last_launch = queue.clock


@entry(10000, unsafe=True)
def cuGraphExecDestroy(graph: Executable):
    """Launches that are under way finish."""
    graph.retire()


@entry(10000)
def cuGraphDestroy(graph: Graph):
    graph.retire()
