"""What differs between the kinds of model, when one goes to C.

`answer` and `answer_in_c` make the same calls on one case of the self-test, in Python and in C.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import donut_layout, layout, selector_layout
from fastrwr.kernels.layout import Factors


class Port:
    """A private copy of a model, described for the templates."""

    summary: str
    sizes: dict[str, int]  # Each becomes a macro.
    texts: dict[str, Sequence[object] | None]  # Each becomes an array of strings.
    settings: object = None  # What else must agree between a dump and the model that takes it.
    state: slice  # The values that a dump holds.
    factors: Factors  # Where the features lie, with the inputs first.
    inputs: int
    features: Sequence[object]  # What a message calls the features of `factors`.
    answer_in_c: str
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

    def scales(self, expected: Array) -> Array:
        """The size of each column of answers, to which its tolerance is relative."""
        return np.asarray(np.maximum(abs(expected).max(axis=0), 1.0))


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

    def scales(self, expected: Array) -> Array:
        spreads = np.sqrt(self.factors.pivots[:, self.inputs :]).max(axis=0)
        return np.asarray(abs(expected).max(axis=0) + spreads)


class DonutPort(RegressorPort):
    summary = "A donut policy (see frwr_donut.h)"
    answer_in_c = """
    return frwr_donut_velocity(model, x, ${NAME}_INPUTS, FRWR_OWN_EXPLORATION, out, ${NAME}_OUTPUTS) ||
           frwr_donut_reset(model);
"""
    usage_in_c = r"""
    frwr_real velocity[${NAME}_OUTPUTS];
    if (frwr_donut_reset(model) != FRWR_OK) return 1; /* Once before each trial. */
    if (frwr_donut_velocity(model, x, ${NAME}_INPUTS, FRWR_OWN_EXPLORATION, velocity, ${NAME}_OUTPUTS) != FRWR_OK)
        return 1;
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

    def answer(self, model: Any, row: Array) -> list[ArrayLike]:
        velocity = model.velocity(row)
        model.reset()
        return [velocity]


class SelectorPort(Port):
    summary = "An action selector (see frwr_selector.h)"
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

    def scales(self, expected: Array) -> Array:
        return np.ones(expected.shape[1])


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
            f"model must be one of the kinds that run in C ({', '.join(_PORTS)}), but is a {type(model).__name__}"
        )
    return _PORTS[kind](model)
