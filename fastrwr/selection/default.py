"""The default selector's state: its prior, its start from examples, and its place in a model file."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastrwr import checks, kernels
from fastrwr.checks import NOTHING, Array
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import selector_layout
from fastrwr.kernels.layout import MAX_FEATURES, MAX_VALUE, MIN_VARIANCE, Factors
from fastrwr.kernels.selector_layout import (
    FLOOR_SHARE,
    JITTER,
    LEAST_REACH,
    LEAST_WITHIN,
    MAX_ACTIONS,
    MAX_SQUARED,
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
from fastrwr.storage import Document


def _prior(features: int, forgets: bool) -> tuple[Prior, Array]:
    """The prior and its precisions, tuned on seeds below 1,000 of `bench/studies/selector.py`."""
    half = features / 2
    if features <= MAX_SQUARED:
        prior = Prior(peak=6.5, curvature=10 * half**0.3, centring=0.0, temper=1.5, patience=1.0, clip=4.0)
        constant, linear, radial = 10.0, 15 / half**0.3, 10.0
    else:
        # Among many features, the distance from one example says little.
        prior = Prior(peak=0.5, curvature=1.0, centring=1.0, temper=1.5 / features, patience=0.5, clip=3.2)
        constant, linear, radial = 1.5, 3.4 / half**0.3, 1.0
    if forgets:
        # Regions that move are less surely where they were taught.
        prior = prior._replace(
            peak=0.6 * prior.peak, curvature=0.6 * prior.curvature, temper=0.3 * prior.temper
        )
        linear *= 3
    counts = 1, features, 1, features, triangle(features - 1)
    variances = np.repeat([constant, linear, radial, 15 / half, 20 / half**2], counts)
    return prior, 1 / variances[: term_count(features)]


def _wrapped(values: Array, periods: Array) -> Array:
    turns = np.floor(np.divide(values, periods, out=np.zeros_like(values), where=periods > 0) + 0.5)
    return np.asarray(values - periods * turns)


def _centre(rows: Array, periods: Array, weights: Array | None = None) -> Array:
    """The mean; of angles, the circular mean. A constant column's is exactly that constant."""
    offsets = _wrapped(rows - rows[0], periods)
    mean = np.average(offsets, axis=0, weights=weights)
    for i in np.flatnonzero(periods):
        radians = 2 * np.pi / periods[i]
        direction = np.average(np.exp(1j * radians * offsets[:, i]), weights=weights)
        if abs(direction) > 1e-6:  # Angles evenly around the circle have no mean direction.
            mean[i] = np.angle(direction) / radians
    return _wrapped(rows[0] + mean, periods)


class Default(Beliefs):
    """The state of a selector with `as_published=False`."""

    @classmethod
    def blank(cls, contexts: Array, scale: Array | None, periods: Array, forgets: bool = False) -> Default:
        """With no action yet, and with centres and spreads from `contexts`."""
        rows, size = contexts.shape
        centre = _centre(contexts, periods)
        if scale is None:
            spread = np.sqrt(np.mean(_wrapped(contexts - centre, periods) ** 2, axis=0))
            spread[spread < 1 / MAX_VALUE] = 0.0
            floor, reach = FLOOR_SHARE * spread, np.full(size, LEAST_REACH)
        else:
            spread, floor, reach = scale, scale, np.zeros(size)
        unit = np.divide(1.0, spread, out=np.zeros(size), where=spread > 0)
        features = Feature(periods, centre, spread, floor, reach, np.ones(size), unit, centre)
        actions = Action(*(np.empty((0, width)) for width in _widths(size)))
        # Components start as wide as the contexts. With more widths to learn, that guess is held for longer.
        successes = min(1 + size**2 / 4, WINDOW)
        return cls(
            Progress(0.0, min(rows, WINDOW), successes, 1.0), *_prior(size, forgets), features, actions
        )

    def anchored(self, groups: list[Array], weights: list[Any], prior_samples: float) -> Default:
        """With an action for each group of contexts, anchored at its weighted mean, with no evidence."""
        anchors = np.array(
            [_centre(rows, self.features.period, w) for rows, w in zip(groups, weights, strict=True)]
        )
        # An anchor is worth as much as each of the paper's five; among many features, less.
        share = 0.2 if anchors.shape[1] <= MAX_SQUARED else 0.05
        counts = np.full((len(groups), 1), np.clip(share * prior_samples, 1.0, WINDOW))
        new = Action(counts, anchors, anchors, np.zeros((len(groups), self.actions.evidence.shape[1])))
        return self._replace(actions=Action(*map(np.concatenate, zip(self.actions, new, strict=True))))

    def taught(self, groups: list[Array], prior_samples: float, backend: str) -> Default:
        """With one more action for each group of examples, which count as its successes."""
        first, result = len(self.actions.weight), self.anchored(groups, [None] * len(groups), prior_samples)
        # The examples go through the kernel in a draft with a fixed scale. Only its evidence is kept.
        fixed = self.features._replace(floor=self.features.spread, reach=np.zeros_like(self.features.reach))
        draft = result._replace(features=fixed).pack()
        handle, update = kernels.bind(backend, draft), kernels.load(backend, "selector", "update")
        kernels.load(backend, "selector", "prepare")(handle)
        for k, group in enumerate(groups, first):
            for example in group:
                update(handle, example, k, 1.0, NOTHING)
        result.actions.evidence[first:] = self.unpack(draft).actions.evidence[first:]
        result.actions.weight[first:, 0] = np.clip(
            [len(group) for group in groups], result.actions.weight[-1], WINDOW
        )
        return result

    def added(self, examples: Array, backend: str) -> Default:
        """With one more action. A feature in which its examples are the first to differ gains a spread."""
        known = self.features
        fresh = self.blank(np.vstack([known.centre, examples]), None, known.period).features
        features = Feature(*np.where(known.spread > 0, known, fresh))
        return self._replace(features=features).taught([examples], 20, backend)

    def removed(self, k: int) -> Default:
        return self._replace(actions=Action(*(np.delete(field, k, axis=0) for field in self.actions)))

    def factors(self) -> Factors:
        """The components. Their weights cancel the normalisers, so a young, wide one is not passed over."""
        (actions, size), features = self.actions.mean.shape, self.features
        varied = features.unit > 0
        widths = np.where(varied, 1 + YOUTH / self.actions.weight, 1.0)
        variances = widths * (features.within + LEAST_WITHIN) / np.where(varied, features.unit, 1.0) ** 2
        weights = np.sqrt(widths).prod(axis=1)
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
        _check_evidence(state.actions.evidence, state.precisions)
        return state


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
