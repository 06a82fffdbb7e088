"""Pictures of models. Each function draws on `ax`, or on a new figure, and returns the axes."""

from fastrwr import checks

checks.extra("matplotlib", "plots")

from fastrwr.plots.donuts import donut, donut_mixture  # noqa: E402
from fastrwr.plots.learning import learning_curves, motions  # noqa: E402
from fastrwr.plots.maps import components, decision_map, regression  # noqa: E402

__all__ = ["components", "decision_map", "donut", "donut_mixture", "learning_curves", "motions", "regression"]
