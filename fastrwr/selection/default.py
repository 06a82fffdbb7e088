"""The default selector's state: its start from examples, and its place in a model file."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastrwr import checks, kernels
from fastrwr.checks import NOTHING, Array
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import selector_layout
from fastrwr.kernels.layout import MAX_FEATURES, MAX_VALUE, MIN_VARIANCE, Factors
from fastrwr.kernels.selector_layout import (
    EDGE,
    FAR,
    FLOOR_SHARE,
    JITTER,
    LEAST_REACH,
    LEAST_WITHIN,
    MAX_ACTIONS,
    WINDOW,
    YOUTH,
    Action,
    Beliefs,
    Feature,
    Prior,
    Progress,
    term_count,
    triangle,
)
from fastrwr.selection import priors
from fastrwr.selection.tables import Indices
from fastrwr.storage import Document

_TINY = 1e-3 / MAX_VALUE  # No spread, unit or period that is not 0 is smaller.
_ADDED_PRIOR_SAMPLES = 20


def _wrapped(values: Array, periods: Array) -> Array:
    turns = np.floor(np.divide(values, periods, out=np.zeros_like(values), where=periods > 0) + 0.5)
    return np.asarray(values - periods * turns)


def _centre(rows: Array, periods: Array) -> Array:
    """The mean; of angles, the circular mean. A constant column's is exactly that constant."""
    offsets = _wrapped(rows - rows[0], periods)
    mean = offsets.mean(axis=0)
    for i in np.flatnonzero(periods):
        radians = 2 * np.pi / periods[i]
        direction = np.exp(1j * radians * offsets[:, i]).mean()
        if abs(direction) > 1e-6:  # Angles evenly around the circle have no mean direction.
            mean[i] = np.angle(direction) / radians
    return _wrapped(rows[0] + mean, periods)


def _without_glitches(rows: Array, periods: Array) -> Array:
    """With each lone far value pulled in, as the kernel does for one context at a time."""
    if len(rows) < 12:
        return rows
    middle = np.median(rows, axis=0)
    reach = LEAST_REACH * np.quantile(abs(rows - middle), 0.9, axis=0)
    return np.where((reach > 0) & (periods == 0), np.clip(rows, middle - reach, middle + reach), rows)


