"""What each call costs on an emulated Cortex-M4F: `python -m bench.studies.cortex_m`."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.embedded import PROGRAMS, clusters, log_density_program, write_samples
from bench.toolchains import CORTEX_M4F, ROOT, Toolchain, run
from fastrwr import ActionSelector, DonutPolicy, export_c, fit_mixture
from fastrwr.checks import Array
from fastrwr.tasks.shoe import ShoeTask

# As csrc/CMakeLists.txt builds the library.
DEVICE = CORTEX_M4F.adding("-DFRWR_FLOAT32 -fno-math-errno")
LOW_LIMITS = "-DFRWR_MAX_FEATURES=14 -DFRWR_MAX_ACTIONS=16"
SELECTION = [
    "frwr_selector_choose",
    "frwr_selector_assess",
    "frwr_selector_update",
    "frwr_selector_update_all",
]
KEEPING = ["frwr_start", "frwr_dump", "frwr_restore"]

_X, _CONTEXT, _BATCH = "x, WIDTH", "x, MODEL_FEATURES", "samples, 32 * WIDTH"
_CHOOSE = {"frwr_selector_choose": f"{_CONTEXT}, NULL, 0, 0, 1"}
_UPDATE = {"frwr_selector_update": f"{_CONTEXT}, (int)x[WIDTH - 2], x[WIDTH - 1]"}


def library(toolchain: Toolchain, folder: Path) -> list[Path]:
    """The library's objects, in a new `folder`."""
    folder.mkdir()
    return toolchain.compile(sorted((ROOT / "csrc").glob("frwr_*.c")), folder)


def flash(objects: list[Path], calls: list[str] | None = None) -> int:
    """The bytes of code and constants that `calls` bring into a program, or all; libc and libm aside."""
    linked = objects[0].with_name("linked.elf")
    kept = ["--gc-sections", *(f"--require-defined={call}_f32" for call in calls)] if calls else []
    run("arm-none-eabi-ld", "-r", *kept, *objects, "-o", linked)
    text, data = run("arm-none-eabi-size", linked).splitlines()[1].split()[:2]
    return int(text) + int(data)


def swings(joints: int) -> Array:
    """Positions, then velocities, of two noisy demonstrations at different speeds."""
    generator = np.random.default_rng(0)
    phase = np.tile(np.linspace(0, 1, 250), 2)[:, None]
    shifts, speeds = np.arange(joints), np.repeat([1.0, 2.0], 250)[:, None]
    table = np.hstack([np.sin(2 * phase + shifts - 1), 2 * speeds * np.cos(2 * phase + shifts - 1)])
    return table + generator.normal(0, 0.02, table.shape)


