"""Draw the README's chart from the benchmarks page: `python -m bench.chart`."""

from __future__ import annotations

import re

from matplotlib.figure import Figure

from bench.toolchains import ROOT

DOCS = ROOT / "docs"


def main() -> None:
    table = re.search(
        r"^\| Work .*\n(\|.*\n)+", (DOCS / "benchmarks.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert table
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines()[2:]]
    works = [row[0].replace("`", "") for row in rows]
    ratios = [float(row[4].split("×")[0]) for row in rows]
    labels = [
        f"{row[1] or row[2]}: {ratio:.3g}× as fast as {row[3].rsplit(maxsplit=2)[0]}"
        for ratio, row in zip(ratios, rows, strict=True)
    ]
    figure = Figure(figsize=(9, 0.9 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(works, ratios, height=0.65, color="#0072b2"), labels, padding=4, fontsize=9)
    axes.set(
        xscale="log", xlim=(1, 40 * max(ratios)), xlabel="times as fast as the fastest peer, on one core"
    )
    axes.set_xticks([1, 10, 100, 1000], ["1×", "10×", "100×", "1,000×"])
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
