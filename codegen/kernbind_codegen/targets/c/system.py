"""The names that C, C++ and the system's headers have taken."""

import re

from ...names import words

KEYWORDS = words(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue contract_assert decltype default delete do double dynamic_cast else enum
    explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed size_t sizeof static static_assert
    static_cast struct switch template this thread_local throw true try typedef typeid typename
    typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq
    int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t
    """
)

MACROS = words(
    """
    assert complex d_fileno errno h_addr h_errno imaginary linux math_errhandling noreturn offsetof
    s6_addr sa_handler sa_sigaction si_addr si_band si_fd si_pid si_status si_uid si_value st_atime
    st_ctime st_mtime stderr stdin stdout unix
    """
)
"""Those in lower case, which would rewrite a field or a parameter."""

FILES = words(
    """
    alloca assert c complex ctype dl dlfcn endian features fenv float inttypes limits m pthread rt
    sched setjmp stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib strings threads unistd
    wchar wctype
    """
)
"""`NAME.h` or `libNAME.so` would be found in place of one that ordinary programs need."""

# Each first word, and what may follow it and an underscore.
_GLOBALS = {
    "aio": "cancel|error|fsync|init|read|return|suspend|write",
    "aligned": "alloc",
    "call": "once",
    "clock": "adjtime|getres|gettime|nanosleep|settime|MONOTONIC|REALTIME",
    "close": "range",
    "cnd|mtx|thrd|tss|posix": r"\w+",
    "epoll|inotify": "add_watch|create|ctl|init|rm_watch|wait",
    "eventfd": "read|write",
    "fts|iconv": "children|close|open|read|set",
    "inet": "addr|aton|network|ntoa|ntop|pton",
    "malloc": "info|stats|trim|usable_size",
    "memfd|timerfd": "create|gettime|settime",
    "mq": "close|getattr|notify|open|receive|send|setattr|unlink",
    "re": "comp|exec|match|search",
    "sched": r"[gs]et(affinity|param|scheduler)|yield|FIFO|IDLE|OTHER",
    "sem": "close|destroy|getvalue|init|open|post|timedwait|trywait|unlink|wait",
    "shm": "open|unlink",
    "timer": "create|delete|getoverrun|gettime|settime",
    r"u?int\d*|u?l?long|u?shrt|[us]?char|wchar|s?size|ptrdiff|flt|dbl": "MAX|MIN|WIDTH",
    "arg|filename|line|name|path|rand": "MAX",
    "exit": "FAILURE|SUCCESS",
    "seek": "CUR|END|SET",
}
_GLOBAL = re.compile("|".join(f"(?i:{first})_(?:{rest})" for first, rest in _GLOBALS.items()))


def is_global(name: str) -> bool:
    """Whether the C library has it. An exported function would replace that one for all callers."""
    return bool(_GLOBAL.fullmatch(name))
