"""The host cost of launching a kernel through kernbind, beside cuda.core and the bare driver.

python benchmarks/dispatch.py          # over a do-nothing driver: the host's own code alone
python benchmarks/dispatch.py --gpu    # on the first GPU, the real driver's cost included
"""

import ctypes
import importlib.util
import re
import runpy
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import null_driver
import numpy as np
import targets
from cuda import core
from cuda.bindings import driver

import kernbind as kb

LENGTH = 1024
THREADS = 256
BLOCKS = LENGTH // THREADS
# Few enough for a real driver's queue, which would otherwise make the host wait for the GPU.
CALLS = 500
ROUNDS = 200

SAXPY = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""
OTHERS = """
#include <kernbind.cuh>
extern "C" __global__ void saxpy4(float a0, const float* x0, float* y0, int n0,
                                  float a1, const float* x1, float* y1, int n1,
                                  float a2, const float* x2, float* y2, int n2,
                                  float a3, const float* x3, float* y3, int n3) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n0) y0[i] += a0 * x0[i];
    if (i < n1) y1[i] += a1 * x1[i];
    if (i < n2) y2[i] += a2 * x2[i];
    if (i < n3) y3[i] += a3 * x3[i];
}
__global__ void add(const float* x, const float* y, float* z, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = x[i] + y[i];
}
__global__ void viewing(float a, kb::View<const float, 1> x, kb::View<float, 1> y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y(i) += a * x(i);
}
struct Bundle { float a; const float* x; float* y; int n; };
__global__ void bundled(Bundle b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < b.n) b.y[i] += b.a * b.x[i];
}
"""
SOURCE = SAXPY + OTHERS

BASELINE = "cuda.core.launch, as people call it"
TYPED = "a typed module's method"
DISPATCH = "kernel.dispatch([...])"
SIXTEEN = "  with sixteen arguments"
BUFFERS = "  with three buffers"
TENSORS = "  with three torch tensors"


def timers(statements: dict[str, str], **names: object) -> dict[str, timeit.Timer]:
    """Statements rather than functions, so that no figure includes a call of ours."""
    names.update(n=LENGTH, blocks=BLOCKS, threads=THREADS)
    return {
        label: timeit.Timer(statement, "import gc; gc.enable()", globals=names)
        for label, statement in statements.items()
    }


