"""The text that defines each name that kernbind can supply."""

from __future__ import annotations

import re

from kernbind_compiler.adapt.standard import c

_BUILT_IN = {
    *(f"{name}{f}" for name in c.UNARY_MATHS + c.BINARY_MATHS + c.OTHER_MATHS for f in ("", "f")),
    *("abs", "labs", "llabs", "size_t", "ptrdiff_t", "printf"),
    *("memcpy", "memset", "malloc", "free"),
}

# For each header, the names of `cuda::std` that it gives to `std`.
_CCCL = {
    "type_traits": r"(is|remove|add|has)_\w+|make_(un)?signed(_t)?|(true|false)_type|void_t"
    r"|(integral|bool)_constant|(enable_if|conditional|decay|common_type|underlying_type"
    r"|invoke_result|aligned_storage|type_identity|conjunction|disjunction|negation|extent|rank"
    r"|alignment_of)(_[tv])?",
    "limits": r"numeric_limits|float_(round|denorm)_style|denorm_(ab|pre)sent"
    r"|round_(to\w+|indeterminate)",
    "utility": r"pair|make_pair|declval|exchange|as_const|(make_)?(index|integer)_sequence(_for)?"
    r"|piecewise_construct(_t)?",
    "tuple": r"(make_|forward_as_)?tuple|tuple_\w+|tie|get|apply|ignore",
    "array": "array|to_array",
    "complex": "complex|conj|real|imag|arg|norm|polar",
    "functional": r"plus|minus|multiplies|divides|negate|(less|greater)(_equal)?|(not_)?equal_to"
    r"|(logical|bit)_(and|or|xor|not)|invoke|identity",
    "numeric": "accumulate|inner_product|iota|gcd|lcm|partial_sum|midpoint",
    "iterator": "begin|end|size|data|distance|advance|next|prev|iterator_traits"
    r"|\w+_iterator_tag|reverse_iterator",
    "bit": r"bit_(cast|ceil|floor|width)|popcount|count[lr]_(zero|one)|rot[lr]|byteswap",
    "cmath": "lerp|isnormal|fpclassify",
    "memory": "addressof",
    "ratio": "ratio",
    "cstddef": "byte|nullptr_t|max_align_t",
    "span": "span|dynamic_extent",
    "optional": "optional|nullopt",
    "concepts": "integral|floating_point|same_as|convertible_to|(un)?signed_integral",
    "algorithm": r"(copy|fill)(_n)?|(lower|upper)_bound|(min|max)_element|minmax|binary_search"
    r"|find(_if)?|count(_if)?|reverse|equal|transform|for_each|(all|any|none)_of",
}

_FUNCTION = "__host__ __device__ constexpr"
# CCCL has these too, but its headers take far longer to compile than a small kernel does.
_SMALL = {
    **{
        name: f"""
        template <class T> {_FUNCTION} const T& {name}(const T& a, const T& b) {{
            return {second_wins} ? b : a;
        }}
        template <class T, class U>
        {_FUNCTION} auto {name}(const T& a, const U& b) -> decltype(a + b) {{
            return {name}<decltype(a + b)>(a + U(), b + T());
        }}
        template <class T> {_FUNCTION} T {name}(initializer_list<T> all) {{
            T a = *all.begin();
            for (const T& b : all) a = {second_wins} ? b : a;
            return a;
        }}"""
        for name, second_wins in (("min", "b < a"), ("max", "a < b"))
    },
    "clamp": f"""
        template <class T> {_FUNCTION} const T& clamp(const T& x, const T& low, const T& high) {{
            return x < low ? low : high < x ? high : x;
        }}""",
    "iterator": """
        template <class Tag, class T, class D = ptrdiff_t, class P = T*, class R = T&>
        struct iterator {
            typedef Tag iterator_category;
            typedef T value_type;
            typedef D difference_type;
            typedef P pointer;
            typedef R reference;
        };""",
    "hash": "template <class> struct hash;",  # Sources specialise it for the host's containers.
    "unary_function": """
        template <class A, class R> struct unary_function {
            typedef A argument_type;
            typedef R result_type;
        };""",
    "binary_function": """
        template <class A, class B, class R> struct binary_function {
            typedef A first_argument_type;
            typedef B second_argument_type;
            typedef R result_type;
        };""",
    "swap": f"""
        template <class T> {_FUNCTION} void swap(T& a, T& b) {{
            T old = static_cast<T&&>(a);
            a = static_cast<T&&>(b);
            b = static_cast<T&&>(old);
        }}""",
}

