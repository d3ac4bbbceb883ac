"""What an argument may be: what arrives in the kernel, and what is refused."""

import collections
import dataclasses
import enum
import math
import struct
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kernbind as kb

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
INNER = np.dtype([("tag", "i2"), ("weights", "f4", (2, 2))], align=True)
OUTER = np.dtype([("flag", "i1"), ("scale", "f8"), ("inner", INNER)], align=True)
OUTER_VALUES = (1, 2.5, (3, [[4, 5], [6, 7]]))


@pytest.fixture(scope="module")
def program(compiled):
    return compiled(Path(__file__).parent / "kernels" / "echo.cu")


@pytest.fixture(scope="module")
def echo(device, program):
    def run(name, value, dtype=None):
        out = device.zeros(1, dtype or name)
        kernel = program.kernel(name)
        kernel.dispatch([value, out], 1, 1)
        first = out.read()
        # The second launch with such a buffer takes the quick way, which must agree.
        out.write(np.zeros(1, out.dtype))
        kernel.dispatch([value, out], 1, 1)
        assert first.dtype.names or out.read().tobytes() == first.tobytes()
        return out.read()[0]

    return run


@pytest.fixture(scope="module")
def refusal(device, program):
    def run(name, value, out_dtype=np.float32):
        out = device.zeros(16, out_dtype)
        with pytest.raises(kb.InvalidArgumentError) as caught:
            program.kernel(name).dispatch([value, out], 1, 1)
        assert not out.read().any()
        return str(caught.value)

    return run


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_arrive_over_their_whole_range_and_no_further(name, echo, refusal):
    limits = np.iinfo(name)
    for value in (limits.min, limits.max, np.dtype(name).type(limits.max), np.int64(5), True):
        assert echo(name, value) == value
    for value in (limits.min - 1, limits.max + 1, 10**5000):
        assert f"from {limits.min} to {limits.max}" in refusal(name, value, name)


@pytest.mark.parametrize("value", [2.0, np.float32(2), "2", None, 2j, [2]])
def test_an_integer_parameter_takes_nothing_else(value, refusal):
    assert "Pass an integer" in refusal("int32", value)


def test_an_enum_takes_integers_of_its_underlying_type(echo, refusal):
    assert echo("mode", enum.IntEnum("Mode", {"Auto": 200}).Auto, np.uint8) == 200
    assert "from 0 to 255" in refusal("mode", 256)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_any_real_number_is_encoded_as_declared(dtype, echo):
    name = np.dtype(dtype).name
    reals = [0.1, -3, Fraction(1, 3), np.float64(0.7), np.int8(4), ml_dtypes.bfloat16(1.5)]
    for value in [*reals, dtype(0.3), math.inf, -0.0, float(ml_dtypes.finfo(dtype).max)]:
        assert echo(name, value, dtype).tobytes() == dtype(float(value)).tobytes()
    assert np.isnan(echo(name, math.nan, dtype))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("float16", 65520.0),
        ("bfloat16", 3.4e38),
        ("float32", -1e39),
        ("float32", np.float64(1e39)),
        ("float32", 10**39),
        ("float64", 10**400),
        ("float64", np.longdouble("1e400")),
        ("complex64", 1e39j),
    ],
)
def test_a_finite_number_may_not_become_infinite(name, value, echo, refusal):
    assert echo(name, 1.0) == 1
    assert "would become infinite" in refusal(name, value, name)


def test_a_real_parameter_refuses_what_is_not_real(device, refusal):
    for value in ("1.0", 1j, None, device.zeros(1, np.float32), np.ones(1)):
        assert "Pass a real number" in refusal("float32", value)


@pytest.mark.parametrize("name", ["complex64", "complex128"])
def test_complex_parameters_take_complex_and_real_numbers(name, echo):
    for value in (1.5 - 2j, np.complex64(3j), 4, 0.5):
        assert echo(name, value) == value


