"""Builds the C library into `fastrwr.kernels._compiled`, through cffi. Only `setup.py` runs this.

`ffi.from_buffer` costs more than a small kernel. So each `frwr_NAME` of the public headers gets a wrapper
`NAME`, which takes `id(array)` in the place of a pointer and its length, and reads both from the array.
"""

import os
import re
from pathlib import Path

import numpy
from cffi import FFI

FOLDER = Path("csrc")
RELEASE_THE_GIL = ("evaluate", "accumulate")

PREAMBLE = """
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <math.h>
#include <numpy/ndarraytypes.h>

#define DATA(id) ((double *)PyArray_DATA((PyArrayObject *)id))
#define SIZE(id) ((size_t)PyArray_DIM((PyArrayObject *)id, 0))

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


def wrapper(name: str, parameters: str) -> tuple[str, str]:
    """The signature and the body of the wrapper of `frwr_NAME(parameters)`."""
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
    body = f"int status = frwr_{name}({', '.join(passed)});"
    if name in RELEASE_THE_GIL:
        body = f"PyThreadState *saved = PyEval_SaveThread(); {body} PyEval_RestoreThread(saved);"
    return f"int {name}({', '.join(taken)})", f"{{ {body} return status; }}"


headers = [FOLDER / f"frwr_{area}.h" for area in ("mixture", "batch", "selector", "donut")]
code = "".join(header.read_text(encoding="utf-8") for header in headers)
wrappers = [wrapper(*found) for found in re.findall(r"^int frwr_(\w+)\(([^;]*)\);", code, re.MULTILINE)]

ffi = FFI()
ffi.cdef("double density(size_t, size_t);" + "".join(f"{signature};" for signature, _ in wrappers))
ffi.set_source(
    "fastrwr.kernels._compiled",
    "".join(f'#include "{header.name}"\n' for header in headers)
    + PREAMBLE
    + "".join(f"static {signature} {body}\n" for signature, body in wrappers),
    sources=[str(path) for path in sorted(FOLDER.glob("*.c"))],
    depends=[str(path) for path in sorted(FOLDER.glob("*.h"))],
    include_dirs=[str(FOLDER), numpy.get_include()],
    libraries=["m"],
    extra_compile_args=["-O3", "-g0", "-fno-wrapv", "-fno-math-errno", "-fvisibility=hidden", "-Wno-psabi"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    # With no compiler the install still succeeds, and Numba serves. That would hide an error in the C.
    optional=not os.environ.get("FASTRWR_REQUIRE_ALL"),
)
