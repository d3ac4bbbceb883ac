"""Kernels in Python, Rust and TypeScript, each timed beside its twin in CUDA C++.

python benchmarks/languages.py
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import kernbind as kb

EXAMPLES = Path(__file__).parent.parent / "examples" / "languages"
LANGUAGES = {"Python": "py", "Rust": "rs", "TypeScript": "ts"}
TARGET = 1.10
ROUNDS = 30
# The emulator compiles a kernel for speed only once it has run for about as long as that takes.
WARM_MS = 2000

Launch = tuple[list[object], tuple[int, int], tuple[int, int]]


def launches(device: kb.Device) -> dict[str, Launch]:
    """Large enough that a launch's own cost is small beside its kernel's."""
    is_gpu = device.vendor is not kb.Vendor.EMULATOR
    side, count, groups = (2048, 1 << 27, 4096) if is_gpu else (256, 1 << 22, 64)
    rng, tiles = np.random.default_rng(0), ((side // 16, side // 16), (16, 16))
    a, b, c = (device.from_array(rng.random(side * side, np.float32)) for _ in range(3))
    values = device.from_array(rng.random(count, np.float32))
    data = device.from_array(rng.integers(0, 256, count, np.uint8))
    return {
        "matmul": ([a, b, c, side, side, side], *tiles),
        "reduce": ([values, device.zeros(1, np.float32), count], (groups, 1), (256, 1)),
        "histogram": ([data, device.zeros(256, np.uint32), count], (groups, 1), (256, 1)),
        "mandelbrot": ([device.zeros(side * side, np.int32), side, side, 1000], *tiles),
    }


def timer(device: kb.Device, kernel: kb.Kernel, launch: Launch) -> Callable[[], float]:
    def on_gpu() -> float:
        stream = device.default_stream
        kernel.dispatch(*launch)  # While it runs, the rest is queued.
        start = stream.record()
        kernel.dispatch(*launch)
        end = stream.record()
        end.wait()
        return end.elapsed_since(start)

    def on_emulator() -> float:
        start = time.process_time()
        kernel.dispatch(*launch).wait()
        return (time.process_time() - start) * 1e3

    return on_emulator if device.vendor is kb.Vendor.EMULATOR else on_gpu


def main() -> None:
    device = kb.detect()
    programs = [
        device.compile(EXAMPLES / f"kernels.{each}") for each in ("cu", *LANGUAGES.values())
    ]
    heading = "".join(f"{each:>12}" for each in LANGUAGES)
    print(f"{device.name}\n{'':12}{'CUDA ms':>9}{heading}   (ratios; target {TARGET:.2f})")
    for name, launch in launches(device).items():
        timers = [timer(device, each.kernel(name), launch) for each in programs]
        for each in timers:
            spent = 0.0
            while spent < WARM_MS:
                spent += each()
        # In turn, so that a change in the machine's speed falls on all alike.
        twin, *others = np.min([[each() for each in timers] for _ in range(ROUNDS)], axis=0)
        ratios = "".join(f"{each / twin:12.2f}" for each in others)
        print(f"{name:12}{twin:9.3f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
