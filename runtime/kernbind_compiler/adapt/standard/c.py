"""The C library's names that device code uses, as they are on 64-bit Linux.

The 64-bit integers are the exception: they are `long long`, because CCCL declares them so.
`long64` undoes that for a source that needs it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_SUFFIXES = {8: "", 16: "", 32: "", 64: "LL"}

UNARY_MATHS = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs
    floor ilogb isfinite isinf isnan lgamma llrint llround log log10 log1p log2 logb lrint lround
    nearbyint rint round rsqrt signbit sin sinh sqrt tan tanh tgamma trunc""".split()  # noqa: SIM905
BINARY_MATHS = """atan2 copysign fdim fmax fmin fmod hypot nextafter pow
    remainder""".split()  # noqa: SIM905
OTHER_MATHS = ["fma", "frexp", "ldexp", "modf", "nan", "remquo", "scalbn"]
_NUMBERS = {
    "E": "2.71828182845904523536",
    "LOG2E": "1.44269504088896340736",
    "LOG10E": "0.43429448190325182765",
    "LN2": "0.69314718055994530942",
    "LN10": "2.30258509299404568402",
    "PI": "3.14159265358979323846",
    "PI_2": "1.57079632679489661923",
    "PI_4": "0.78539816339744830962",
    "1_PI": "0.31830988618379067154",
    "2_PI": "0.63661977236758134308",
    "2_SQRTPI": "1.12837916709551257390",
    "SQRT2": "1.41421356237309504880",
    "SQRT1_2": "0.70710678118654752440",
}


def _integer_types() -> Iterator[tuple[str, str]]:
    for bits, type in _INTEGERS.items():
        for prefix, sign in ("", "signed"), ("u", "unsigned"):
            for kind in ("", "_least", "_fast"):
                yield f"{prefix}int{kind}{bits}_t", f"{sign} {type}"
            if bits == 64:
                yield from ((f"{prefix}int{use}_t", f"{sign} {type}") for use in ("ptr", "max"))
        yield from ((f"{u}int{bits}_t", f"unsigned {type}") for u in ("u_", "__u"))
        yield f"__int{bits}_t", f"signed {type}"


def _limits(signed: str, unsigned: str, bits: int, suffix: str) -> Iterator[tuple[str, str]]:
    yield f"{signed}_MAX", f"{2 ** (bits - 1) - 1}{suffix}"
    yield f"{signed}_MIN", f"(-{2 ** (bits - 1) - 1}{suffix} - 1)"
    yield f"{unsigned}_MAX", f"{2**bits - 1}{'U' * (bits >= 32)}{suffix}"


def _integer_macros() -> Iterator[tuple[str, str]]:
    yield from _limits("SCHAR", "UCHAR", 8, "")
    yield from _limits("SHRT", "USHRT", 16, "")
    yield from _limits("INT", "UINT", 32, "")
    yield from _limits("LONG", "ULONG", 64, "L")
    yield from _limits("PTRDIFF", "SIZE", 64, "L")
    for name in ("LLONG", "INTPTR", "INTMAX"):
        yield from _limits(name, f"U{name}", 64, "LL")
    yield from {"INTMAX_C": "INT64_C", "UINTMAX_C": "UINT64_C", "SSIZE_MAX": "LONG_MAX"}.items()
    yield from ((f"PRI{form}{use}", f'"ll{form}"') for form in "diouxX" for use in ("PTR", "MAX"))
    for bits, suffix in _SUFFIXES.items():
        yield from _limits(f"INT{bits}", f"UINT{bits}", bits, suffix)
        for prefix, mark in ("", suffix), ("U", "U" * (bits >= 32) + suffix):
            yield f"{prefix}INT{bits}_C(x)", f"x##{mark}" if mark else "x"
        yield from ((f"PRI{form}{bits}", f'"{suffix.lower()}{form}"') for form in "diouxX")