def peers() -> dict[str, timeit.Timer]:
    device = core.Device(0)
    device.set_current()
    stream = device.create_stream()
    program = core.Program(SAXPY, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
    kernel = program.compile("cubin").get_kernel("saxpy")
    x, y = (device.allocate(4 * LENGTH, stream=stream) for _ in range(2))

    addresses = [ctypes.c_uint64(int(buffer.handle)) for buffer in (x, y)]
    values = (ctypes.c_float(2), addresses[0], addresses[1], ctypes.c_int(LENGTH))
    pointers = (ctypes.c_void_p * len(values))(*(ctypes.addressof(each) for each in values))
    bare = timers(
        {"bare cuLaunchKernel": "launch(f, blocks, 1, 1, threads, 1, 1, 0, stream, address, 0)"},
        launch=driver.cuLaunchKernel,
        f=driver.CUfunction(int(kernel.handle)),
        stream=stream.handle,
        address=ctypes.addressof(pointers),
        kept_alive=(values, pointers),
    )
    return bare | timers(
        {
            "cuda.core.launch, all prebuilt": "launch(stream, config, kernel, a, x, y, length)",
            BASELINE: "launch(stream, LaunchConfig(grid=blocks, block=threads), kernel,"
            " a, x, y, np.int32(n))",
        },
        launch=core.launch,
        LaunchConfig=core.LaunchConfig,
        np=np,
        stream=stream,
        config=core.LaunchConfig(grid=BLOCKS, block=THREADS),
        kernel=kernel,
        a=np.float32(2),
        x=x,
        y=y,
        length=np.int32(LENGTH),
    )


def typed_module(device: kb.Device) -> object:
    with tempfile.TemporaryDirectory() as folder:
        source, module = Path(folder, "saxpy.cu"), Path(folder, "saxpy_kernels.py")
        source.write_text(SAXPY)
        command = [sys.executable, "-m", "kernbind_cli", "bind", str(source), "-o", str(module)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return runpy.run_path(str(module))["load"](device)


def ours(device: kb.Device) -> dict[str, timeit.Timer]:
    program = device.compile(SOURCE)
    x, y, z = (device.zeros(LENGTH, np.float32) for _ in range(3))
    return timers(
        {
            TYPED: "kernels.saxpy(2.0, x, y, n, workgroups=blocks, workgroup_size=threads)",
            "kernel.launcher()": "launch(2.0, x, y, n, workgroups=blocks, workgroup_size=threads)",
            DISPATCH: "saxpy.dispatch([2.0, x, y, n], blocks, threads)",
            "  with np.int64(n)": "saxpy.dispatch([2.0, x, y, np.int64(n)], blocks, threads)",
            "  with workgroup records": "saxpy.dispatch([2.0, x, y, n], count, size)",
            "  on a stream": "saxpy.dispatch([2.0, x, y, n], blocks, threads, stream)",
            "  with two kb::Views": "viewing.dispatch([2.0, x, y, n], blocks, threads)",
            "  with a struct": "bundled.dispatch([(2.0, x, y, n)], blocks, threads)",
            SIXTEEN: f"saxpy4.dispatch([{'2.0, x, y, n, ' * 4}], blocks, threads)",
            BUFFERS: "add.dispatch([x, y, z, n], blocks, threads)",
        },
        **{name: program.kernel(name) for name in program.kernel_names},
        launch=program.kernel("saxpy").launcher(),
        kernels=typed_module(device),
        np=np,
        count=kb.WorkgroupCount(BLOCKS),
        size=kb.WorkgroupSize(THREADS),
        stream=device.stream(),
        x=x,
        y=y,
        z=z,
    )


def with_tensors(device: kb.Device, real: bool) -> dict[str, timeit.Timer]:
    if not importlib.util.find_spec("torch"):
        return {}
    torch = importlib.import_module("torch")
    if real and not torch.cuda.is_available():
        return {}
    x, y, z = (torch.zeros(LENGTH, device="cuda" if real else "cpu") for _ in range(3))
    if not real:
        # They say that they are on GPU 0, through two getters that cost what the true ones do.
        # The do-nothing driver never reads their memory.
        torch.Tensor.is_cuda = torch.Tensor.is_cpu
        torch.Tensor.get_device = torch.Tensor.storage_offset
    statements = {TENSORS: "add.dispatch([x, y, z, n], blocks, threads)"}
    return timers(statements, add=device.compile(SOURCE).kernel("add"), x=x, y=y, z=z)


def raw_kernel(real: bool) -> dict[str, timeit.Timer]:
    """CuPy goes through CUDA's runtime, which needs a real driver."""
    if not (real and importlib.util.find_spec("cupy")):
        return {}
    cupy = importlib.import_module("cupy")
    x, y = (cupy.zeros(LENGTH, np.float32) for _ in range(2))
    call = "saxpy((blocks,), (threads,), (np.float32(2), x, y, np.int32(n)))"
    return timers(
        {"CuPy's RawKernel": call}, saxpy=cupy.RawKernel(SOURCE, "saxpy"), np=np, x=x, y=y
    )


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else "unknown"


def measure(real: bool) -> None:
    device = kb.gpu()
    cases = peers() | raw_kernel(real) | ours(device) | with_tensors(device, real)
    best = dict.fromkeys(cases, float("inf"))
    # Interleaved, so that a busy spell on the machine falls on every case alike.
    for _ in range(ROUNDS):
        for label, timer in cases.items():
            best[label] = min(best[label], timer.timeit(CALLS) / CALLS)
            driver.cuCtxSynchronize()

    print(f"Driver: {device.name}")
    print(f"Host:   {processor()}, Python {sys.version.split()[0]}, cuda.core {core.__version__}")
    print(f"Host cost of one saxpy launch, best of {ROUNDS} rounds of {CALLS} calls\n")
    print(f"{'':<36}{'µs':>8}{'ratio':>8}")
    for label, seconds in best.items():
        print(f"{label:<36}{seconds * 1e6:>8.2f}{seconds / best[BASELINE]:>8.2f}")

    print()
    targets.ratio("A typed module's method, against cuda.core", best[TYPED], best[BASELINE], 1.0)
    targets.ratio("kernel.dispatch, against cuda.core", best[DISPATCH], best[BASELINE], 1.5)
    targets.ratio("Sixteen arguments, against four", best[SIXTEEN], best[DISPATCH], 3.0)
    if TENSORS in best:
        targets.excess("Three torch tensors, against buffers", best[TENSORS], best[BUFFERS], 4e-6)
    else:
        print("Three torch tensors: not measured, for want of a PyTorch for this device")


if __name__ == "__main__":
    sys.exit(null_driver.main(__doc__, measure))
