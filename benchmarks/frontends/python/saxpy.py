"""The best microseconds for one dispatch of saxpy from Python, with its event dropped."""

import timeit

import kernbind as kb

LENGTH = 1024
CALLS = 500
ROUNDS = 200

SOURCE = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""

device = kb.detect()
timer = timeit.Timer(
    f"saxpy.dispatch([2.0, x, y, {LENGTH}], {LENGTH // 256})",
    "import gc; gc.enable()",
    globals={
        "saxpy": device.compile(SOURCE).kernel("saxpy"),
        "x": device.zeros(LENGTH, "float32"),
        "y": device.zeros(LENGTH, "float32"),
    },
)
best = float("inf")
for _ in range(ROUNDS):
    best = min(best, timer.timeit(CALLS) / CALLS)
    device.synchronize()
print(f"{best * 1e6:.3f}")