def _float_macros(name: str, digits: int, top: int, suffix: str) -> Iterator[tuple[str, str]]:
    """`<float.h>` for the IEEE 754 format with this precision and largest exponent."""
    largest, least = (2 - 2.0 ** (1 - digits)) * 2.0 ** (top - 1), 2.0 ** (2 - top)
    epsilon = 2.0 ** (1 - digits)
    reals = {"MAX": largest, "MIN": least, "EPSILON": epsilon, "TRUE_MIN": least * epsilon}
    yield from ((f"{name}_{key}", f"{value!r}{suffix}") for key, value in reals.items())
    counts = {
        "MANT_DIG": digits,
        "DIG": int(-math.log10(epsilon)),
        "MAX_EXP": top,
        "MIN_EXP": 3 - top,
        "MAX_10_EXP": int(math.log10(largest)),
        "MIN_10_EXP": int(math.log10(least)),
    }
    yield from ((f"{name}_{key}", f"({value})") for key, value in counts.items())


def _gcc_builtins() -> Iterator[tuple[str, str]]:
    for suffix, width in ("", ""), ("l", "ll"), ("ll", "ll"):
        for gcc, cuda in ("popcount", "popc"), ("clz", "clz"), ("ffs", "ffs"):
            yield f"__builtin_{gcc}{suffix}(x)", f"__kb_{cuda}{width}(x)"
        yield f"__builtin_ctz{suffix}(x)", f"(__kb_ffs{width}(x) - 1)"
    for suffix, type in ("f", "float"), ("", "double"):
        yield from (
            (f"__builtin_{n}{suffix}()", f"(({type})INFINITY)") for n in ("inf", "huge_val")
        )
        yield f"__builtin_nan{suffix}(payload)", f"(({type})NAN)"
        # They have no overloads, so an argument is converted first.
        for name in UNARY_MATHS:
            yield f"__builtin_{name}{suffix}(x)", f"::{name}{suffix}(({type})(x))"
        for name in BINARY_MATHS:
            yield f"__builtin_{name}{suffix}(x, y)", f"::{name}{suffix}(({type})(x), ({type})(y))"
    yield from ((f"__builtin_{name}", f"::{name}") for name in ("memcpy", "memset"))
    yield "__builtin_trap", "__trap"
    yield "__builtin_bswap32(x)", "__byte_perm(x, 0, 0x0123)"


def _bit_counts() -> Iterator[tuple[str, str]]:
    """GCC's give constants, and CUDA's do not."""
    loops = {
        "popc": "int n = 0; for (; x; x &= x - 1) ++n;",
        "clz": "int n = 8 * sizeof x; for (; x; x >>= 1) --n;",
        "ffs": "int n = !!x; for (; x && !(x & 1); x >>= 1) ++n;",
    }
    for width, type in ("", "unsigned"), ("ll", "unsigned long long"):
        for name, loop in loops.items():
            text = f"""constexpr int __kb_{name}{width}({type} x) {{
                if (!__builtin_is_constant_evaluated()) return __{name}{width}(x);
                {loop}
                return n;
            }}"""
            yield f"__kb_{name}{width}", text


def _gcc_macros() -> Iterator[tuple[str, str]]:
    """Its spellings of keywords, and what it predefines. An `#if` would take those for zero."""
    yield from (
        (f"__{word}{end}", word) for word in ("asm", "const", "signed") for end in ("", "__")
    )
    yield from {"__volatile": "volatile", "__extension__": ""}.items()
    yield from dict.fromkeys(("__alignof", "__alignof__"), "alignof").items()
    for name in ("typeof", "__typeof", "__typeof__"):
        yield f"{name}(...)", "typename std::remove_reference<decltype(__VA_ARGS__)>::type"
    reals = (f"{type}_{key}" for type in ("FLT", "DBL") for key in ("MAX", "MIN", "EPSILON"))
    limits = (f"{type}_MAX" for type in ("SCHAR", "SHRT", "INT", "LONG", "LONG_LONG", "SIZE"))
    for name in ("CHAR_BIT", *limits, *reals):
        yield f"__{name}__", name
    for name in (
        "size",
        "ptrdiff",
        "uintptr",
        *(f"{u}int{n}" for u in ("", "u") for n in _INTEGERS),
    ):
        yield f"__{name.upper()}_TYPE__", f"{name}_t"
    # The two orders come only with this, since sources also test them with `#ifdef`.
    for name, order in ("{}", "{}"), ("__{}", "__{}"), ("__{}__", "__ORDER_{}__"):
        little, big = order.format("LITTLE_ENDIAN"), order.format("BIG_ENDIAN")
        yield name.format("BYTE_ORDER"), f"1234\n#define {little} 1234\n#define {big} 4321"
    sizes = {2: "SHORT", 4: "INT FLOAT", 8: "POINTER LONG LONG_LONG SIZE_T DOUBLE", 16: "INT128"}
    for size, names in sizes.items():
        yield from ((f"__SIZEOF_{name}__", str(size)) for name in names.split())
    yield "__WORDSIZE", "64"