def test_a_bool_parameter_takes_only_booleans(echo, refusal):
    assert [echo("boolean", value, bool) for value in (True, np.True_, False)] == [1, 1, 0]
    for value in (1, 0, 1.0, np.uint8(1)):
        assert "Pass a boolean" in refusal("boolean", value, bool)


@dataclasses.dataclass(frozen=True)
class Outer:
    scale: float
    flag: int
    inner: object


@pytest.mark.parametrize(
    "value",
    [
        OUTER_VALUES,
        {"scale": 2.5, "inner": {"tag": 3, "weights": np.array([[4, 5], [6, 7]])}, "flag": 1},
        np.array(OUTER_VALUES, OUTER)[()],
        np.array(OUTER_VALUES, [("flag", "i8"), ("scale", "f4"), ("inner", INNER)]),
        Outer(2.5, 1, OUTER_VALUES[2]),
        collections.namedtuple("Outer", "scale flag inner")(2.5, 1, OUTER_VALUES[2]),
        kb.argument_value(OUTER_VALUES),
        kb.argument_bytes(np.array(OUTER_VALUES, OUTER).tobytes()),
    ],
)
def test_a_struct_takes_tuples_mappings_records_and_classes(value, echo):
    assert echo("outer", value, OUTER) == np.array(OUTER_VALUES, OUTER)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"flag": 1, "scale": 2.5}, "no value for 'inner'"),
        ({"flag": 1, "scael": 2.5}, "the unknown field 'scael'"),
        ((1, 2.5), "a tuple of 2"),
        (7, "flag, scale, inner"),
        ((1, 2.5, (3, [[4, 5], [6, "7"]])), "for `float value.inner.weights[1][1]`"),
        ((1, 2.5, (3, [4, 5, 6, 7])), "a sequence of 2"),
    ],
)
def test_a_wrong_struct_is_refused_by_field(value, expected, refusal):
    assert expected in refusal("outer", value)


def test_a_vector_is_a_struct_of_its_components(echo):
    packed = np.dtype([("all", "f4", 4)])
    for value in ((1, 2, 3, 4), {"w": 4, "x": 1, "y": 2, "z": 3}, np.arange(1, 5)):
        assert echo("vector", value, packed)["all"].tolist() == [1, 2, 3, 4]


def test_bit_fields_are_packed_and_range_checked(echo, refusal):
    assert (
        echo("bits", (5, -2, 0xABCDE), np.uint32) & (2**28 - 1) == 5 | 0b11110 << 3 | 0xABCDE << 8
    )
    assert "from -16 to 15" in refusal("bits", (0, 16, 0))


def test_a_keyword_field_has_a_trailing_underscore_in_a_class(echo):
    keyword = dataclasses.make_dataclass("Keyword", ["lambda_", "other"])
    assert echo("keyword", keyword(1, 2), np.uint64) == 2 << 32 | 1


def test_a_union_takes_one_member(echo, refusal):
    assert echo("either", {"real": 1.5}, np.float32) == 1.5
    assert echo("either", {"integer": -7}, np.int32) == -7
    assert "just one of them" in refusal("either", (1, 2.0))


def test_a_pointer_field_takes_a_buffer_of_its_type(device, program, refusal):
    out = device.zeros(1, np.float32)
    span = (device.from_array([1, 2, 3], np.float32), 3)
    program.kernel("last_of_span").dispatch([span, out], 1, 1)
    assert out.read() == 3
    assert "for `const float* span.data`" in refusal("last_of_span", (device.zeros(3, int), 3))


def test_another_element_type_is_refused_with_both_ways_out(device, saxpy, ones, total):
    saxpy.dispatch([1.0, ones, total, 8], 1)
    with pytest.raises(kb.InvalidArgumentError) as caught:
        saxpy.dispatch([1.0, device.zeros(8, np.float64), total, 8], 1)
    assert str(caught.value) == (
        "saxpy: parameter 2, `const float* x`, got a Buffer[float64].\n"
        "  Create it with dtype=np.float32, or declare `const double* x`."
    )