def _cases() -> Iterator[tuple[str, Any, Array, dict[str, str]]]:
    """A title, a model, the rows to call it on, and each call's arguments after the model."""
    table = clusters(8, 6, 1600)
    mixture = fit_mixture(table, 8)
    yield "Mixture, K=8 d=6", mixture, table[:500], {
        "frwr_log_density": f"{_X}, out",
        "frwr_responsibilities": f"{_X}, out, MODEL_COMPONENTS",
        "frwr_update": f"{_X}, NULL, 0",
        "frwr_evaluate": f"{_BATCH}, out, 32, NULL, 0, work, WORK",
        "frwr_accumulate": f"{_BATCH}, NULL, 0, NULL, 0, moments, MOMENTS, work, WORK",
        "frwr_maximise": "moments, MOMENTS",
    }  # fmt: skip
    regress = {"frwr_regress": f"{_X}, out, MODEL_OUTPUTS"}
    yield "Regressor, K=8, 3 in, 3 out", mixture.regressor([0, 1, 2]), table[:500, :3], regress

    generator, task = np.random.default_rng(0), ShoeTask()
    poses, tried = generator.uniform(task.lower, task.upper, (500, 2)), generator.integers(5, size=500)
    trials = np.column_stack([poses, tried, task.works(poses)[np.arange(500), tried]])
    yield "Selector, K=5 d=2", ActionSelector.from_examples(task.examples, task.actions), trials, {
        **_CHOOSE,
        "frwr_selector_assess": f"{_CONTEXT}, NULL, 0, 0, FRWR_CHANCE, out, MODEL_ACTIONS",
        **_UPDATE,
        "frwr_selector_update_all": f"{_CONTEXT}, (const frwr_real[]){{1, 0, 0, 1, 0}}, MODEL_ACTIONS",
        "frwr_start": "MODEL_SIZE, &model_origin",
        **dict.fromkeys(["frwr_dump", "frwr_restore"], "MODEL_SIZE, &model_origin, dump, sizeof dump"),
    }  # fmt: skip
    published = ActionSelector.from_examples(task.examples, task.actions, as_published=True)
    yield "As published, K=5 d=2", published, trials, _CHOOSE | _UPDATE
    table = clusters(16, 8, 516)
    trials = np.column_stack([table[16:], generator.integers([16, 2], size=(500, 2))])
    yield "Selector, K=16 d=8", ActionSelector.from_examples(table[:16], range(16)), trials, _CHOOSE | _UPDATE

    velocity = {"frwr_donut_velocity": f"{_X}, FRWR_OWN_EXPLORATION, out, MODEL_OUTPUTS"}
    for joints in 1, 2, 7:
        table = swings(joints)
        policy = DonutPolicy(fit_mixture(table, 8), range(joints))
        reset = {"frwr_donut_reset": ""} if joints == 7 else {}
        yield (
            f"Donut, K=8, {joints} joint{'s' * (joints > 1)}",
            policy,
            table[:250, :joints],
            velocity | reset,
        )


def _measure(objects: list[Path], folder: Path) -> list[int]:
    """The mean and the most instructions of the call in `folder`, and its deepest stack."""
    program = DEVICE.link([PROGRAMS / "call.c", folder / "model.c", *objects], folder / "call")
    return [int(figure) for figure in DEVICE.run(program).split()]


def _print_flash(objects: list[Path], small: list[Path]) -> None:
    print("| Flash, bytes | `-O2` | `-Os` |\n| --- | ---: | ---: |")
    for title, calls in (
        ("Selection and learning", SELECTION),
        ("The same, with dumps", SELECTION + KEEPING),
        ("The whole library", None),
    ):
        print(f"| {title} | {flash(objects, calls):,} | {flash(small, calls):,} |")


def _print_calls(objects: list[Path], low: list[Path], root: Path) -> None:
    print("| Model | RAM | Call | Instructions | At most | Flash | Stack | Stack, low limits |")
    print(f"| --- | ---: | --- |{' ---: |' * 5}")
    for number, (title, model, rows, arguments) in enumerate(_cases()):
        folder = root / str(number)
        export_c(model, folder)
        write_samples(rows, folder)
        lead = f"{title} | {4 * len(model._packed):,}"
        for call, rest in arguments.items():
            expression = f"{call}({', '.join(filter(None, ['model', rest]))})"
            (folder / "call.h").write_text(f"#define WIDTH {rows.shape[1]}\n#define CALL {expression}\n")
            mean, most, stack = _measure(objects, folder)
            figures = round(mean, -1), most, flash(objects, [call]), stack, _measure(low, folder)[2]
            print(f"| {lead} | `{call}` | {' | '.join(f'{figure:,}' for figure in figures)} |", flush=True)
            lead = "|"


def main() -> None:
    ours = log_density_program("K=8 d=6", DEVICE)()
    peer = log_density_program("K=8 d=6", CORTEX_M4F, ("-O2", "-O3", "-O3 -ffast-math"))()
    print(f"Log-density, K=8 d=6: {ours:,.0f} instructions; emlearn {peer:,.0f}; {peer / ours:.2f}×\n")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        objects = library(DEVICE, root / "default")
        _print_flash(objects, library(DEVICE.adding("-Os"), root / "small"))
        print()
        _print_calls(objects, library(DEVICE.adding(LOW_LIMITS), root / "low"), root)


if __name__ == "__main__":
    main()
