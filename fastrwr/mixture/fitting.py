"""Fitting a mixture to samples, and choosing how many components it has."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from fastrwr import checks, kernels, threads
from fastrwr.checks import Array, ArrayLike, Names
from fastrwr.errors import InvalidValueError
from fastrwr.kernels.layout import MAX_COMPONENTS, MAX_VALUE, MIN_WEIGHT, Factors
from fastrwr.mixture import em, packed, start
from fastrwr.mixture.factors import check_size
from fastrwr.mixture.model import MAX_SAMPLES, FitSummary, Mixture, parameter_count

Fit: TypeAlias = tuple[Factors, FitSummary]

# With no range given, the search goes up to this size, and stops after this many sizes with no gain.
_SEARCH_LIMIT = 32
_PATIENCE = 4


def fit_mixture(
    X: ArrayLike,
    n_components: int | Iterable[int] | None = None,
    sample_weight: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    init: Mixture | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    seed: int | None = 0,
    *,
    n_init: int = 1,
    names: Iterable[str] | None = None,
    backend: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Mixture:
    """Fit a mixture by expectation-maximisation. The result does not depend on the features' units.

    Args:
        X: Samples, shape (n, d).
        n_components: K; or several to choose from by BIC; or None, to search upward from 1.
        sample_weight: Shape (n,). A weight of 3 counts as three copies of the row.
        rewards: Shape (n, K), in [0, 1]: each responsibility is multiplied by its reward
            (Colomé et al., Eqs. 12-15).
        init: The mixture to start from. Otherwise EM starts from seeded k-means.
        max_iter: The most EM steps.
        tol: Stop when the mean log-likelihood changes by less. 0 never stops early.
        n_init: How many seeded starts to try for each K.
        names: The features' names; by default a data frame's columns.
        progress: Called with K and the step's number after each EM step, possibly from another thread.
    """
    if init is not None and not isinstance(init, Mixture):
        raise InvalidValueError(f"init must be a Mixture, but is a {type(init).__name__}")
    backend = kernels.choose(init.backend if init and backend is None else backend)
    max_iter, n_init = checks.integer(max_iter, "max_iter", 1), checks.integer(n_init, "n_init", 1)
    tol = checks.number(tol, "tol", 0)
    entropy = np.random.SeedSequence().entropy if seed is None else checks.integer(seed, "seed")
    samples, names = _samples(X, names, init)
    rewards = _rewards(rewards, len(samples))
    sizes = _sizes(n_components, init, rewards)
    table = em.Table(samples, _weights(sample_weight, len(samples)), backend)
    if sizes and sizes[0] > table.rows:
        raise InvalidValueError(
            f"{sizes[0]} components are more than the {table.rows} rows that X has to fit them"
        )

    def fit(components: int) -> Fit:
        if init is not None:
            starts: Iterable[Factors] = [init._factors()]
        elif rewards is not None:
            starts = [start.rewarded(table, rewards)]
        else:
            generator = np.random.default_rng([entropy, components])  # type: ignore[arg-type]
            starts = (start.clustered(table, components, generator) for _ in range(n_init))
        fits = (em.iterate(table, factors, rewards, max_iter, tol, progress) for factors in starts)
        return max(fits, key=lambda found: found[1].log_likelihood)

    if len(sizes) == 1:
        factors, summary = fit(sizes[0])
    else:
        feasible = [size for size in sizes or range(1, _SEARCH_LIMIT + 1) if size <= table.rows]
        factors, summary = _search(table, fit, feasible, len(sizes) or _PATIENCE)
    mixture = Mixture._from_factors(factors, names, backend)
    mixture.fit_summary = summary
    return mixture


def _search(table: em.Table, fit: Callable[[int], Fit], sizes: Sequence[int], patience: int) -> Fit:
    """The fit with the lowest BIC, giving up after `patience` sizes in a row that are no better."""
    # Weights that average less than 1 are shares, not copies: they would make any model look too large.
    unit = min(1.0, table.total_weight / table.rows)

    def judge(components: int) -> tuple[tuple[bool, float], Fit]:
        found = fit(components)
        likelihood = table.moments(packed.pack(found[0], table.backend), components)[0] / unit
        penalty = parameter_count(components, table.features) * math.log(table.total_weight / unit)
        # A component on too few rows for a covariance has a likelihood as large as the floor allows.
        starved = components > 1 and found[0].counts.min() / unit < table.features + 0.5
        return (bool(starved), penalty - 2 * likelihood), found

    judged: dict[int, tuple[tuple[bool, float], Fit]] = {}

    def leader() -> tuple[int, bool]:
        """The best size so far, and whether the search is over. Sizes count in order, however they finish."""
        best, misses = sizes[0], -1
        for size in itertools.takewhile(judged.__contains__, sizes):
            best, misses = (size, 0) if judged[size][0] < judged[best][0] else (best, misses + 1)
            if misses == patience:
                break
        return best, misses == patience

    def consider(size: int) -> None:
        if not leader()[1]:
            judged[size] = judge(size)

    if len(threads.split(len(table.samples), 2 * packed.row_cost(8, table.features))) < threads.MAX_PARTS:
        # Where all will be fitted, the largest go first, so that the threads finish together.
        threads.run(consider, sizes if patience < len(sizes) else sizes[::-1])
    else:
        # A large table keeps every thread busy within one fit.
        for size in sizes:
            consider(size)
    return judged[leader()[0]][1]


def _samples(X: ArrayLike, names: Iterable[str] | None, init: Mixture | None) -> tuple[Array, Names]:
    """The table and its names. A numeric array is left as it is, so that a large one is not copied."""
    numeric = type(X) in (np.ndarray, np.memmap) and X.dtype.kind in "fiub"
    samples = np.asarray(X) if numeric else checks.floats(X, "X")
    if samples.ndim != 2 or 0 in samples.shape:
        hint = "; for one feature, pass X.reshape(-1, 1)" if samples.ndim == 1 and samples.size else ""
        raise InvalidValueError(f"X must have shape (rows, features), but has {samples.shape}{hint}")
    checks.within_limit(len(samples), MAX_SAMPLES, "samples")
    check_size(1, samples.shape[1])
    columns = checks.column_names(X)
    if init is not None:
        if columns or samples.shape[1] != init.n_features:
            samples = checks.samples(X, init.n_features, init.names, "X", "init")
        columns = init.names or columns
    names = checks.names(columns if names is None else names, samples.shape[1])
    if init is None and names and columns and names != columns and set(names) == set(columns):
        samples = checks.samples(X, len(names), names, "X", "fit")
    return samples, names


def _weights(sample_weight: ArrayLike | None, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = checks.finite(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise InvalidValueError(
            f"sample_weight has shape {weights.shape}, but X's {rows} rows need ({rows},)"
        )
    if weights.min() < 0:
        raise InvalidValueError(f"sample_weight is negative in row {weights.argmin()}: {weights.min():g}")
    if not weights.any():
        raise InvalidValueError("sample_weight is zero in every row")
    checks.number(weights.max(), "the largest sample_weight", MIN_WEIGHT**0.5, MAX_VALUE**0.5)
    return weights


def _rewards(rewards: ArrayLike | None, rows: int) -> Array | None:
    if rewards is None:
        return None
    shape = checks.shape(rewards, "rewards")
    if len(shape) != 2 or shape[0] != rows or not shape[1]:
        raise InvalidValueError(f"rewards has shape {shape}, but X's rows need ({rows}, components)")
    checks.within_limit(shape[1], MAX_COMPONENTS, "components")
    array = checks.bounded(rewards, "rewards", 0, 1)
    if not array.any():
        raise InvalidValueError("rewards is zero in every row, which leaves nothing to fit")
    return array


def _sizes(
    n_components: int | Iterable[int] | None, init: Mixture | None, rewards: Array | None
) -> list[int]:
    """The numbers of components to try, in rising order; none where the search is open."""
    sizes: set[int] = set()
    if n_components is not None:
        for size in n_components if isinstance(n_components, Iterable) else [n_components]:
            sizes.add(checks.integer(size, "n_components", 1))
            checks.within_limit(size, MAX_COMPONENTS, "components")
        if not sizes:
            raise InvalidValueError("n_components is empty")
    source = "n_components"
    for name, fixed in (
        ("init", init and init.n_components),
        ("rewards", rewards is not None and rewards.shape[1]),
    ):
        if fixed:
            if sizes and fixed not in sizes:
                raise InvalidValueError(f"{name} has {fixed} components, but {source} gives {sorted(sizes)}")
            sizes, source = {fixed}, name
    return sorted(sizes)
