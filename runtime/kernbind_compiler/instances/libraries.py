"""What is known of PyTorch and of C++'s library, whose headers are never read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernbind_compiler.instances.arithmetic import folded, value_of
from kernbind_compiler.instances.types import decayed, key_of, size_of
from kernbind_compiler.instances.words import UNKNOWN, Part, after, inside, items, path, spelt
from kernbind_compiler.outline.templates import Words

DISPATCH = re.compile(r"(?:AT|THO)_(?:DISPATCH_(?!SWITCH)\w+|PRIVATE_CASE_TYPE\w*)")
MACROS = """#define C10_CONCATENATE_IMPL(a, b) a##b
#define C10_CONCATENATE(a, b) C10_CONCATENATE_IMPL(a, b)
#define C10_MACRO_EXPAND(text) text
"""
_SCALARS = {
    "Byte|UInt8": "uint8_t",
    "Char|Int8": "int8_t",
    "Short|Int16": "int16_t",
    "Int|Int32": "int",
    "Long|Int64": "int64_t",
    "UInt16": "uint16_t",
    "UInt32": "uint32_t",
    "UInt64": "uint64_t",
    "Bool": "bool",
    "Half|Float16": "at :: Half",
    "BFloat16": "at :: BFloat16",
    "Float|Float32": "float",
    "Double|Float64": "double",
    "ComplexHalf": "c10 :: complex < at :: Half >",
    "ComplexFloat": "c10 :: complex < float >",
    "ComplexDouble": "c10 :: complex < double >",
    **{f"Float8_{n}": f"c10 :: Float8_{n}" for n in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")},
}
_TYPES = {
    name: tuple(type.split()) for names, type in _SCALARS.items() for name in names.split("|")
}
# By the parts of a macro's name.
_FAMILIES = {
    "(?<!REDUCED_)FLOATING|ALL_TYPES": "Float Double",
    "INTEGRAL|ALL_TYPES": "Byte Char Short Int Long",
    "REDUCED_FLOATING": "Half BFloat16",
    "AND_HALF": "Half",
    "COMPLEX": "ComplexFloat ComplexDouble",
    "INDEX_TYPES": "Int Long",
    "BAREBONES_UNSIGNED|INTEGRAL_TYPES_V2": "UInt16 UInt32 UInt64",
}
_POINTS_TO_ARGUMENT = frozenset({"data", "data_ptr", "mutable_data_ptr", "ptr", "flat", "get"})
_RESULTS = {
    **dict.fromkeys(("numel", "dim", "stride"), ("int64_t",)),
    **dict.fromkeys(("x", "y", "z"), ("unsigned",)),
}
_INDEXES = {"packed_accessor32": ("int",), "packed_accessor": ("int64_t",)}
_INDEXES["packed_accessor64"] = _INDEXES["generic_packed_accessor"] = ("int64_t",)


def dispatched(macro: str, arguments: Words) -> Iterator[tuple[str, Words]]:
    """The name that a dispatching macro declares, with each type that it gives to that name."""
    listed = items(arguments)
    name = "index_t" if "INDEX" in macro else "scalar_t"
    if macro.endswith("USING_HINT") and len(listed) > 1:
        name = "".join(listed[1])
    lists = listed[3:] if macro.endswith("V2") else listed[:-1]
    families = " ".join([macro, *(w for each in lists for w in each if w.startswith("AT_"))])
    scalars = [
        *(
            n
            for part, names in _FAMILIES.items()
            if re.search(part, families)
            for n in names.split()
        )
    ]
    # The argument before the name's string is the type of this run, and no part of the list.
    if not macro.endswith("V2") and "CASE" not in macro:
        lists = lists[:-2]
    scalars += (each[-1].removeprefix("k") for each in lists if each)
    return ((name, type) for type in dict.fromkeys(_TYPES[n] for n in scalars if n in _TYPES))


def member_type(owner: Words, owner_arguments: Sequence[Words], member: Part) -> Words:
    """Of a member, or of a call to it, in a class that the source does not define."""
    name, given = member.name, member.arguments or ()
    if given and name in _INDEXES:
        defaults = ((UNKNOWN,), (UNKNOWN,), ("at", "::", "DefaultPtrTraits"), _INDEXES[name])
        filled = (*given, *defaults[len(given) :])
        return spelt([Part("at"), Part("GenericPackedTensorAccessor", filled)])
    if given and name == "const_data_ptr":
        return ("const", *given[0], "*")
    if given and name in ("item", "to"):
        return given[0]
    if name in _POINTS_TO_ARGUMENT and (held := given or owner_arguments):
        return (*(held[0][:-2] if held[0][-1:] == ("]",) else held[0]), "*")
    if name in _POINTS_TO_ARGUMENT and owner[-1:] == ("*",):  # Thrust's `data().get()`.
        return owner
    if name == "size":
        return ("size_t",) if owner_arguments else ("int64_t",)
    return _RESULTS.get(name, (UNKNOWN,))


def extent(dim3: Words, axis: str) -> Words:
    """Of a constant that is written as `dim3(16, 4)`, `{16, 4}` or `(16, 4)`."""
    while dim3[:1] == ("dim3",) or (dim3[:1] in (("(",), ("{",)) and after(dim3, 0) == len(dim3)):
        dim3 = dim3[1:] if dim3[0] == "dim3" else inside(dim3, 0)
    given = (*items(dim3), ("1",), ("1",), ("1",))
    if all(value_of(each) is not None for each in given):
        return folded(given["xyz".index(axis)])
    return ("dim3", "(", *dim3, ")", ".", axis)


def tagged(type: Words) -> Words | None:
    """The value that a type such as `std::integral_constant<int, 4>` carries."""
    match path(type, 0)[0]:
        case [*_, Part("integral_constant" | "bool_constant", (*_, value))]:
            return value
        case [*_, Part("true_type" | "false_type" as name)]:
            return (name.removesuffix("_type"),)
    return None


def trait(parts: Sequence[Part]) -> Words | None:
    """What a well-known trait stands for. None if that is for the compiler to work out."""
    if parts[-1].name in ("type", "value") and len(parts) > 1:
        parts = parts[:-1]
    elif not parts[-1].name.endswith(("_t", "_v", "_type", "CPPTypeT")):
        return None
    name = parts[-1].name.removesuffix("_t").removesuffix("_v")
    match name, parts[-1].arguments:
        case "conditional", (condition, first, second) if value_of(condition) is not None:
            return first if value_of(condition) else second
        case "is_same", (first, second) if first == second and UNKNOWN not in first:
            return ("true",)
        case "is_same", (first, second) if size_of(first) and size_of(second):
            return (str(key_of(first) == key_of(second)).lower(),)
        case "ScalarTypeToCPPType" | "ScalarTypeToCPPTypeT", ((*_, scalar),):
            return _TYPES.get(scalar.removeprefix("k"))
        case "decay" | "remove_cvref", (type,):
            return decayed(type)
        case "remove_pointer", (type,) if type[-1:] == ("*",):
            return type[:-1]
        case ("acc_type", (type, ("true",))) | ("opmath_type", (type,)):
            if type[-1:] in (("Half",), ("BFloat16",)):
                return ("float",)
            return type if type in (("float",), ("double",)) else None
    return None
