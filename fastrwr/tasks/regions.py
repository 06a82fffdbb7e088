"""Simulated choices between actions, each of which works in its own region of the context space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError


class Region(NamedTuple):
    """The contexts x with ‖axes (x − centre)‖ ≤ 1: an ellipsoid in the 2-norm, a box in the ∞-norm."""

    action: int
    centre: Array
    axes: Array
    norm: float = 2.0

    def distance(self, contexts: Array) -> Array:
        """0 at the centre and 1 on the edge, for each context."""
        return np.asarray(np.linalg.norm((contexts - self.centre) @ self.axes.T, self.norm, axis=-1))


@dataclass(frozen=True)
class RegionTask:
    """Contexts are uniform between `lower` and `upper`. Action k was taught at `examples[k]`.

    A trial succeeds inside one of its action's regions, and its outcome is flipped with chance `noise`.
    """

    examples: Array
    regions: tuple[Region, ...]
    lower: Array
    upper: Array
    noise: float = 0.0

    def works(self, contexts: ArrayLike) -> Array:
        """1 where an action works and 0 elsewhere, before noise: shape (K,) or (n, K)."""
        x = checks.samples(contexts, len(self.lower), None, "context", "task")
        result = np.zeros((*x.shape[:-1], len(self.examples)))
        for region in self.regions:
            result[..., region.action] += region.distance(x) <= 1
        return np.minimum(result, 1.0)

    def trials(self, count: int, seed: int = 0) -> tuple[Array, Array]:
        """Random contexts, shape (count, d), and the reward that each action would get, shape (count, K)."""
        random = np.random.default_rng(seed)
        contexts = random.uniform(self.lower, self.upper, (count, len(self.lower)))
        works = self.works(contexts)
        return contexts, np.abs(works - (random.random(works.shape) < self.noise))


class Family(NamedTuple):
    """A kind of random task."""

    features: int
    actions: int
    norm: float = 2.0
    split: bool = False  # the first action has a second region, where it was not taught
    dud: bool = False  # the first action never works
    noise: float = 0.0


FAMILIES = {
    "ellipses": Family(2, 5),
    "ellipsoids": Family(4, 8),
    "boxes": Family(3, 6, norm=np.inf),
    "two regions": Family(2, 4, split=True),
    "never works": Family(3, 5, dud=True),
    "noisy": Family(2, 3, noise=0.1),
    "many actions": Family(8, 16),
}


def random_task(family: str, seed: int = 0) -> RegionTask:
    """A task of one of the `FAMILIES`.

    Each region has a random centre, turn and proportions (up to 3 to 1), and holds 0.4/K to 1/K of the
    contexts. An example lies off its region's centre, up to 60% of the way to the edge. Each feature has
    its own unit, from 0.01 to 100, and its own offset.
    """
    if family not in FAMILIES:
        raise InvalidValueError(f"unknown family {family!r}; the families are {', '.join(FAMILIES)}")
    d, count, norm, split, dud, noise = FAMILIES[family]
    random = np.random.default_rng(seed)
    unit = 10 ** random.uniform(-2, 2, d)
    offset = unit * random.uniform(-10, 10, d)
    probes = offset + unit * random.uniform(-1, 1, (4000, d))
    regions: list[Region] = []
    examples = []
    for action in [*range(count), *[0] * split]:
        # Actions are taught for different situations: take the freest of a few places.
        places = offset + unit * random.uniform(-0.8, 0.8, (5, d))
        room = np.min([np.full(5, np.inf), *(region.distance(places) for region in regions)], axis=0)
        turn = np.linalg.qr(random.normal(size=(d, d)))[0] if norm == 2 else np.eye(d)
        axes = 3 ** random.uniform(0, 1, (d, 1)) * turn / unit
        region = Region(action, places[room.argmax()], axes, norm)
        distances = region.distance(probes)
        radius = np.quantile(distances, random.uniform(0.4, 1) / count)
        regions.append(region._replace(axes=axes / radius))
        examples.append(0.4 * region.centre + 0.6 * probes[np.argmax(distances <= radius)])
    return RegionTask(np.array(examples[:count]), tuple(regions[dud:]), offset - unit, offset + unit, noise)
