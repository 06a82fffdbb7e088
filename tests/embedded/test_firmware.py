"""The firmware example, built and run as its instructions say, and the library's budgets on its CPU."""

import graphlib
import re
import runpy
import shutil

import pytest

from bench.studies.cortex_m import DEVICE, SELECTION, flash, library
from bench.toolchains import BOARD, run
from fastrwr import load, load_dump

DOUBLE_ROUTINE = r"\b(?:__aeabi_(?:c?d\w+|\w+2d)|__\w+df\d?|__\w+df[sd][if]\d?|exp|log|sqrt|floor|pow)$"


@pytest.fixture(scope="module")
def built(need, unavailable, tmp_path_factory):
    need(DEVICE)
    if not shutil.which("cmake"):
        unavailable("cmake must be installed")
    folder = tmp_path_factory.mktemp("firmware")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", ["export_models.py", str(folder / "models")])
        runpy.run_path(str(BOARD / "export_models.py"))
    run("cmake", "-S", BOARD, "-B", folder, "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON")
    run("cmake", "--build", folder)
    return folder


def test_the_firmware_learns_keeps_it_across_a_restart_and_survives_a_damaged_page(built):
    def boot():
        output = run("cmake", "--build", built, "--target", "run")
        assert "self-tests passed" in output
        assert 1000 <= int(re.search(r"swing: (\d+) mrad", output)[1]) < 1050
        return output, [int(count) for count in re.findall(r"(\d+) failed", output)]

    output, first = boot()
    assert "started afresh" in output
    assert first[-1] < first[0] / 4
    exported = load(built / "models" / "shoe.json")
    learned = load_dump(built / "shoe.dump", exported)
    # This foot needs "toes out" at a lower pitch than was taught.
    assert (
        learned.success_probability([-0.3, -1.0])[4] > 0.8 > 0.2 > learned.success_probability([0.3, -1.0])[4]
    )

    output, second = boot()
    assert "restored" in output
    assert second[0] < first[0] / 4

    page = bytearray((built / "shoe.dump").read_bytes())
    page[500] ^= 0x10
    (built / "shoe.dump").write_bytes(page)
    output, third = boot()
    assert "started afresh" in output
    assert third == first


def test_the_firmware_links_no_double_precision_routine(built):
    symbols = run("arm-none-eabi-nm", built / "firmware")
    assert "frwr_donut_velocity_f32" in symbols
    assert re.findall(DOUBLE_ROUTINE, symbols, re.MULTILINE) == []


def test_the_library_fits_its_flash_and_has_a_bounded_stack(need, tmp_path):
    objects = library(need(DEVICE).adding("-fstack-usage -fcallgraph-info"), tmp_path / "library")
    assert 4096 < flash(objects, SELECTION) <= 12 * 1024
    assert flash(objects) <= 32 * 1024
    assert re.findall(DOUBLE_ROUTINE, run("arm-none-eabi-nm", *objects), re.MULTILINE) == []
    frames = [
        line.split()[-1] for path in objects for line in path.with_suffix(".su").read_text().splitlines()
    ]
    assert set(frames) == {"static"}
    graphs = "".join(path.with_suffix(".ci").read_text() for path in objects)
    calls = graphlib.TopologicalSorter()
    for caller, callee in re.findall(r'sourcename: "(.*?)" targetname: "(.*?)"', graphs):
        calls.add(caller, callee)
    # Recursion would raise here.
    functions = list(calls.static_order())
    assert "frwr_restore_f32" in functions
    assert "__indirect_call" not in functions
