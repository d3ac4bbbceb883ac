"""A kernel on a GPU."""

from __future__ import annotations

from cuda.bindings import driver as cu

from kernbind_contract import KernelResources
from kernbind_runtime.drivers.cuda.context import Context
from kernbind_runtime.drivers.cuda.status import failure, raise_unknown_status, wrapped
from kernbind_runtime.drivers.protocol import InlineLaunch

# `Context.queue`, unrolled for the usual case.
_INLINE_LAUNCH = """\
if get_current() == is_primary:
    try:
        status = launch_kernel(function, gx, gy, gz, bx, by, bz, shared, on, block.address, 0)[0]
    except (KeyError, ValueError) as error:
        raise_unknown_status(launch_kernel, error)
    if status: raise failure(launch_kernel, status)
else:
    launch(gx, gy, gz, bx, by, bz, shared, int(on), block.address)"""


class CudaFunction:
    def __init__(self, context: Context, handle: cu.CUfunction) -> None:
        self._context = context
        self._handle = handle
        self.max_threads = self._attribute("MAX_THREADS_PER_BLOCK")
        self.resources = KernelResources(
            registers=self._attribute("NUM_REGS"),
            shared_bytes=self._attribute("SHARED_SIZE_BYTES"),
            local_bytes=self._attribute("LOCAL_SIZE_BYTES"),
            spill_bytes=0,
        )

    def launch(self, *arguments: int) -> None:
        *shape, stream, values = arguments
        self._context.queue(cu.cuLaunchKernel, self._handle, *shape, wrapped(stream), values, 0)

    @property
    def inline_launch(self) -> InlineLaunch:
        scope = {
            "get_current": cu.cuCtxGetCurrent,
            "is_primary": (cu.CUresult.CUDA_SUCCESS, self._context.handle),
            "launch_kernel": cu.cuLaunchKernel,
            "function": self._handle,
            "failure": failure,
            "raise_unknown_status": raise_unknown_status,
            "launch": self.launch,
        }
        return InlineLaunch(_INLINE_LAUNCH, scope, wrapped)

    def allow_shared(self, nbytes: int) -> None:
        key = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        self._context.call(cu.cuFuncSetAttribute, self._handle, key, nbytes)

    def resident_workgroups(self, threads: int, shared_bytes: int) -> int:
        query = cu.cuOccupancyMaxActiveBlocksPerMultiprocessor
        return int(self._context.call(query, self._handle, threads, shared_bytes))

    def _attribute(self, name: str) -> int:
        key = getattr(cu.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")
        return int(self._context.call(cu.cuFuncGetAttribute, key, self._handle))