_THRUST = {
    "tuple": "tuple(_element|_size)?|make_tuple|tie|get",
    "pair": "pair|make_pair",
    "functional": "plus|minus|multiplies|divides|maximum|minimum|less|greater|equal_to",
    "distance": "distance",
    **{
        f"iterator/{kind}_iterator": f"(make_)?{kind}_iterator"
        for kind in ("constant", "counting", "discard", "permutation", "transform", "zip")
    },
}
_RANDOM = re.compile(r"random|\w+_(engine|distribution)|minstd_rand0?|ranlux\w+|taus88")
# The names of `std` that its headers expect. To mention one is to have it supplied.
_THRUST_RANDOM = """namespace std {
    template <class, class> class basic_istream;
    template <class, class> class basic_ostream;
}
typedef void __kb_mentioned(std::uint32_t, std::uint64_t, std::numeric_limits<int>);
#include <thrust/random.h>"""
_COMPLEX = re.compile("complex|abs|arg|conj|norm|polar|exp|log|pow|sqrt|sin|cos")
# A name of CUB's starts with the words of its header, as `BLOCK_SCAN_RAKING` does, or with these.
_CUB = {
    "block/block_histogram": "BLOCK_HISTO_",
    "block/block_load": "LoadDirect",
    "block/block_radix_rank": "RADIX_RANK_",
    "block/block_store": "StoreDirect",
    "thread/thread_load": "LOAD_|CacheLoad",
    "thread/thread_store": "STORE_|CacheStore",
    "thread/thread_search": "(Lower|Upper)Bound|MergePathSearch",
    "agent/single_pass_scan_operators": "ScanTileState|TilePrefixCallbackOp",
    **{
        start + end: ""
        for start, ends in {
            "block/block_": """adjacent_difference discontinuity exchange merge_sort radix_sort
                raking_layout reduce run_length_decode scan shuffle""",
            "warp/warp_": "exchange load merge_sort scan store",
            "thread/thread_": "reduce scan",
            "grid/grid_": "even_share queue",
            "iterator/": """arg_index_input_iterator cache_modified_input_iterator
                cache_modified_output_iterator""",
        }.items()
        for end in ends.split()
    },
}
# CUB 3 dropped these, and most sources are older.
_CUB_DROPPED = {
    "Sum": "using Sum = ::cuda::std::plus<>;",
    "Max": "using Max = ::cuda::maximum<>;",
    "Min": "using Min = ::cuda::minimum<>;",
    "Equality": "using Equality = ::cuda::std::equal_to<>;",
    "Inequality": "using Inequality = ::cuda::std::not_equal_to<>;",
    "Int2Type": "template <int A> struct Int2Type { enum { VALUE = A }; };",
    "CTA_SYNC": "__device__ inline void CTA_SYNC() { __syncthreads(); }",
    "LaneId": """__device__ inline unsigned LaneId() {
        unsigned lane;
        asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        return lane;
    }""",
    **{
        f"LaneMask{way}": f"""__device__ inline unsigned LaneMask{way}() {{
            unsigned mask;
            asm("mov.u32 %0, %%lanemask_{way.lower()};" : "=r"(mask));
            return mask;
        }}"""
        for way in ("Lt", "Le", "Gt", "Ge")
    },
    "FpLimits": """template <class T> struct FpLimits {
        static_assert(::cuda::std::numeric_limits<T>::is_specialized, "the type has no limits");
        static __device__ T Max() { return ::cuda::std::numeric_limits<T>::max(); }
        static __device__ T Lowest() { return ::cuda::std::numeric_limits<T>::lowest(); }
    };""",
}
_TORCH = {
    "half.cuh": "Half|BFloat16",
    "float8.cuh": "Float8_e4m3fn|Float8_e5m2",
    "scalar_type.cuh": r"ScalarType|k(Byte|Char|Short|Long|Bool|(Complex)?(Half|Double)"
    r"|U?Int\d*|(B|Complex)?Float\w*)",
    "accessor.cuh": r"(Generic|Packed)\w*Accessor(32|64)?|TensorAccessor|\w+PtrTraits|headeronly",
    "arithmetic.cuh": "acc_type|opmath_type|OpMathType|_is(nan|inf)",
    "bounds.cuh": "numeric_limits",
    "complex.cuh": "(is_)?complex|complex_literals|polar|scalar_value_type",
    "rounding.cuh": "ceil_div|round_up",
    "philox.cuh": "PhiloxCudaState",
    "cuda.cuh": "cuda",
    "native.cuh": "native|fast(Specialized)?AtomicAdd",
}
_TORCH_GLOBALS = {
    "macros.cuh": r"C10_((HIP_)?HOST_DEVICE|HOST|DEVICE|WARP_SIZE|RESTRICT|LAUNCH_BOUNDS_[012]"
    r"|(UN)?LIKELY|UNUSED|NODISCARD|ALWAYS_INLINE|NOINLINE|MAX_THREADS_PER_BLOCK|USED"
    r"|MIN_BLOCKS_PER_SM|WARP_SIZE_(LOW|UPP)ER_BOUND|ALWAYS_INLINE_\w+|CONCATENATE|MACRO_EXPAND"
    r"|STRINGIZE|ERASE)|CUDA_KERNEL_(ASSERT(_MSG|_VERBOSE|_PRINTF)?|LOOP(_TYPE)?)",
    "assertions.cuh": "TORCH_DSA_KERNEL_ARGS(_PASS)?|CUDA_KERNEL_ASSERT2",
    "atomic.cuh": "gpuAtomic(Add|AddNoReturn|Mul|Max|Min)",
}
# Extensions often define these themselves, so each comes alone.
_TORCH_FUNCTIONS = {
    **{
        f"WARP_SHFL{way.upper()}": f"__KB_SHUFFLE(WARP_SHFL{way.upper()}, __shfl{way}_sync)"
        for way in ("", "_xor", "_up", "_down")
    },
    **{
        f"CUDA_{name}": f"constexpr unsigned CUDA_{name} = __KB_{name};"
        for name in ("MAX_THREADS_PER_SM", "MAX_THREADS_PER_BLOCK", "THREADS_PER_BLOCK_FALLBACK")
    },
    "WARP_BALLOT": "__device__ inline unsigned WARP_BALLOT(int vote, unsigned mask = ~0u) {"
    " return __ballot_sync(mask, vote); }",
    "WARP_SYNC": "__device__ inline void WARP_SYNC(unsigned mask = ~0u) { __syncwarp(mask); }",
    "ACTIVE_MASK": "__device__ inline unsigned ACTIVE_MASK() { return __activemask(); }",
    "doLdg": "template <class T> __device__ T doLdg(const T* address) { return *address; }",
    "THCCeilDiv": "template <class T> __device__ T THCCeilDiv(T a, T b) {"
    " return (a + b - 1) / b; }",
}
# A kernel cannot use one, but may share a struct with the host code that does.
_HANDLE = re.compile(
    r"cu(blas(Lt)?|dnn|sparse|solver(Dn|Sp))Handle_t|cudnn\w+Descriptor_t|cusparse\w+Descr_t|ncclComm_t"
)
_PROMOTIONS = {
    **dict.fromkeys(c.UNARY_MATHS, "__KB_UNARY"),
    **dict.fromkeys(c.BINARY_MATHS, "__KB_BINARY"),
    **dict.fromkeys(("min", "max"), "__KB_COMMON"),
    **dict.fromkeys(("ldexp", "scalbn", "frexp"), "__KB_SCALING"),
    "fma": "__KB_TERNARY",
}
_MACROS = {head.partition("(")[0]: f"#define {head} {body}" for head, body in c.MACROS.items()}
_MACROS["offsetof"] = f"#ifndef offsetof\n{_MACROS['offsetof']}\n#endif"  # clang has its own.