class Default(Beliefs):
    """The state of a selector with `as_published=False`."""

    @classmethod
    def blank(cls, contexts: Array, scale: Array | None, periods: Array, forgets: bool = False) -> Default:
        """With no action yet, and with centres and spreads from `contexts`."""
        rows, size = contexts.shape
        contexts, start = _without_glitches(contexts, periods), priors.start(size, forgets)
        centre = _centre(contexts, periods)
        if scale is None:
            spread = np.sqrt(np.mean(_wrapped(contexts - centre, periods) ** 2, axis=0))
            spread[spread < 1 / MAX_VALUE] = 0.0
            floor, reach = FLOOR_SHARE * spread, np.full(size, LEAST_REACH)
        else:
            spread, floor, reach = scale, scale, np.zeros(size)
        unit = np.divide(1.0, spread, out=np.zeros(size), where=spread > 0)
        features = Feature(periods, centre, spread, floor, reach, np.full(size, start.within), unit, centre)
        actions = Action(*(np.empty((0, width)) for width in _widths(size)))
        progress = Progress(0.0, min(rows, WINDOW), start.successes, 1.0)
        return cls(progress, start.prior, start.precisions, features, actions)

    def anchored(self, groups: list[Array], prior_samples: float) -> Default:
        """With an action for each group of contexts, anchored at its mean, with no evidence."""
        periods = self.features.period
        anchors = np.array([_centre(_without_glitches(rows, periods), periods) for rows in groups])
        worth = priors.start(len(periods)).anchor * prior_samples
        counts = np.full((len(groups), 1), np.clip(worth, 1.0, WINDOW))
        new = Action(counts, anchors, anchors, np.zeros((len(groups), self.actions.evidence.shape[1])))
        return self._replace(actions=Action(*map(np.concatenate, zip(self.actions, new, strict=True))))

    def taught(self, groups: list[Array], prior_samples: float, backend: str) -> Default:
        """With one more action for each group of examples, which count as its successes."""
        first, result = len(self.actions.weight), self.anchored(groups, prior_samples)
        # The examples go through the kernel in a draft with a fixed scale. Only its evidence is kept.
        fixed = self.features._replace(floor=self.features.spread, reach=np.zeros_like(self.features.reach))
        tried = np.repeat(first + np.arange(len(groups)), [len(group) for group in groups])
        draft = result._replace(features=fixed).learned(
            np.vstack(groups), tried, np.ones(len(tried)), backend
        )
        result.actions.evidence[first:] = self.unpack(draft).actions.evidence[first:]
        result.actions.weight[first:, 0] = np.clip(
            [len(group) for group in groups], result.actions.weight[-1], WINDOW
        )
        return result

    def learned(self, contexts: Array, tried: Indices, rewards: Array, backend: str) -> Array:
        """The flat array, after these checked trials."""
        model, update = self.pack(), kernels.load(backend, "selector", "update")
        kernels.load(backend, "selector", "prepare")(model)
        for x, action, reward in zip(
            np.ascontiguousarray(contexts), tried.tolist(), rewards.tolist(), strict=True
        ):
            update(model, x, action, reward, NOTHING)
        return model

    def without_regions(self, slope: float) -> Default:
        prior, precisions = priors.without_regions(len(self.features.period), slope)
        return self._replace(prior=prior, precisions=precisions)

    def added(self, examples: Array, backend: str) -> Default:
        """With one more action. A feature in which its examples are the first to differ gains a spread."""
        known = self.features
        fresh = self.blank(np.vstack([known.centre, examples]), None, known.period).features
        features = Feature(*np.where(known.spread > 0, known, fresh))
        return self._replace(features=features).taught([examples], _ADDED_PRIOR_SAMPLES, backend)

    def removed(self, k: int) -> Default:
        return self._replace(actions=Action(*(np.delete(field, k, axis=0) for field in self.actions)))

    def factors(self) -> Factors:
        """The components. Their weights cancel the normalisers, so a young, wide one is not passed over."""
        (actions, size), features = self.actions.mean.shape, self.features
        varied = features.unit > 0
        places = _wrapped(self.actions.mean - features.origin, features.period) * features.unit
        remoteness = np.mean(np.clip(places, -FAR, FAR) ** 2, axis=1, keepdims=True)
        widths = np.where(varied, (1 + YOUTH / self.actions.weight) * (1 + EDGE * (remoteness - 1)), 1.0)
        variances = widths * (features.within + LEAST_WITHIN) / np.where(varied, features.unit, 1.0) ** 2
        weights = np.sqrt(widths / widths.max(axis=0)).prod(axis=1)
        counts = weights / weights.sum() * self.actions.weight.sum()
        means = np.where(varied, self.actions.mean, features.centre)
        return Factors(
            counts, means, np.tile(np.eye(size), (actions, 1, 1)), np.maximum(variances, MIN_VARIANCE)
        )

    def pack(self) -> Array:
        return selector_layout.pack_beliefs(self)

    @classmethod
    def unpack(cls, model: Array) -> Default:
        return cls(*selector_layout.unpack_beliefs(model))

    def to_document(self) -> Document:
        parts: tuple[Any, ...] = self.progress, self.prior, self.features, self.actions
        fields = {name: value for part in parts for name, value in part._asdict().items()}
        return {
            name: np.asarray(value).tolist()
            for name, value in {**fields, "precisions": self.precisions}.items()
        }

    @classmethod
    def from_document(cls, document: Document) -> Default:
        count, size = len(document["anchor"]), len(document["period"])
        checks.within_limit(checks.integer(count, "the number of actions", 1), MAX_ACTIONS, "actions")
        checks.within_limit(checks.integer(size, "the number of features", 1), MAX_FEATURES, "features")

        def field(name: str, *shape: int) -> Array:
            array = checks.bounded(document[name], name, *_RANGES[name])
            if array.shape != shape:
                raise InvalidValueError(f"{name} must have shape {shape}, but has {array.shape}")
            return array

        state = cls(
            Progress(*(field(name).item() for name in Progress._fields)),
            Prior(*(field(name).item() for name in Prior._fields)),
            field("precisions", term_count(size)),
            Feature(*(field(name, size) for name in Feature._fields)),
            Action(
                *(
                    field(name, count, width)
                    for name, width in zip(Action._fields, _widths(size), strict=True)
                )
            ),
        )
        _check_scales(state.features)
        _check_evidence(state.actions.evidence, state.precisions)
        return state


def _check_scales(features: Feature) -> None:
    """Refuse a scale whose reciprocal overflows, or could come to."""
    scales = np.array([features.period, features.spread, features.unit])
    if ((scales > 0) & (scales < _TINY)).any() or (features.floor[features.spread > 0] < _TINY).any():
        raise InvalidValueError(f"a feature's period, spread, floor or unit is below {_TINY:g}")


def _check_evidence(evidence: Array, precisions: Array) -> None:
    """Refuse evidence that no trials could have left, since it has no Cholesky factor."""
    terms = len(precisions)
    matrix = np.zeros((terms, terms))
    for k, values in enumerate(evidence):
        matrix[np.tril_indices(terms)] = values[: triangle(terms)]
        matrix[np.diag_indices(terms)] += JITTER * matrix.diagonal() + precisions / 2
        try:
            np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise InvalidValueError(f"the evidence of action {k} is not positive definite") from None


def _widths(features: int) -> tuple[int, ...]:
    return 1, features, features, triangle(term_count(features) + 1)


_RANGES = {
    **dict.fromkeys(("centre", "origin", "anchor", "mean"), (-2 * MAX_VALUE, 2 * MAX_VALUE)),
    **dict.fromkeys(("period", "spread", "floor"), (0.0, 2 * MAX_VALUE)),
    **dict.fromkeys(("contexts", "successes", "weight"), (1.0, WINDOW)),
    **dict.fromkeys(("peak", "curvature", "temper", "clip", "within"), (0.0, 1e4)),
    **dict.fromkeys(("trials", "reach"), (0.0, 1e7)),
    **dict.fromkeys(("fade", "centring"), (0.0, 1.0)),
    **dict.fromkeys(("patience", "precisions"), (1e-6, 1e6)),
    "unit": (0.0, 100 * MAX_VALUE),
    "evidence": (-1e12, 1e12),
}
