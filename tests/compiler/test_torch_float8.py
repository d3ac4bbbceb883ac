"""PyTorch's 8-bit floats in a kernel, against those of `ml_dtypes`."""

import ml_dtypes
import numpy as np
import pytest

import kernbind as kb
from tests.compiler.test_both_sides import results_of

HEADER = "#include <torch/extension.h>\n"
KINDS = pytest.mark.parametrize("kind", ["e4m3fn", "e5m2"])


@KINDS
def test_conversions_round_to_even_and_overflow_as_pytorchs_do(kind):
    dtype, device = np.dtype(getattr(ml_dtypes, f"float8_{kind}")), kb.emulator()
    source = f"""{HEADER}__global__ void k(float* x, at::Float8_{kind}* y) {{
        int i = blockIdx.x * 256 + threadIdx.x;
        x[i] = -(y[i] = x[i]) * 2.f; }}"""
    given = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    x, y = device.from_array(given), device.zeros(given.size, dtype)
    device.compile(source).kernel("k").launch([x, y], 256, 256)
    with np.errstate(all="ignore"):
        wanted = (np.clip(given, -448, 448) if kind == "e4m3fn" else given).astype(dtype)
        np.testing.assert_array_equal(y.read().astype(np.float32), wanted.astype(np.float32))
        np.testing.assert_array_equal(x.read(), -2 * wanted.astype(np.float32))


@KINDS
def test_limits_and_the_type_of_a_sum(kind):
    info = ml_dtypes.finfo(getattr(ml_dtypes, f"float8_{kind}"))
    wanted = {
        "max()": info.max,
        "lowest()": info.min,
        "min()": info.smallest_normal,
        "denorm_min()": info.smallest_subnormal,
        "epsilon()": info.eps,
        "digits": info.nmant + 1,
        "min_exponent": info.minexp + 1,
        "has_infinity": kind == "e5m2",
    }
    asked = (f"std::numeric_limits<c10::Float8_{kind}>::{name}" for name in wanted)
    size = f"sizeof(at::acc_type<c10::Float8_{kind}, true>)"
    assert results_of(HEADER, *asked, size) == [*map(float, wanted.values()), 4]


def test_integer_is_rounded_to_the_narrow_type_first():
    products = "at::Float8_e4m3fn(1.5f) * 17", "2049 * at::Half(3.f)", "at::Half(2048.f) < 2049"
    assert results_of(HEADER, *products) == [1.5 * 16, 2048 * 3, True]