def definition(name: str) -> str | None:
    """For a name as it is written: `uint32_t`, `std::min`, `at::Half`."""
    match name.split("::"):
        case [bare]:
            return _global(bare)
        case ["std", member]:
            return _std(member)
        case ["thrust", member]:
            return _thrust(member)
        case ["cub", member]:
            return _cub(member)
        case ["cuda_utils", member] if re.match("(Block|Warp)Reduce|Block[12]D", member):
            return "#include <kernbind/torch/native.cuh>"
        case ["at" | "c10" | "torch", member]:
            return _included("kernbind/torch/{}", _TORCH, member)
    return None


def promotion(name: str) -> str | None:
    """The overload for integer and mixed arguments, as in `sqrt(n)`, which NVRTC lacks."""
    macro = _PROMOTIONS.get(name)
    return macro and f"#include <kernbind/promote.cuh>\n{macro}({name})"


def _global(name: str) -> str | None:
    if name in c.TYPES:
        # CCCL's releases disagree on the fast types, so only its own will sit beside it.
        own = f"typedef {c.TYPES[name]} {name};"
        return "#include <cuda/std/cstdint>" if "_fast" in name else own
    if name in c.FUNCTIONS:
        return f"__host__ __device__ inline {c.FUNCTIONS[name]}"
    if name in _TORCH_FUNCTIONS:
        return f"#include <kernbind/torch/warp.cuh>\n{_TORCH_FUNCTIONS[name]}"
    if _HANDLE.fullmatch(name):
        return f"typedef struct __kb_{name}* {name};"
    return _MACROS.get(name) or _included("kernbind/torch/{}", _TORCH_GLOBALS, name)


