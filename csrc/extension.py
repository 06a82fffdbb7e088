"""Builds the C library into `fastrwr.kernels._compiled`, through cffi. Only `setup.py` runs this."""

import os
import re
from pathlib import Path

from cffi import FFI

FOLDER = Path("csrc")

PREAMBLE = """
#include <math.h>

/* Python takes the density as the result, which spares it an array. NaN stands for every error. */
static double log_density(const double *model, const double *x, size_t x_size) {
    double out;
    return frwr_log_density(model, x, x_size, &out) == FRWR_OK ? out : NAN;
}

#define WITHOUT_GIL(call) (saved = PyEval_SaveThread(), status = call, PyEval_RestoreThread(saved), status)
static _Thread_local PyThreadState *saved;
static _Thread_local int status;
#define frwr_evaluate(...) WITHOUT_GIL(frwr_evaluate(__VA_ARGS__))
#define frwr_accumulate(...) WITHOUT_GIL(frwr_accumulate(__VA_ARGS__))

/*
 * cffi's wrappers, which follow, would release the GIL around every call. All but the two above keep it:
 * a one-sample call is then atomic, and never waits for another thread to hand the GIL back.
 */
#undef Py_BEGIN_ALLOW_THREADS
#undef Py_END_ALLOW_THREADS
#define Py_BEGIN_ALLOW_THREADS {
#define Py_END_ALLOW_THREADS }
"""


def declarations(header: Path) -> str:
    """The header's functions, with untyped pointers, which cffi passes faster."""
    code = re.sub(r"/\*.*?\*/", "", header.read_text(encoding="utf-8"), flags=re.DOTALL)
    functions = "\n".join(re.findall(r"^(?:int|size_t|frwr_real) frwr_\w+\([^;{]*\);", code, re.MULTILINE))
    return functions.replace("frwr_real *", "void *").replace("frwr_real", "double")


# A public header is one that C++ can include.
headers = [
    path for path in sorted(FOLDER.glob("frwr_*.h")) if 'extern "C"' in path.read_text(encoding="utf-8")
]
ffi = FFI()
ffi.cdef("\n".join(map(declarations, headers)) + "double log_density(const void *, const void *, size_t);")
ffi.set_source(
    "fastrwr.kernels._compiled",
    "".join(f'#include "{header.name}"\n' for header in headers) + PREAMBLE,
    sources=[str(path) for path in sorted(FOLDER.glob("*.c"))],
    depends=[str(path) for path in sorted(FOLDER.glob("*.h"))],
    include_dirs=[str(FOLDER)],
    libraries=["m"],
    extra_compile_args=["-O3", "-g0", "-fno-wrapv", "-fno-math-errno", "-fvisibility=hidden", "-Wno-psabi"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    # With no compiler the install still succeeds, and Numba serves. That would hide an error in the C.
    optional=not os.environ.get("FASTRWR_REQUIRE_ALL"),
)
