"""Reading and writing files, beside the common readers. `python -m bench.files` prints their peak memory."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np

import fastrwr
from bench.harness import Row, Work, sizes

COLUMNS = ["time", *(f"q{joint}" for joint in range(13))]


@functools.cache
def log(rows: int) -> str:
    """A 1 kHz log with six decimals, written in pieces so that it adds nothing to the peak memory."""
    import polars as pl

    descriptor, path = tempfile.mkstemp(".csv")
    atexit.register(os.unlink, path)
    random = np.random.default_rng(0)
    with open(descriptor, "wb") as file:
        for start in range(0, rows, 10_000):
            piece = np.column_stack(
                [np.arange(start, start + 10_000) / 1000, random.normal(size=(10_000, 13))]
            )
            pl.DataFrame(piece, COLUMNS).write_csv(file, include_header=not start, float_precision=6)
    return path


class ReadLog(Row):
    """The peers stop at their own frame or array. Polars uses every core, for us as for itself."""

    title = "`read_trajectory`, 14 columns"
    cases: ClassVar = {"rows=1,000,000": 1 / 1.5}
    peers = ("polars", "pandas", "numpy")
    # Reading runs no kernel.
    backends = ("numba",)
    memory = True
    path: str | None = None

    def file(self, case: str) -> str:
        return self.path or log(*sizes(case))

    def ours(self, case: str, backend: str) -> Work:
        return functools.partial(fastrwr.read_trajectory, self.file(case))

    def polars(self, case: str) -> Work:
        import polars as pl

        return functools.partial(pl.read_csv, self.file(case))

    def pandas(self, case: str) -> Work:
        import pandas as pd

        return functools.partial(pd.read_csv, self.file(case))

    def numpy(self, case: str) -> Work:
        return functools.partial(np.loadtxt, self.file(case), delimiter=",", skiprows=1)


@functools.cache
def trials(rows: int) -> str:
    import polars as pl

    descriptor, path = tempfile.mkstemp(".csv")
    atexit.register(os.unlink, path)
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=rows) for name in ("pitch", "yaw")}
    words = {"action": list("abcde"), "success": ["yes", "no"]}
    with open(descriptor, "wb") as file:
        frame = pl.DataFrame(columns | {name: random.choice(each, rows) for name, each in words.items()})
        frame.write_csv(file, float_precision=6)
    return path


class ReadTrials(ReadLog):
    """The peers leave actions and outcomes as text."""

    title = "`read_trials`, 4 columns"
    cases: ClassVar = {"rows=1,000,000": None}
    peers = ("polars", "pandas")

    def file(self, case: str) -> str:
        return trials(*sizes(case))

    def ours(self, case: str, backend: str) -> Work:
        return functools.partial(fastrwr.read_trials, self.file(case))


class ReadAligned(ReadLog):
    """Columns padded with spaces, which Polars does not read."""

    title = "`read_trajectory`, 14 aligned columns"
    cases: ClassVar = {"rows=100,000": None}
    peers = ("numpy",)

    def file(self, case: str) -> str:
        path = log(*sizes(case)) + ".txt"
        if not os.path.exists(path):
            np.savetxt(path, fastrwr.read_table(log(*sizes(case))), "%12.6f", header=" ".join(COLUMNS))
            atexit.register(os.unlink, path)
        return path

    def numpy(self, case: str) -> Work:
        return functools.partial(np.loadtxt, self.file(case))


class WriteLog(Row):
    """Ours also flushes the file to the disk."""

    title = "`write_trajectory`, 27 columns"
    cases: ClassVar = {"rows=100,000": None}
    peers = ("polars",)
    backends = ("numba",)

    def motion(self, case: str) -> tuple[fastrwr.Trajectory, str]:
        self.folder = getattr(self, "folder", None) or tempfile.TemporaryDirectory()
        return fastrwr.read_trajectory(log(*sizes(case))), f"{self.folder.name}/written.csv"

    def ours(self, case: str, backend: str) -> Work:
        from fastrwr.readers import write_trajectory

        motion, path = self.motion(case)
        return functools.partial(write_trajectory, path, motion)

    def polars(self, case: str) -> Work:
        import polars as pl

        motion, path = self.motion(case)
        frame = pl.DataFrame(np.column_stack([motion.times, motion.positions, motion.velocities]))
        return functools.partial(frame.write_csv, path)


def _peak() -> int:
    """Peak resident bytes, on Linux. `getrusage` would start from the parent's."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def _print_growth(library: str, path: str) -> None:
    row = ReadLog()
    row.path = path
    work = row.prepare("", library)
    # The peers have loaded their libraries by now, and ours loads Polars with the first file.
    importlib.import_module("fastrwr.readers.text")
    before = _peak()
    work()
    print(_peak() - before)


def main() -> None:
    print("| Rows | File | fastrwr | Polars | pandas | NumPy |\n| --- | --- | --- | --- | --- | --- |")
    for rows in (250_000, 500_000, 1_000_000, 2_000_000):
        command = [sys.executable, "-m", "bench.files"]
        peaks = [subprocess.check_output([*command, name, log(rows)]) for name in ("numba", *ReadLog.peers)]
        cells = (f"{int(size) / 1e6:.0f} MB" for size in (os.path.getsize(log(rows)), *peaks))
        print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        _print_growth(*sys.argv[1:])
    else:
        main()