TYPES = {
    **dict(_integer_types()),
    **{f"{u}{type}": f"unsigned {type}" for u in ("u", "u_") for type in ("short", "int", "long")},
    "u_char": "unsigned char",
    "ssize_t": "long",
    "off_t": "long",
    "time_t": "long",
    "FILE": "struct _IO_FILE",
    "float_t": "float",
    "double_t": "double",
}

MACROS = {
    **dict(_integer_macros()),
    **dict(_float_macros("FLT", 24, 128, "F")),
    **dict(_float_macros("DBL", 53, 1024, "")),
    **dict(_float_macros("LDBL", 53, 1024, "L")),  # On a device it is a double.
    "FLT_RADIX": "2",
    "CHAR_BIT": "8",
    "CHAR_MIN": "SCHAR_MIN",
    "CHAR_MAX": "SCHAR_MAX",
    "RAND_MAX": "INT_MAX",
    "CLOCKS_PER_SEC": "1000000L",
    "EOF": "(-1)",
    "BUFSIZ": "8192",
    "FILENAME_MAX": "4096",
    "PATH_MAX": "4096",
    "NAME_MAX": "255",
    "EXIT_SUCCESS": "0",
    "EXIT_FAILURE": "1",
    # NVRTC has no __builtin_inff, and __int_as_float is not a constant expression.
    "INFINITY": "__builtin_bit_cast(float, 0x7f800000u)",
    "HUGE_VALF": "INFINITY",
    "HUGE_VAL": "((double)INFINITY)",
    "NAN": "__builtin_bit_cast(float, 0x7fc00000u)",
    "LONG_LONG_MAX": "LLONG_MAX",
    "LONG_LONG_MIN": "LLONG_MIN",
    "ULONG_LONG_MAX": "ULLONG_MAX",
    "MAXFLOAT": "FLT_MAX",
    **{
        f"M_{name}{kind}": digits + suffix
        for name, digits in _NUMBERS.items()
        for kind, suffix in {"": "", "f": "f", "f32": "f", "f64": "", "l": "L"}.items()
    },
    "__builtin_alloca": "alloca",
    "_Bool": "bool",
    "offsetof(type, member)": "((size_t)__INTADDR__(&((type*)0)->member))",
    "CUDA_VERSION": "CUDART_VERSION",
    **dict(_gcc_builtins()),
    **dict(_gcc_macros()),
    "register": "",  # C++17 dropped it, and nvcc still lets it pass.
}

FUNCTIONS = {
    **dict(_bit_counts()),
    "strlen": """size_t strlen(const char* s) {
        size_t n = 0;
        while (s[n]) ++n;
        return n;
    }""",
    "strcmp": """int strcmp(const char* a, const char* b) {
        while (*a && *a == *b) ++a, ++b;
        return (unsigned char)*a - (unsigned char)*b;
    }""",
    "memcmp": """int memcmp(const void* a, const void* b, size_t n) {
        const unsigned char *p = (const unsigned char*)a, *q = (const unsigned char*)b;
        for (; n; --n, ++p, ++q)
            if (*p != *q) return *p - *q;
        return 0;
    }""",
    # NVRTC lacks it. Only if it is inlined does the memory last until its caller returns.
    "alloca": """__attribute__((always_inline)) void* alloca(size_t n) {
        void* start;
        asm volatile("alloca.u64 %0, %1, 16; cvta.local.u64 %0, %0;" : "=l"(start) : "l"(n));
        return start;
    }""",
    "cudaGridDependencySynchronize": """void cudaGridDependencySynchronize() {
        asm volatile("griddepcontrol.wait;" ::: "memory");
    }""",
    "cudaTriggerProgrammaticLaunchCompletion": """void cudaTriggerProgrammaticLaunchCompletion() {
        asm volatile("griddepcontrol.launch_dependents;");
    }""",
}
