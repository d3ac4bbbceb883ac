"""C's names for an ABI's names, and its spelling of types."""

from dataclasses import dataclass
from typing import assert_never

from ...abi import Abi, shapes
from ...abi.shapes import Fixed, Shape
from ...spec.model import Node
from ...words import snake_case

NUMBERS = {"boolean": "bool", "usize": "size_t", "float32": "float", "float64": "double"}
_FIXED_TYPES = {*Fixed, "complex", "error", "status", "value_entry", "value_list", "value_map"}

# The keywords of C and C++, the macros of their standard headers, and what a signature adds.
_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum
    errno explicit export extern false float for friend goto if imaginary inline int linux long
    mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or or_eq private
    protected public register reinterpret_cast requires restrict return short signed size_t sizeof
    static static_assert static_cast stderr stdin stdout struct switch template this thread_local
    throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile
    wchar_t while xor xor_eq int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t
    field_count tag kb_error kb_options kb_out kb_made
    """.split()  # noqa: SIM905
)


def local(node: Node) -> str:
    """The name of a field, a parameter or a variant."""
    name = snake_case(node.name)
    return f"{name}_" if name in _RESERVED else name


@dataclass(frozen=True, slots=True)
class Names:
    abi: Abi

    def declared(self, name: str) -> str:
        """The type of a declaration. One that is named as a fixed type is gains an underscore."""
        return f"{self.abi.symbol(name)}_t{'_' * (snake_case(name) in _FIXED_TYPES)}"

    def constant(self, *parts: str) -> str:
        return "_".join([self.abi.prefix, *map(snake_case, parts)]).upper()

    def maker(self, struct: str) -> str:
        return f"{self.abi.symbol(struct)}_make"

    def wrapper(self, union: str, variant: str) -> str:
        return f"{self.abi.symbol(union)}_from_{snake_case(variant)}"

    def list_macro(self, shape: shapes.ListOf) -> str:
        return f"{self.abi.prefix}_{shapes.word(shape)}_of"

    def entry(self, shape: shapes.MapOf) -> str:
        return f"{self.abi.prefix}_{shapes.word(shape.element)}_entry_t"

    def type(self, shape: Shape) -> str:
        match shape:
            case shapes.Number(name):
                return NUMBERS.get(name, f"{name}_t")
            case Fixed() | shapes.ListOf() | shapes.MapOf():
                return f"{self.abi.prefix}_{shapes.word(shape)}_t"
            case shapes.EnumOf() | shapes.HandleOf() | shapes.StructOf() | shapes.UnionOf():
                return self.declared(shape.name)
            case shapes.Pointer(target):
                return self.pointer(target)
            case other:
                assert_never(other)

    def unchanging(self, shape: Shape) -> str:
        return self.pointer(shape).removesuffix("*").rstrip()

    def pointer(self, target: Shape) -> str:
        """A pointer through which `target` is only read."""
        spelled = self.type(target)
        return f"{spelled}const *" if spelled.endswith("*") else f"const {spelled} *"


def declare(type: str, name: str) -> str:
    return f"{type}{name}" if type.endswith("*") else f"{type} {name}"
