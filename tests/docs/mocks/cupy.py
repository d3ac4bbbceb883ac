"""As much of CuPy as the manual's sample uses, over the stand-in driver."""

from types import SimpleNamespace

import numpy as np

import kernbind as kb
from tests.runtime.cuda import library

float32 = np.float32
_entered = []


class Stream:
    def __init__(self, non_blocking):
        self.stream = library.Stream()
        self.ptr = self.stream.handle

    def __enter__(self):
        _entered.append(self)
        return self

    def __exit__(self, *_):
        _entered.pop().stream.close()


class Array(library.Capsule):
    def get(self):
        """Ordered by the current stream alone, so the stand-in objects to work on any other."""
        return float32(library.read(self.buffer.address, self.buffer.size, _entered[-1].ptr))


def ones(shape, dtype):
    return Array(kb.gpu().from_array(np.ones(shape, dtype)))


cuda = SimpleNamespace(Stream=Stream)
