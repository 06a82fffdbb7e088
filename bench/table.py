"""Print each row's ratio to its fastest peer: `python -m bench.table [PATTERN]`."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import pkgutil
import re
from collections.abc import Iterator

import bench
from bench.harness import Row, fastest


def rows(pattern: str) -> Iterator[Row]:
    for found in pkgutil.iter_modules(bench.__path__, "bench."):
        for name, kind in vars(importlib.import_module(found.name)).items():
            is_row = isinstance(kind, type) and issubclass(kind, Row) and hasattr(kind, "cases")
            if is_row and kind.__module__ == found.name and re.search(pattern, f"{found.name}.{name}"):
                yield kind()


def duration(seconds: float) -> str:
    unit, size = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= pair[1]
    )
    return f"{float(f'{seconds / (size or 1e-9):.3g}'):g} {unit}"


def line(row: Row, case: str, seconds: float) -> str:
    works = {}
    for library in (*row.backends, *row.peers):
        with contextlib.suppress(NotImplementedError):
            works[library] = row.prepare(case, library)
    times = {name: time / row.units for name, time in fastest(works, seconds).items()}
    peers = sorted((time, name) for name, time in times.items() if name in row.peers)
    ours = [times[name] for name in row.backends if name in times]
    target = row.cases[case]
    cells = [
        f"{row.title}, {case}" if case else row.title,
        *(duration(times[name]) if name in times else "" for name in ("numba", "c")),
        ", ".join(f"{name} {duration(time)}" for time, name in peers),
        " / ".join(f"{peers[0][0] / time:.{2 if peers[0][0] < 3 * time else 1}f}×" for time in ours)
        if peers
        else "",
        f"{target:.3g}×{'' if peers[0][0] / ours[0] >= target else ' (missed)'}" if target and peers else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for bench.MODULE.ROW")
    parser.add_argument(
        "--seconds", type=float, default=0.6, help="how long to time each library on each case"
    )
    parser.add_argument("case", nargs="?", default="", help="a regular expression for the cases")
    parser.add_argument(
        "--headline", action="store_true", help="only the cases that must beat a peer twofold"
    )
    options = parser.parse_args()
    print(
        "| Work | Numba | C | Peers | Ratio to the fastest | Target |\n| --- | --- | --- | --- | --- | --- |"
    )
    for row in rows(options.pattern):
        for case in filter(re.compile(options.case).search, row.cases):
            if not options.headline or (row.cases[case] or 0) >= 2:
                print(line(row, case, options.seconds), flush=True)


if __name__ == "__main__":
    main()
