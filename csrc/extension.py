"""Builds the C library into `fastrwr.kernels._compiled`, through cffi. Only `setup.py` runs this.

`ffi.from_buffer` costs more than a small kernel. So each `frwr_NAME` of the public headers gets a wrapper
`NAME`, which takes `id(array)` in the place of a pointer and its length, and reads both from the array.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy
from cffi import FFI

FOLDER = Path("csrc")
# These also get a wrapper `NAME_in_thread`, which releases the GIL.
BATCHES = ("evaluate", "accumulate", "regress")

PREAMBLE = """
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <math.h>
#include <numpy/ndarraytypes.h>

#define DATA(id) ((double *)PyArray_DATA((PyArrayObject *)id))
#define SIZE(id) ((size_t)PyArray_DIM((PyArrayObject *)id, 0))

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 /* As in extension_avx512.c. */
__typeof__(frwr_evaluate) frwr_evaluate_avx512;
__typeof__(frwr_accumulate) frwr_accumulate_avx512;
#define frwr_evaluate (__builtin_cpu_supports("x86-64-v4") ? frwr_evaluate_avx512 : frwr_evaluate)
#define frwr_accumulate (__builtin_cpu_supports("x86-64-v4") ? frwr_accumulate_avx512 : frwr_accumulate)
#endif

/* Python takes the density as the result, which spares it an array. NaN stands for every error. */
static double density(size_t model, size_t x) {
    double out;
    return frwr_log_density(DATA(model), DATA(x), SIZE(x), &out) == FRWR_OK ? out : NAN;
}

/*
 * cffi's own code, which follows, would release the GIL around every call. A one-sample call keeps it:
 * it is then atomic, and never waits for another thread to hand the GIL back.
 */
#undef Py_BEGIN_ALLOW_THREADS
#undef Py_END_ALLOW_THREADS
#define Py_BEGIN_ALLOW_THREADS {
#define Py_END_ALLOW_THREADS }
"""


def wrap(name: str, parameters: str) -> Iterator[tuple[str, str]]:
    """The signature and the body of each wrapper of `frwr_NAME(parameters)`."""
    taken, passed = [], []
    for kind, parameter in re.findall(r"(frwr_real \*|frwr_real |size_t |int )(\w+)", parameters):
        if kind == "size_t ":
            passed.append(f"SIZE({parameter.removesuffix('_size')})")
        elif kind == "frwr_real *":
            taken.append(f"size_t {parameter}")
            passed.append(f"DATA({parameter})")
        else:
            taken.append(kind.replace("frwr_real", "double") + parameter)
            passed.append(parameter)
    call = f"int status = frwr_{name}({', '.join(passed)});"
    yield f"int {name}({', '.join(taken)})", call
    if name in BATCHES:
        released = f"PyThreadState *saved = PyEval_SaveThread(); {call} PyEval_RestoreThread(saved);"
        yield f"int {name}_in_thread({', '.join(taken)})", released


headers = [FOLDER / f"frwr_{area}.h" for area in ("mixture", "batch", "selector", "donut")]
code = "".join(header.read_text(encoding="utf-8") for header in headers)
functions = re.findall(r"^int frwr_(\w+)\(([^;]*)\);", code, re.MULTILINE)
wrappers = [wrapper for function in functions for wrapper in wrap(*function)]

ffi = FFI()
ffi.cdef("double density(size_t, size_t);" + "".join(f"{signature};" for signature, _ in wrappers))
ffi.set_source(
    "fastrwr.kernels._compiled",
    "".join(f'#include "{header.name}"\n' for header in headers)
    + PREAMBLE
    + "".join(f"static {signature} {{ {body} return status; }}\n" for signature, body in wrappers),
    sources=[str(path) for path in sorted(FOLDER.glob("*.c"))],
    depends=[str(path) for path in sorted(FOLDER.glob("*.[hc]"))],
    include_dirs=[str(FOLDER), numpy.get_include()],
    libraries=["m"],
    extra_compile_args=["-O3", "-g0", "-fno-wrapv", "-fno-math-errno", "-fvisibility=hidden", "-Wno-psabi"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    # With no compiler the install still succeeds, and Numba serves. That would hide an error in the C.
    optional=not os.environ.get("FASTRWR_REQUIRE_ALL"),
)
