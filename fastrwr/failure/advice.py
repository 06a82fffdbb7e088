"""Saying which limit stands between the learner and success."""

from __future__ import annotations

import math
from collections.abc import Sequence

from fastrwr.failure.search import Search
from fastrwr.failure.splines import SplineSpace
from fastrwr.failure.trials import Trial
from fastrwr.limits import FIELDS, RATES, Limits

# Advice needs this many failures in a row, and a motion past a limit this many times likelier to succeed.
FAILURES, GAIN = 4, 3.0


def advise(search: Search, space: SplineSpace, trials: Sequence[Trial], limits: Limits) -> str | None:
    """Search again with each kind of limit lifted in turn, and name those that bind."""
    if len(trials) < FAILURES or any(trial.success for trial in trials[-FAILURES:]):
        return None
    needed = search.best(trials, limits)[1] + math.log(GAIN)
    found = []
    for lifted in (RATES, ("lower",), ("upper",)):
        kept = Limits(**{field: getattr(limits, field) for field in FIELDS if field not in lifted})
        plan, log_chance = search.best(trials, kept.for_joints(len(space.start)))
        if log_chance > needed and (violation := limits.violation(space.render(plan.spline, kept))):
            found.append((log_chance, violation))
    if not found:
        return None
    motions = "; or one in which ".join(violation for _, violation in sorted(found, reverse=True)[:2])
    return f"The evidence points past a limit, to a motion in which {motions}. Widen it only if that is safe."