def _std(name: str) -> str | None:
    if name in _BUILT_IN or name in c.TYPES or name in c.FUNCTIONS:
        return f"namespace std {{ using ::{name}; }}"
    if name in _SMALL:
        return f"namespace std {{{_SMALL[name]}\n}}"
    if name == "numbers":
        alias = "namespace numbers = ::cuda::std::numbers;"
        return f"#include <cuda/std/numbers>\nnamespace std {{ {alias} }}"
    include = include_for(name)
    return include and f"{include}\nnamespace std {{ using ::cuda::std::{name}; }}"


def include_for(name: str) -> str | None:
    """The directive that declares this member of `cuda::std`."""
    include = _included("cuda/std/{}", _CCCL, name)
    is_hidden = include == "#include <cuda/std/algorithm>"  # It is not public in CUDA 13.0.
    return "#include <kernbind/algorithm.cuh>" if is_hidden else include


def complex_maths(name: str) -> str | None:
    """What a source that uses `std::complex` needs of a function such as `std::abs`."""
    space, _, member = name.partition("::")
    if space in ("std", "thrust") and _COMPLEX.fullmatch(member) and member in _BUILT_IN:
        return (
            f"namespace {space} {{ template <class T, class... U> __host__ __device__ auto "
            f"{member}(const ::cuda::std::complex<T>& z, U... rest) "
            f"{{ return ::cuda::std::{member}(z, rest...); }} }}"
        )
    return None


def _thrust(name: str) -> str | None:
    if name in _SMALL:
        return f"namespace thrust {{ using std::{name}; }}"
    if name in ("seq", "device"):
        return "#include <kernbind/thrust/sequential.cuh>"
    if name in ("device_ptr", "device_pointer_cast", "raw_pointer_cast"):
        return "#include <kernbind/thrust/pointer.cuh>"
    if _RANDOM.fullmatch(name):
        return _THRUST_RANDOM
    if _COMPLEX.fullmatch(name):  # Thrust's own needs <iostream>.
        return f"#include <cuda/std/complex>\nnamespace thrust {{ using ::cuda::std::{name}; }}"
    return _included("thrust/{}.h", _THRUST, name)


def _cub(name: str) -> str | None:
    for header, others in _CUB.items():
        words = header.partition("/")[2].replace("_", "_?")
        if re.match(words, name, re.IGNORECASE) or (others and re.match(others, name)):
            return f"#include <cub/{header}.cuh>"
    if name in _CUB_DROPPED:
        return f"#include <cub/warp/warp_reduce.cuh>\nnamespace cub {{ {_CUB_DROPPED[name]} }}"
    # CUB's other operators, shuffles and pairs come with any of its collectives.
    is_device_wide = name.startswith(("Device", "Caching"))
    return None if is_device_wide else "#include <cub/warp/warp_reduce.cuh>"


def _included(pattern: str, headers: dict[str, str], name: str) -> str | None:
    header = next((key for key, names in headers.items() if re.fullmatch(names, name)), None)
    return header and f"#include <{pattern.format(header)}>"
