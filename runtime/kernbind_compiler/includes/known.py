"""Headers that are known by name, and that NVRTC lacks or cannot read."""

from __future__ import annotations

import re

_C = "assert ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg \
stdbool stddef stdint stdio stdlib string time wchar"

STANDARD = frozenset(
    [
        *(spelling for name in _C.split() for spelling in (f"{name}.h", f"c{name}")),
        *"""algorithm array atomic bit complex concepts functional initializer_list iterator limits
        memory.h new numbers numeric optional tuple type_traits utility version""".split(),  # noqa: SIM905
    ]
)
"""Those that device code may use."""

_HOST_SYSTEM = re.compile(
    r"""any|barrier|bitset|charconv|chrono|codecvt|compare|condition_variable|deque|exception
    |execution|filesystem|format|forward_list|future|io(manip|s|sfwd)|latch|list|locale|memory
    |(f|i|o|io|s|sync)stream|(shared_)?mutex|print|queue|random|ranges|ratio|regex|semaphore
    |source_location|span|stack|stdexcept|streambuf|string(_view)?|system_error|thread
    |type(index|info)|(unordered_)?(map|set)|valarray|variant|vector
    |(alloca|byteswap|complex|conio|direct|dirent|dlfcn|endian|err|execinfo|fcntl|getopt|glob|io
      |libgen|malloc|memory|netdb|omp|poll|process|pthread|sched|semaphore|strings|syslog|tchar
      |termios|unistd|[wW]indows|\w*intrin|argp|cxxabi|n?curses|features|iso646|numa|syscall
      |sysexits|tgmath|aio|cpuid|error|fnmatch|ftw|grp|ifaddrs|pwd|regex|spawn|stdatomic|uchar
      |stdnoreturn|ucontext|utime|values|wctype|wordexp|argz|elf|fpu_control|fts|iconv|ieee754
      |langinfo|libintl|link|mcheck|mm_malloc|mntent|mqueue|openacc|paths|pty|quadmath|resolv|search
      |stdint-gcc|stdio_ext|termio|threads|ulimit|unwind|utmpx?|wait)\.h
    |c(complex|iso646|stdalign|tgmath|uchar|wctype)
    |coroutine|memory_resource|scoped_allocator|stop_token|expected|spanstream|stacktrace
    |(arpa|asm|bits|experimental|ext|gnu|linux|netinet|parallel|sys|tr1)/.*|net/if\.h""",
    re.VERBOSE,
)
TORCH = "(?:torch|ATen|c10|THC)/.*"
_HOST_LIBRARY = re.compile(
    rf"""benchmark/benchmark\.h|{TORCH}
    |(pybind11|nanobind|numpy|boost|opencv2?|gtest|catch2|fmt|glog
      |gflags|GL|GLFW|GLUT|OpenGL|SDL[23]?|nvtx3|glad|SFML|X11|gsl|tbb|spdlog|nlohmann
      |openssl)/.*
    |(Python|mex|gpu/mxGPUArray|jni|hdf5|netcdf|fftw3|lapacke|gmp|tiffio|FreeImage|H5Cpp|stb_image\w*)\.h
    |(cublas|cudnn|cufft|cufile|cusolver|cusparse|cutensor|npp|nvjpeg|nvToolsExt|cupti|nvperf)\w*\.h
    |(cuda_profiler_api|cudaProfiler|cuda_gl_interop|cudaGL|cuda_occupancy|cuda\w*Typedefs
      |cudaEGL|cuda_egl_interop|driver_functions|(texture_fetch|surface)_functions
      |cuda_(texture|surface)_types|curand_mtgp32(_host|dc_p_11213)|channel_descriptor
      |cudaVDPAU|cuda_vdpau_interop|nvvm
      |nvrtc|nvml|nvJitLink|nvFatbin|nvblas|cudalibxt|nccl|mpi|cblas|mkl\w*|png|jpeglib|zlib|NvInfer\w*)\.h
    |cub/(cub\.cuh|util_allocator\.cuh|device/.*)|thrust/.*""",
    re.VERBOSE,
)
# These do compile, and device code uses them.
_THRUST_FOR_DEVICES = re.compile(r"thrust/(tuple|pair|functional|version)\.h")
# The device functions of PyTorch's own operators, and Boost's macros.
_SERVES_KERNELS = re.compile(
    r"""boost/preprocessor\b.*
    |ATen/(native/(GridSamplerUtils\.h|cuda/(GridSampler|UpSample|DeviceSqrt)\.cuh)
      |cuda/detail/IntegerDivider\.cuh)""",
    re.VERBOSE,
)
# Files that CUDA's samples share. They hold host code alone, so the kernels build without them.
_SAMPLE_HELPER = re.compile(
    r"(.*/)?helper_(cuda|cuda_drvapi|functions|gl|image|string|timer)\.h|(.*/)?cutil(_inline)?\.h"
)
_TOOLKIT = re.compile(
    r"(cub|cuda|thrust|nv|crt|cooperative_groups)/.*|(cu|cooperative_groups|mma|sm_|device_|math_"
    r"|vector_|driver_|builtin_|library_|texture_|surface_|host_|channel_|common_f)\w*\.h(pp)?"
)


def is_system(name: str) -> bool:
    """Whether it is of C, C++ or the operating system, whose names projects use for their own."""
    return name in STANDARD or bool(_HOST_SYSTEM.fullmatch(name))


def is_host_library(name: str) -> bool:
    return bool(_HOST_LIBRARY.fullmatch(name)) and not _THRUST_FOR_DEVICES.fullmatch(name)


def is_host_only(name: str) -> bool:
    is_known = is_system(name) or is_host_library(name) or _SAMPLE_HELPER.fullmatch(name)
    return bool(is_known) and name not in STANDARD


def is_torch(name: str) -> bool:
    return bool(re.fullmatch(TORCH, name))


def serves_kernels(name: str) -> bool:
    """Whether it is of a host library, but is read where it is found."""
    return bool(_SERVES_KERNELS.fullmatch(name))


def is_toolkit(name: str) -> bool:
    return bool(_TOOLKIT.fullmatch(name))
