"""A compile with reflection and an empty cache, beside NVRTC alone on the same source.

python benchmarks/compiling.py
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable

import null_driver
import targets
from cuda.bindings import nvrtc
from cuda.pathfinder import find_nvidia_header_directory

import kernbind as kb

ROUNDS = 7

SOURCES = {
    "saxpy": """
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
""",
    "with cuda_fp16.h": """#include <cuda_fp16.h>
__global__ void scale(__half a, __half* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= a;
}
""",
    # The debug information lacks the alignment of a struct, which takes a third compile to ask.
    "with a struct": """
struct Body { float x, y, z, mass; };
__global__ void fall(Body* bodies, float by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) bodies[i].z -= by * bodies[i].mass;
}
""",
}


def nvrtc_alone(device: kb.Device) -> Callable[[str], object]:
    major, minor = device.properties.compute_capability
    flags = [f"-arch=sm_{major}{minor}", f"-I{find_nvidia_header_directory('cudart')}"]
    encoded = [flag.encode() for flag in (*flags, "--no-cache")]

    def compile(source: str) -> bytes:
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
        if nvrtc.nvrtcCompileProgram(program, len(encoded), encoded)[0]:
            sys.exit("NVRTC did not compile the source")
        cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, cubin)
        nvrtc.nvrtcDestroyProgram(program)
        return cubin

    return compile


def seconds(compile: Callable[[str], object], source: str) -> float:
    start = time.perf_counter()
    compile(source)
    return time.perf_counter() - start


def measure(real: bool) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KERNBIND_CACHE_DIR"] = cache
        device = kb.gpu()
        peer = nvrtc_alone(device)
        print(f"A source that no cache has seen, best of {ROUNDS} in one process\n")
        for label, source in SOURCES.items():
            unseen = [f"{source}// {serial}\n" for serial in range(ROUNDS)]
            pairs = [(seconds(device.compile, each), seconds(peer, each)) for each in unseen]
            ours, theirs = map(min, zip(*pairs, strict=True))
            targets.ratio(f"A cold compile, against NVRTC: {label}", ours, theirs, 2.2)


if __name__ == "__main__":
    sys.exit(null_driver.main(__doc__, measure))
