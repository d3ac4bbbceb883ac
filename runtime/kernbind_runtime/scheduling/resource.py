"""Giving a driver's handles back."""

from __future__ import annotations

import atexit
import itertools
import os
import weakref
from collections.abc import Callable
from typing import TypeAlias

from kernbind_contract import ComputeError

Release: TypeAlias = Callable[[int], None]


class _Era:
    """The time during which a process's handles are good: until it forks, or begins to exit."""

    current: _Era

    def __init__(self) -> None:
        self.over = False

    @classmethod
    def end(cls) -> None:
        cls.current.over, cls.current = True, cls()


_Era.current = _Era()
os.register_at_fork(after_in_child=_Era.end)
atexit.register(_Era.end)  # Work may still be running, and the system takes all back anyway.


class Resource:
    """A driver's handle, given back when the last reference goes.

    Queued work holds a reference to all that it uses, so that is never too early. `owner` is
    whatever the handle depends on, and lives until it has been given back. With no `release`, the
    handle goes with its owner.
    """

    __slots__ = ("__weakref__", "_era", "_owner", "_release", "handle")

    def __init__(self, handle: int, release: Release | None, owner: object = None) -> None:
        self.handle = handle
        self._release = release
        self._owner = owner
        self._era = _Era.current

    def __del__(self) -> None:
        if self._release is None or self._era.over:
            return
        try:
            self._release(self.handle)
        except ComputeError:  # There is no caller to tell, and a failed device says so when used.
            return


class Claim:
    """What the open buffers over some memory hold, and queued work does not."""


class Memory(Resource):
    __slots__ = ("_claim", "nbytes", "serial")

    _serials = itertools.count()

    def __init__(
        self, address: int, nbytes: int, release: Release | None, owner: object = None
    ) -> None:
        super().__init__(address, release, owner)
        self.nbytes = nbytes
        self.serial = next(self._serials)
        """Unlike an address, never used again."""
        self._claim: Callable[[], Claim | None] = lambda: None

    def claim(self) -> Claim:
        if (claim := self._claim()) is None:
            self._claim = weakref.ref(claim := Claim())
        return claim

    @property
    def dropped(self) -> bool:
        return self._claim() is None
