"""What differs between the kinds of model, when one goes to C.

`answer` and `answer_in_c` make the same calls on one case of the self-test, in Python and in C.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastrwr.checks import NOTHING, Array, ArrayLike
from fastrwr.donut import donut_ratios
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import donut_layout, layout, selector_layout
from fastrwr.kernels.layout import Factors
from fastrwr.mixture import factors as algebra

TOLERANCES = {"float32": 1e-3, "float64": 1e-9}


class Port:
    """A private copy of a model, described for the templates."""

    summary: str
    sizes: dict[str, int]  # Each becomes a macro.
    texts: dict[str, Sequence[object] | None]  # Each becomes an array of strings.
    settings: object = None  # What else must agree between a dump and the model that takes it.
    state: slice  # The values that a dump holds.
    random_size = 0  # How many of them, from the first, are the generator's.
    factors: Factors  # Where the features lie, with the inputs first.
    inputs: int
    resolved: int | None = None  # How many features densities are taken over, if not just the inputs.
    features: Sequence[object]  # What a message calls the features of `factors`.
    answer_in_c: str
    constants: Array = NOTHING  # A table for `answer_in_c`.
    usage_in_c: str

    def __init__(self, model: Any) -> None:
        self.model = copy.copy(model)
        self.values: Array = self.model._packed

    @property
    def limits(self) -> dict[str, int]:
        """The least value of each of the library's limits that a build may lower."""
        actions = {"FRWR_MAX_ACTIONS": self.sizes["ACTIONS"]} if "ACTIONS" in self.sizes else {}
        return {"FRWR_MAX_FEATURES": len(self.features), **actions}

    def given(self, samples: Array, generator: np.random.Generator) -> Array:
        """The self-test's inputs, one row a case. Each starts with a sample."""
        return samples

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        raise NotImplementedError

    def tolerances(self, expected: Array, precision: str) -> Array:
        """How far a sound build may stray, in each column of answers."""
        return np.asarray(TOLERANCES[precision] * np.maximum(abs(expected).max(axis=0), 1.0))


class MixturePort(Port):
    summary = "A Gaussian mixture (see frwr_mixture.h)"
    answer_in_c = """
    return frwr_log_density(model, x, ${NAME}_FEATURES, out) ||
           frwr_responsibilities(model, x, ${NAME}_FEATURES, out + 1, ${NAME}_COMPONENTS) ||
           frwr_update(model, x, ${NAME}_FEATURES, NULL, 0);
"""
    usage_in_c = r"""
    frwr_real density;
    if (frwr_log_density(model, x, ${NAME}_FEATURES, &density) != FRWR_OK) return 1;
    printf("log-density %g\n", (double)density);
    if (frwr_update(model, x, ${NAME}_FEATURES, NULL, 0) != FRWR_OK) return 1;
"""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.factors, self.inputs = self.model._factors(), model.n_features
        self.features = model.names or range(self.inputs)
        self.sizes = {"COMPONENTS": model.n_components, "FEATURES": self.inputs}
        self.texts = {"feature_names": model.names}
        self.state = slice(layout.LOG_TOTAL, None)

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        answers = [model.log_density(row), model.responsibilities(row)]
        model.update(row)
        return answers


class RegressorPort(Port):
    summary = "A regressor (see frwr_mixture.h)"
    answer_in_c = "    return frwr_regress(model, x, ${NAME}_INPUTS, out, ${NAME}_OUTPUTS);"
    usage_in_c = r"""
    frwr_real y[${NAME}_OUTPUTS];
    if (frwr_regress(model, x, ${NAME}_INPUTS, y, ${NAME}_OUTPUTS) != FRWR_OK) return 1;
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) printf("output %d: %g\n", i, (double)y[i]);
"""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.factors, self.inputs = layout.unpack_mixture(self.values), len(model.inputs)
        self.features = (*(model.input_names or model.inputs), *(model.output_names or model.outputs))
        self.sizes = {"INPUTS": self.inputs, "OUTPUTS": len(model.outputs)}
        self.texts = {"input_names": model.input_names, "output_names": model.output_names}
        self.settings = model.inputs
        self.state = slice(0, 0)

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        return [model.mean(row)]

    def tolerances(self, expected: Array, precision: str) -> Array:
        spreads = np.sqrt(self.factors.pivots[:, self.inputs :]).max(axis=0)
        roundings = 16 * float(np.finfo(precision).eps) * abs(expected).max(axis=0)
        return np.asarray(TOLERANCES[precision] * (np.ptp(expected, axis=0) + spreads) + roundings)


