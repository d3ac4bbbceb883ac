"""The host's containers, as fields of a struct that a kernel uses.

A kernel cannot look inside one, but the fields after it must lie where nvcc puts them. So each is
a block of the size that it has under GCC on 64-bit Linux.
"""

from __future__ import annotations

import re

from kernbind_compiler.adapt.standard.definitions import definition

# Template parameters, and size in words. An allocator or a comparison may add to the size, so
# there is no parameter for one.
_CONTAINERS = {
    "std::string": ("", "4"),
    "std::string_view": ("", "2"),
    "std::vector": ("class T", "__kb_is_bool<T> ? 5 : 3"),
    "std::list": ("class", "3"),
    "std::deque": ("class", "10"),
    "std::queue": ("class", "10"),
    "std::stack": ("class", "10"),
    "std::set": ("class", "6"),
    "std::map": ("class, class", "6"),
    "std::multimap": ("class, class", "6"),
    "std::unordered_set": ("class", "7"),
    "std::unordered_map": ("class, class", "7"),
    "std::function": ("class", "4"),
    "std::unique_ptr": ("class", "1"),
    "std::shared_ptr": ("class", "2"),
    "std::weak_ptr": ("class", "2"),
    "std::ifstream": ("", "65"),
    "std::ofstream": ("", "64"),
    "std::mt19937": ("", "625"),
    "std::default_random_engine": ("", "1"),
    "std::thread": ("", "1"),
    "thrust::host_vector": ("class", "4"),
    "thrust::device_vector": ("class", "4"),
    "at::Tensor": ("", "1"),
    "torch::Tensor": ("", "1"),
}
_POINTED_TO = re.compile(
    r"\b(std|thrust|at|torch|c10|cv)::(\w+)\s*(<[^;()]*>)?\s*(?:const\s*)?[*&]"
)
_IS_BOOL = """template <class> constexpr bool __kb_is_bool = false;
template <> constexpr bool __kb_is_bool<bool> = true;"""
# It is aligned to its size, if that is a power of two up to 16.
_ATOMIC = """namespace std {
    template <class T> class atomic {
        alignas(sizeof(T) <= 16 && !(sizeof(T) & sizeof(T) - 1) ? sizeof(T) : alignof(T)) T value;
    };
}"""


def announced(lines: str) -> dict[str, str]:
    """The library's classes that these lines point to. A pointer's layout needs no more."""
    texts = {}
    for space, member, arguments in _POINTED_TO.findall(lines):
        if not container(name := f"{space}::{member}") and not definition(name):
            head = "template <class...>" if arguments else ""
            texts[name] = f"namespace {space} {{ {head} class {member}; }}"
    return texts


def container(name: str) -> str | None:
    """Its constructor is never defined, so that a kernel cannot make one."""
    space, _, member = name.partition("::")
    if name == "std::atomic":
        return _ATOMIC
    if name not in _CONTAINERS:
        return None
    parameters, words = _CONTAINERS[name]
    return f"""namespace {space} {{
        {_IS_BOOL * (member == "vector")}
        {parameters and f"template <{parameters}>"} class {member} {{
            unsigned long host_words[{words}];
        public:
            typedef size_t size_type;
            template <class... A> __device__ {member}(A...);
        }};
    }}"""
