"""What the pictures share: colours, and labels that stay the text that the user gave."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from fastrwr import checks
from fastrwr.checks import Array, Names
from fastrwr.errors import InvalidValueError
from fastrwr.mixture import Mixture

# The first five are Okabe and Ito's, which readers with colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#5b3a94", "#6b4a2b")
INK, GREY = "#222222", "#8c8c8c"
SIZE = (7, 4.2)
MAX_LEGEND_ROWS = 22


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [tuple(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, count))]


def verbatim(text: Text, content: object) -> None:
    """Show `content` as it is: matplotlib would typeset $x$, and fail on $\\x$."""
    text.set(text=" ".join(str(content).split()), parse_math=False, usetex=False)


def label(ax: Axes, x: str, y: str, title: str = "") -> None:
    for text, content in ((ax.xaxis.label, x), (ax.yaxis.label, y), (ax.title, title)):
        verbatim(text, content)
    ax.title.set_fontsize("medium")


def legend(ax: Axes, entries: Sequence[tuple[Artist, object]]) -> None:
    """A legend beside the axes. Labels go in afterwards: matplotlib hides any that starts with _."""
    if len(entries) > MAX_LEGEND_ROWS:
        hidden = len(entries) - MAX_LEGEND_ROWS
        entries = [
            *entries[:16],
            (Line2D([], [], linestyle=""), f"and {hidden} more"),
            *entries[16 + hidden :],
        ]
    handles = [handle for handle, _ in entries]
    box = ax.legend(
        handles,
        ["."] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize="small",
    )
    for text, (_, content) in zip(box.get_texts(), entries, strict=True):
        verbatim(text, content if len(str(content)) <= 40 else f"{str(content)[:39]}…")


def corners(limits: Array) -> tuple[float, float, float, float]:
    """Two (low, high) pairs as the `extent` of an image."""
    left, right, bottom, top = limits.flat
    return left, right, bottom, top


def joint_index(joint: int | str, count: int, names: Names) -> int:
    """The position of a joint that is given by name or by position."""
    if names and joint in names[:count]:
        return names.index(joint)
    if isinstance(joint, str) or checks.integer(joint, "joint") >= count:
        raise InvalidValueError(
            f"there is no joint {joint!r}: the joints are {', '.join(names or map(str, range(count)))}"
        )
    return joint


def feature_name(names: Names, index: int) -> str:
    return names[index] if names else f"feature {index}"


def extent(mixture: Mixture, points: Array | None = None, deviations: float = 2.5) -> Array:
    """Each feature's (low, high), shape (d, 2): room for the components and for the `points`."""
    reach = deviations * np.sqrt(np.einsum("kii->ki", mixture.covariances))
    held = np.vstack([mixture.means - reach, mixture.means + reach, *([] if points is None else [points])])
    margin = 0.04 * np.ptp(held, axis=0)
    return np.column_stack([held.min(axis=0) - margin, held.max(axis=0) + margin])