def test_a_pointer_refuses_host_arrays_and_addresses(refusal):
    message = refusal("is_null", np.zeros(3, np.float32), bool)
    assert "launch" in message
    assert "from_array" in message
    assert "Pass a buffer" in refusal("is_null", 0x7F0000000000, bool)


def test_none_is_a_null_pointer(program, ones):
    out = np.zeros(1, bool)
    for value, expected in ((None, True), (ones, False), (kb.argument_buffer(ones), False)):
        program.kernel("is_null").launch([value, out], 1, 1)
        assert out[0] == expected


def test_a_vector_pointer_takes_components_or_vectors(device, program, refusal):
    kernel, out = program.kernel("last_of_vector"), np.zeros(1, np.float32)
    values = np.arange(8, dtype=np.float32)
    for array in (values, values.view([(name, "f4") for name in "xyzw"])):
        kernel.launch([device.from_array(array), out], 1, 1)
        assert out[0] == 7
    assert "np.float32" in refusal("last_of_vector", device.zeros(8, np.int32))


def test_a_struct_pointer_takes_only_its_own_layout(device, program, refusal):
    records, out = np.zeros(2, OUTER), np.zeros(1)
    records["scale"] = 1, 9
    program.kernel("second_scale").launch([device.from_array(records), out], 1, 1)
    assert out[0] == 9
    unpadded = device.zeros(2, [("flag", "i1"), ("scale", "f8"), ("inner", INNER)])
    assert "'offsets': [0, 8, 16]" in refusal("second_scale", unpadded, np.float64)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_plain_char_pointer_takes_bytes_of_either_sign(dtype, program):
    out = np.zeros(1, np.int32)
    program.kernel("first_char").launch([np.frombuffer(b"A", dtype), out], 1, 1)
    assert out[0] == ord("A")


def test_raw_bytes_arrive_untouched_and_must_fit_exactly(echo, refusal):
    signalling_nan = struct.pack("<I", 0x7FA00001)
    assert echo("float32", kb.argument_bytes(signalling_nan), np.uint32) == 0x7FA00001
    assert "exactly 4 bytes" in refusal("float32", kb.argument_bytes(bytes(8)))


def test_explicit_arguments_are_checked_like_plain_ones(saxpy, ones, total, refusal):
    arguments = [kb.argument_value(3), *map(kb.argument_buffer, (ones, total)), np.int32(8)]
    saxpy.dispatch(arguments, 1)
    assert total.read().tolist() == [3] * 8
    assert "Pass an integer" in refusal("int32", kb.argument_value(1.5))
    with pytest.raises(kb.InvalidArgumentError, match="argument_buffer"):
        kb.argument_value(ones)


def test_a_wrong_count_shows_the_signature(saxpy, ones, total):
    with pytest.raises(kb.InvalidArgumentError) as caught:
        saxpy.dispatch([1.0, ones, total], 1)
    assert str(caught.value) == (
        "saxpy(float a, const float* x, float* y, int n) takes 4 arguments, and got 3.\n"
        "  Add `int n`."
    )
    with pytest.raises(kb.InvalidArgumentError, match="got 5"):
        saxpy.launcher()(1.0, ones, total, 8, 9, workgroups=1)


def test_arguments_must_be_a_sequence(saxpy, ones, total):
    for arguments in (ones, "abcd", {1.0, ones, total, 8}, None):
        with pytest.raises(kb.InvalidArgumentError, match="Pass a list"):
            saxpy.dispatch(arguments, 1)


def test_a_closed_buffer_is_refused_even_after_it_was_accepted(saxpy, ones, total):
    saxpy.dispatch([1.0, ones, total, 8], 1)
    ones.close()
    with pytest.raises(kb.InvalidStateError, match=r"parameter 2.*closed"):
        saxpy.dispatch([1.0, ones, total, 8], 1)