class DonutPort(RegressorPort):
    summary = "A donut policy (see frwr_donut.h)"
    random_size = layout.RANDOM_SIZE
    # A donut peaks on a whole ring, and rounding decides where on it. So the test takes any velocity at
    # which the host's density, Eq. 7, is as high as at the host's own.
    answer_in_c = """
    enum { I = ${NAME}_INPUTS, D = ${NAME}_OUTPUTS };
    const frwr_real *shape = x + I + 1, *component = shape + 4, *row = constants;
    frwr_real velocity[D], height = 0;
    if (frwr_donut_velocity(model, x, I, FRWR_OWN_EXPLORATION, velocity, D)) return 1;
    /* The density at this velocity, as a share of that at Python's. Peaks of one height tie. */
    for (; component != x + GIVEN; component += 1 + D) {
        frwr_real distance = 0;
        for (int i = 0; i < D; i++) {
            frwr_real z = 0;
            for (int j = 0; j <= i; j++) z += *row++ * (velocity[j] - component[1 + j]);
            distance += z * z;
        }
        height += ${exp}(component[0] + shape[0] - shape[1] * distance) -
                  ${exp}(component[0] + shape[2] - shape[3] * distance);
    }
    out[0] = height > 1 ? 1 : height;
    return frwr_donut_reset(model);
"""
    usage_in_c = r"""
    frwr_real velocity[${NAME}_OUTPUTS];
    if (frwr_donut_reset(model) != FRWR_OK) return 1; /* Once before each trial. */
    int status =
        frwr_donut_velocity(model, x, ${NAME}_INPUTS, FRWR_OWN_EXPLORATION, velocity, ${NAME}_OUTPUTS);
    if (status != FRWR_OK) return 1;
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) printf("velocity %d: %g\n", i, (double)velocity[i]);
"""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.settings = model.inputs, model.gamma, model.max_width, model.as_published
        fields = layout.mixture_size(*self.factors.means.shape)
        random, sides = (
            fields + int(self.values[fields + at]) for at in (donut_layout.RANDOM, donut_layout.SIDES)
        )
        self.state = slice(random, sides + len(model.outputs))
        # With the variance floor, as the search sees them.
        self.factors = self.model._regressor._ordered
        self.resolved = len(self.features)
        self._roots = algebra.roots(algebra.conditionals(self.factors, self.inputs))
        whitening: Array = np.asarray(np.linalg.inv(self._roots.swapaxes(1, 2)), float).swapaxes(1, 2)
        self.constants = whitening[:, np.tri(len(model.outputs), dtype=bool)]

    def given(self, samples: Array, generator: np.random.Generator) -> Array:
        """A position; log f at the host's velocity; the two Gaussians' shapes; each log-height and mean."""
        model, joints, rows = copy.copy(self.model), self.sizes["OUTPUTS"], []
        volumes = np.log(np.sqrt(2 * np.pi) * self._roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        middle = self.factors.means[0, : self.inputs]
        for position in np.where(model.covers(samples)[:, None], samples, middle):
            peak, conditional = self._log_height(model, position), model.conditional(position)
            # Where bounds shut out all of the mixture there is no height to compare, and both sides give 0.
            peak = peak if np.isfinite(peak) else 1e30
            ratios = np.array(donut_ratios(joints, model.exploration(position), model.gamma, model.max_width))
            shapes = np.log([model.gamma, model.gamma - 1]) + joints * np.log(ratios), ratios**2 / 2
            heights = np.log(np.maximum(conditional.weights, 1e-300)) - volumes - peak
            components = np.column_stack([heights, conditional.means])
            rows.append(np.hstack([position, peak, np.transpose(shapes).ravel(), components.ravel()]))
        return np.array(rows)

    @staticmethod
    def _log_height(model: Any, position: Array) -> float:
        velocity = model.velocity(position)
        model.reset()
        with np.errstate(all="ignore"):
            height = float(model.density(position, velocity))
        return math.log(height) if 1e-300 < height < math.inf else -math.inf

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        return [math.exp(min(0.0, self._log_height(model, row[: self.inputs]) - row[self.inputs]))]

    def tolerances(self, expected: Array, precision: str) -> Array:
        return np.full(1, 5e-3 if precision == "float32" else 1e-6)


class SelectorPort(Port):
    summary = "An action selector (see frwr_selector.h)"
    random_size = layout.RANDOM_SIZE
    answer_in_c = """
    enum { D = ${NAME}_FEATURES, K = ${NAME}_ACTIONS };
    out[0] = (frwr_real)frwr_selector_choose(model, x, D, NULL, 0, 0, 1);
    return frwr_selector_assess(model, x, D, NULL, 0, 0, FRWR_CHANCE, out + 1, K) ||
           frwr_selector_update(model, x, D, (int)x[D], x[D + 1]);
"""
    usage_in_c = r"""
    const frwr_real min_success = 0;
    int action = frwr_selector_choose(model, x, ${NAME}_FEATURES, NULL, 0, min_success, 1);
    if (action < 0) return 1;
    if (action == ${NAME}_ACTIONS) {
        puts("nothing is likely to work");
        return 0;
    }
    printf("try %s\n", ${name}_action_names[action]);
    const frwr_real reward = 1; /* The robot tries the action here: 1 if it worked, 0 if not. */
    if (frwr_selector_update(model, x, ${NAME}_FEATURES, action, reward) != FRWR_OK) return 1;
"""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.factors, self.inputs = self.model.mixture._factors(), model.n_features
        self.features = model.names or range(self.inputs)
        self.sizes = {"ACTIONS": len(model.actions), "FEATURES": self.inputs}
        self.texts = {"action_names": model.actions, "feature_names": model.names}
        self.settings = model.memory, model.as_published
        self.state = slice(selector_layout.RANDOM, None)
        if model.as_published:
            self.answer_in_c = self.answer_in_c.replace("FRWR_CHANCE", "FRWR_RESPONSIBILITY")

    def given(self, samples: Array, generator: np.random.Generator) -> Array:
        outcomes = generator.integers([self.sizes["ACTIONS"], 2], size=(len(samples), 2))
        return np.hstack([samples, outcomes])

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        x, (action, reward) = row[:-2], row[-2:]
        assess = model.responsibilities if model.as_published else model.success_probability
        answers = [model.actions.index(model.select(x)), assess(x)]
        model.update(x, model.actions[int(action)], reward)
        return answers

    def tolerances(self, expected: Array, precision: str) -> Array:
        return np.full(expected.shape[1], TOLERANCES[precision])


_PORTS = {
    "Mixture": MixturePort,
    "Regressor": RegressorPort,
    "ActionSelector": SelectorPort,
    "DonutPolicy": DonutPort,
}


def port_of(model: Any) -> Port:
    kind = None if isinstance(model, type) else getattr(model, "kind", None)
    if kind not in _PORTS:
        raise InvalidValueError(
            f"model must be one of the kinds that run in C ({', '.join(_PORTS)}), "
            f"but is a {type(model).__name__}"
        )
    return _PORTS[kind](model)
