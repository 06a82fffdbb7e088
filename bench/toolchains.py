"""Compiling and running C programs on the host and under QEMU, for the C benchmarks and tests."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BOARD = ROOT / "examples" / "firmware"
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wdouble-promotion -Werror"


def run(*command: object, folder: Path | None = None) -> str:
    """The command's output. A failure raises, with all that it printed."""
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, timeout=300)
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        raise RuntimeError(f"{command[0]} ended with {done.returncode}:\n{output[-3000:]}\n{errors[:6000]}")
    return output


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    flags: str
    linking: tuple[object, ...] = ()
    emulator: str = ""

    def missing(self) -> list[str]:
        return [tool for tool in (self.compiler, *self.emulator.split()[:1]) if not shutil.which(tool)]

    def adding(self, flags: str) -> Toolchain:
        return replace(self, flags=f"{self.flags} {flags}")

    def compile(self, sources: Iterable[Path], folder: Path) -> list[Path]:
        """One object a source, in `folder`."""
        sources = list(sources)
        run(self.compiler, *self.flags.split(), "-c", *sources, folder=folder)
        return [folder / f"{source.stem}.o" for source in sources]

    def link(self, parts: Iterable[object], program: Path) -> Path:
        """`parts` are sources, objects and options. The program's folder is on the include path."""
        options = [*self.flags.split(), "-I", program.parent]
        run(self.compiler, *options, *parts, *self.linking, "-lm", "-o", program)
        return program

    def run(self, program: Path) -> str:
        return run(*self.emulator.split(), program, folder=program.parent)


HOST = Toolchain("gcc", "-O2 -Wno-psabi")
AARCH64 = Toolchain("aarch64-linux-gnu-gcc", "-O2", ("-static",), "qemu-aarch64")
CORTEX_M4F = Toolchain(
    "arm-none-eabi-gcc",
    "-O2 -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -ffunction-sections -fdata-sections",
    (
        *("-I", BOARD, BOARD / "board.c", "-T", BOARD / "board.ld"),
        *("-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-Wl,--gc-sections"),
    ),
    "qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -nic none "
    "-semihosting-config enable=on,target=native -icount shift=0,align=off,sleep=off -kernel",
)
