"""The C library, built as its users build it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.toolchains import AARCH64, CORTEX_M4F, HOST, ROOT, STRICT, run

SANITIZED = HOST.adding("-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all")
# Each with the number of damaged dumps that it tries on each model.
BUILDS = {
    "vector, sanitized": (SANITIZED, 400),
    "scalar, sanitized": (SANITIZED.adding("-DFRWR_SCALAR"), 400),
    "optimised": (HOST, 40),
    "aarch64": (AARCH64, 20),
    "cortex-m4f": (CORTEX_M4F.adding("-DFRWR_MAX_FEATURES=10 -DFRWR_MAX_ACTIONS=5"), 4),
}


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("build", BUILDS)
def test_the_c_tests_pass_without_a_warning(build, precision, exports, need, tmp_path):
    toolchain, rounds = BUILDS[build]
    toolchain, folder = (
        need(toolchain).adding(f"-std=c99 {STRICT} -DFUZZ_ROUNDS={rounds}"),
        exports[precision],
    )
    sources = [path for path in folder.glob("*.c") if path.name != "main.c"]
    program = toolchain.link(
        [Path(__file__).with_name("guards.c"), "-I", folder, *sources], tmp_path / "guards"
    )
    assert toolchain.run(program) == "passed\n"


def test_cpp_can_include_the_headers_and_link(exports, host, need, tmp_path):
    folder, cpp = exports["float32"], need(replace(HOST, compiler="g++")).adding(f"-std=c++11 {STRICT}")
    (tmp_path / "main.cpp").write_text(
        '#include "selector.h"\n#include "donut.h"\n#include "mixture.h"\n'
        "frwr_real model[SELECTOR_SIZE], policy[DONUT_SIZE], x[16], out;\n"
        "int main() {\n"
        "    return frwr_start(model, SELECTOR_SIZE, &selector_origin) ||\n"
        "        frwr_selector_update(model, x, SELECTOR_FEATURES, 0, 1) ||\n"
        "        frwr_start(policy, DONUT_SIZE, &donut_origin) || frwr_donut_reset(policy) ||\n"
        "        frwr_log_density(mixture_model, x, MIXTURE_FEATURES, &out) ||\n"
        "        frwr_maximise(model, x, 0) != FRWR_BAD_SIZE;\n"
        "}\n"
    )
    objects = host.compile((path for path in folder.glob("*.c") if path.name != "main.c"), tmp_path)
    assert cpp.run(cpp.link([tmp_path / "main.cpp", "-I", folder, *objects], tmp_path / "program")) == ""


def test_fast_math_is_refused(host, tmp_path):
    with pytest.raises(RuntimeError, match="without -ffast-math"):
        host.adding("-ffast-math").compile([ROOT / "csrc" / "frwr_mixture.c"], tmp_path)


def test_the_cmake_target_builds_a_library_with_no_heap_io_or_globals(host, unavailable, tmp_path):
    if not shutil.which("cmake"):
        unavailable("cmake must be installed")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(user C)\n"
        f'add_subdirectory("{ROOT}/csrc" one)\nadd_subdirectory("{ROOT}/csrc" two)\n'
        "add_executable(user main.c)\ntarget_link_libraries(user PRIVATE frwr)\n"
    )
    (tmp_path / "main.c").write_text(
        '#include "frwr.h"\n'
        "int main(void) { return sizeof(frwr_real) != 4 || FRWR_MAX_FEATURES != 3 || !frwr_prepare(0); }\n"
    )
    options = "-DFRWR_FLOAT32=ON", "-DFRWR_MAX_FEATURES=3", "-DCMAKE_C_FLAGS=-ffast-math -DFRWR_SCALAR"
    run("cmake", "-S", ".", "-B", "build", *options, folder=tmp_path)
    run("cmake", "--build", "build", folder=tmp_path)
    run(tmp_path / "build" / "user")
    symbols = re.findall(r" (\w) (\S+)$", run("nm", tmp_path / "build" / "one" / "libfrwr.a"), re.MULTILINE)
    defined = {name for kind, name in symbols if kind == "T"}
    assert "frwr_selector_choose_f32" in defined
    assert [name for name in defined if not re.fullmatch(r"frwr_\w+_f32", name)] == []
    assert {kind for kind, _ in symbols} <= set("TtrU")
    needed = {name for kind, name in symbols if kind == "U"} - defined - {"__stack_chk_fail"}
    assert needed <= {"memcpy", "memset", "floorf", "sqrtf"}
