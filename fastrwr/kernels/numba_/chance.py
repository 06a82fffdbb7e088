"""Each action's chance of success, as a Bayesian probit model, one tile of actions at a time.

`model` points at a default selector, laid out as `selector_layout` describes. docs/method.md
gives the method. `csrc/frwr_chance.c` is this file's twin.
"""

from __future__ import annotations

import numpy as np

from fastrwr.kernels import selector_layout
from fastrwr.kernels.layout import LANES, MAX_FEATURES, MAX_VALUE
from fastrwr.kernels.numba_ import device
from fastrwr.kernels.numba_.simd import (
    exp,
    fma,
    fms,
    if_greater,
    load,
    log,
    maximum,
    minimum,
    narrow,
    pointer,
    sqrt,
    stack,
    store,
    total,
)
from fastrwr.kernels.numba_.tiles import SCRATCH, Lanes, Pointer
from fastrwr.kernels.selector_layout import (
    ACTIONS,
    CENTRE,
    CENTRING,
    CHANCE,
    CHOICE,
    CLIP,
    CONTEXTS,
    CURVATURE,
    EDGE,
    FADE,
    FAR,
    FEATURES,
    FLOOR,
    FLOOR_SHARE,
    HEADER,
    JITTER,
    LEAST_REACH,
    LEAST_WITHIN,
    MAX_TERMS,
    MAX_TRIALS,
    MEMORY,
    ORIGIN,
    PATIENCE,
    PEAK,
    PERIOD,
    REACH,
    RECORD,
    RESPONSIBILITY,
    SPREAD,
    SUCCESSES,
    TEMPER,
    TERMS,
    TRIALS,
    UNIT,
    WINDOW,
    WITHIN,
    YOUTH,
)

ROW = LANES * (MAX_TERMS + 1)  # One vector a term, and one for b.
SHARPNESS = 50.0  # `select` draws from the reward-weighted responsibilities to this power.
# In a choice, the log of a responsibility levels off at minus this much a feature, so that an action which
# works far from its other successes can still be chosen there.
MOST_DOUBT = 8.0
# No trial vouches for a context this far from an action's successes, in any one feature and in squared
# spreads. The chance of success falls from there, and is 0 at twice this.
STRANGE = 64.0
# Optimism grows to one standard deviation, and is half grown at this many trials for each action and term.
OPTIMISM_DELAY = 30.0
HORIZON = 4096.0  # An action's evidence spans about this many of its own trials, which float32 can add up.
FLUKE = 0.01  # The weight, in the likelihood, of an outcome that the context does not explain.
FIRST_SPREAD = 0.2  # A feature's spread when it first varies, as a share of that step.
DRIFT = 0.1  # The evidence is rescaled and faded once it is out of date by this share.
MAX_EVIDENCE = 1e7  # A spread that keeps shrinking inflates the evidence no further.
DUST = 1e-15  # Keeps fading evidence clear of the slow denormal numbers.

first_tile = device(selector_layout.first_tile)
tile_size = device(selector_layout.tile_size)
triangle = device(selector_layout.triangle)


@device
def tile_at(model: Pointer, k: int) -> Pointer:
    features, terms = int(model[FEATURES]), int(model[TERMS])
    return pointer(model, first_tile(features, terms) + k // LANES * tile_size(features, terms))


@device
def _record(model: Pointer, i: int) -> Pointer:
    return pointer(model, HEADER + RECORD * i)


@device
def _evidence(model: Pointer, tile: Pointer) -> Pointer:
    return pointer(tile, LANES * (1 + 2 * int(model[FEATURES])))


@device
def _factor(model: Pointer, tile: Pointer) -> Pointer:
    return pointer(_evidence(model, tile), LANES * triangle(int(model[TERMS]) + 1))


@device
def _clip(value: Lanes, limit: float) -> Lanes:
    return minimum(maximum(value, -limit), limit)


@device
def _wrap(angle: Lanes, record: Pointer) -> Lanes:
    """Into half a period either side of 0, from up to one period further."""
    period = record[PERIOD]
    if period == 0.0:
        return angle
    raised = if_greater(-0.5 * period, angle, angle + period, angle)
    return if_greater(angle, 0.5 * period, angle - period, raised)


@device
def _spreads(difference: Lanes, record: Pointer, limit: float) -> Lanes:
    """A difference in one feature, in units of its spread."""
    return _clip(_wrap(difference, record) * record[UNIT], limit)


@device
def _reduce_angles(model: Pointer, x: Pointer, reduced: Pointer) -> None:
    for i in range(int(model[FEATURES])):
        period = _record(model, i)[PERIOD]
        reduced[i] = _clip(x[i] - period * np.floor(x[i] / period + 0.5), 0.5 * period) if period else x[i]


@device
def _expand(model: Pointer, terms: Pointer) -> None:
    """Fill in the other terms around z, which stands in places 1 to d."""
    features, count = int(model[FEATURES]), int(model[TERMS])
    store(terms, 0, narrow(1.0))
    squares, place = narrow(0.0), 2 * features + 2
    for i in range(1, features + 1):
        z = load(terms, LANES * i)
        squares = fma(z, z, squares)
        if count > features + 2:
            store(terms, LANES * (features + 1 + i), z * z)
        for j in range(1, i if place < count else 0):
            store(terms, LANES * place, z * load(terms, LANES * j))
            place += 1
    store(terms, LANES * (features + 1), squares * (1.0 / features))


@device
def _describe(model: Pointer, tile: Pointer, x: Pointer, terms: Pointer) -> None:
    """The terms of the context about each action's anchor."""
    for i in range(int(model[FEATURES])):
        z = _spreads(x[i] - load(tile, LANES * (1 + i)), _record(model, i), model[CLIP])
        store(terms, LANES * (1 + i), z)
    _expand(model, terms)


@device
def _substitute(factor: Pointer, size: int, values: Pointer, solved: Pointer, scaled: Pointer) -> Lanes:
    """solved = L⁻¹ values and scaled = D⁻¹ solved, over the first `size` rows. Returns their dot product."""
    product = narrow(0.0)
    for i in range(size):
        value = load(values, LANES * i)
        for j in range(i):
            value = fms(load(factor, LANES * j), load(solved, LANES * j), value)
        share = value * load(factor, LANES * i)
        store(solved, LANES * i, value)
        store(scaled, LANES * i, share)
        product = fma(value, share, product)
        factor = pointer(factor, LANES * (i + 1))
    return product


@device
def _predict(model: Pointer, tile: Pointer, terms: Pointer) -> tuple[Lanes, Lanes]:
    """The mean and the variance of each action's probit."""
    count, factor, solved = int(model[TERMS]), _factor(model, tile), stack(ROW)
    variance = _substitute(factor, count, terms, solved, stack(ROW))
    mean, last = narrow(0.0), pointer(factor, LANES * triangle(count))
    for i in range(count):
        mean = fma(load(last, LANES * i), load(solved, LANES * i), mean)
    return mean, variance


@device
def _link(z: Lanes) -> Lanes:
    """Φ(z), to within 0.001, as the logistic function of a cubic."""
    z = _clip(z, 9.0)
    return 1.0 / (1.0 + exp(z * fma(z * z, -0.07, -1.6)))


@device
def _closeness(model: Pointer, tile: Pointer, x: Pointer) -> tuple[Lanes, Lanes]:
    """The log of each action's responsibility for x, up to a constant, and the largest z² behind it."""
    features = int(model[FEATURES])
    distance = remoteness = furthest = narrow(0.0)
    for i in range(features):
        record, mean = _record(model, i), load(tile, LANES * (1 + features + i))
        z, place = _spreads(x[i] - mean, record, FAR), _spreads(record[ORIGIN] - mean, record, FAR)
        distance = fma(z * z, 1.0 / (record[WITHIN] + LEAST_WITHIN), distance)
        remoteness, furthest = fma(place, place, remoteness), maximum(z * z, furthest)
    count, width = load(tile, 0), fma(remoteness, EDGE / features, 1.0 - EDGE)
    return distance * (-0.5 * count / ((count + YOUTH) * width)), furthest


@device
def score(model: Pointer, x: Pointer, min_success: float, what: int, scores: Pointer) -> None:
    """Each action's chance, or the log of its weight up to a constant. Writes whole tiles."""
    reduced, terms = stack(MAX_FEATURES), stack(ROW)
    _reduce_angles(model, x, reduced)
    experience = model[TRIALS] / (model[ACTIONS] * model[TERMS])
    temper = model[TEMPER] * model[PATIENCE] / (model[PATIENCE] + experience)
    optimism = experience / (experience + OPTIMISM_DELAY) if what == CHOICE else 0.0
    for k in range(0, int(model[ACTIONS]), LANES):
        tile = tile_at(model, k)
        result, furthest = _closeness(model, tile, reduced)
        if what != RESPONSIBILITY:
            _describe(model, tile, reduced, terms)
            mean, variance = _predict(model, tile, terms)
            shrink = 1.0 / sqrt(1.0 + variance)
            hope = _link(fma(sqrt(variance), optimism, mean) * shrink)
            trust = minimum(maximum(fms(furthest, 1.0 / STRANGE, 2.0), 0.0), 1.0)
            doubt = result / fms(result, 1.0 / (MOST_DOUBT * model[FEATURES]), 1.0)
            result = hope * trust if what == CHANCE else fma(doubt, temper, log(hope)) * SHARPNESS
            if min_success:
                result = if_greater(min_success, _link(mean * shrink) * trust, -np.inf, result)
        store(scores, k, result)


@device
def refit(model: Pointer, tile: Pointer) -> None:
    """Factorise the evidence plus the prior."""
    features, count = int(model[FEATURES]), int(model[TERMS])
    precisions, means, level, row = _record(model, features), stack(ROW), stack(ROW), stack(ROW)
    for i in range(count):
        store(means, LANES * i, narrow(0.0))
        store(level, LANES * i, narrow(0.0))
    # The prior peaks at the anchor; with a memory, which forgets the example too, at the successes' mean.
    # The constant's precision applies to `level` · weights, which is the linear part's value at one place.
    slope, height = model[CURVATURE] / features, narrow(model[PEAK])
    for i in range(features):
        record, anchor = _record(model, i), load(tile, LANES * (1 + i))
        home = load(tile, LANES * (1 + features + i)) if model[MEMORY] else anchor
        shift = _spreads(home - anchor, record, model[CLIP])
        place = _spreads(record[ORIGIN] - anchor, record, model[CLIP]) * model[CENTRING]
        store(means, LANES * (1 + i), shift * (2.0 * slope))
        store(level, LANES * (1 + i), place)
        height = fma(shift * slope, place + place - shift, height)
    store(means, LANES * (1 + features), narrow(-model[CURVATURE]))
    store(level, 0, narrow(1.0))
    store(level, LANES * count, height)
    evidence, factor = _evidence(model, tile), _factor(model, tile)
    for i in range(count + 1):
        start, weight = LANES * triangle(i), load(level, LANES * i) * precisions[0]
        for j in range(i + 1):
            store(row, LANES * j, fma(weight, load(level, LANES * j), load(evidence, start + LANES * j)))
        for j in range(1, count if i == count else 0):
            store(row, LANES * j, fma(load(means, LANES * j), precisions[j], load(row, LANES * j)))
        explained = _substitute(factor, i, row, row, pointer(factor, start))
        if i < count:
            pivot = maximum(load(row, LANES * i) * (1.0 + JITTER) - explained, 0.0)
            store(factor, start + LANES * i, 1.0 / (pivot + (precisions[i] if i else 0.0)))


@device
def _site(z: Lanes) -> tuple[Lanes, Lanes]:
    """The slope and the curvature of a success's log-likelihood. Even the least expected one counts."""
    z = minimum(maximum(z, -2.5), 6.0)
    chance = _link(z)
    slope = chance * (1.0 - chance) * fma(z * z, 0.21, 1.6) / (chance + FLUKE)
    return slope, slope * maximum(slope + z, 0.4)


@device
def _add_outcomes(model: Pointer, tile: Pointer, x: Pointer, tried: Lanes, wins: Lanes) -> None:
    """One step of assumed-density filtering, in the lanes where `tried` is 1 and not 0."""
    count, terms, evidence = int(model[TERMS]), stack(ROW), _evidence(model, tile)
    _describe(model, tile, x, terms)
    mean, variance = _predict(model, tile, terms)
    shrink, losses = 1.0 / sqrt(1.0 + variance), tried - wins
    (up, up_bend), (down, down_bend) = _site(mean * shrink), _site(0.0 - mean * shrink)
    bend = wins * up_bend + losses * down_bend
    precision = bend / fma(1.0 - bend, variance, 1.0)
    pull = fma(precision, mean, (wins * up - losses * down) * shrink * fma(precision, variance, 1.0))
    keep, dust = fms(tried, 1.0 / HORIZON, 1.0), tried * DUST
    for i in range(count + 1):
        weight = precision * load(terms, LANES * i) if i < count else pull
        for j in range(min(i + 1, count)):
            kept = fma(keep, load(evidence, LANES * j), dust)
            store(evidence, LANES * j, fma(weight, load(terms, LANES * j), kept))
        evidence = pointer(evidence, LANES * (i + 1))


@device
def _add_successes(model: Pointer, tile: Pointer, x: Pointer, wins: Lanes, scatter: Pointer) -> None:
    """Move each component toward x by its share `wins` (Eq. 16), adding to `scatter`, a vector a feature."""
    features, count = int(model[FEATURES]), load(tile, 0)
    step = wins / (count + wins)
    store(tile, 0, minimum(count + wins, WINDOW))
    for i in range(features):
        record, slot = _record(model, i), pointer(tile, LANES * (1 + features + i))
        residual = _clip(_wrap(x[i] - load(slot, 0), record), LEAST_REACH * record[SPREAD])
        store(slot, 0, _wrap(fma(step, residual, load(slot, 0)), record))
        z = _clip(residual * record[UNIT], model[CLIP])
        store(scatter, LANES * i, fma(z * z, wins * (1.0 - step), load(scatter, LANES * i)))


@device
def _observe(model: Pointer, x: Pointer) -> bool:
    """Add a context to the centres and spreads, and forget. Returns whether the evidence is out of date."""
    model[CONTEXTS] = min(model[CONTEXTS] + 1.0, WINDOW)
    if model[MEMORY]:
        model[FADE] *= model[MEMORY] / (model[MEMORY] + 1.0)
    step, stale = 1.0 / model[CONTEXTS], model[FADE] < 1.0 - DRIFT
    for i in range(int(model[FEATURES])):
        record = _record(model, i)
        residual, spread, reach = _wrap(x[i] - record[CENTRE], record), record[SPREAD], record[REACH]
        if spread:
            # A glitch counts for little, but each far context in a row counts for more than the last.
            z = _clip(residual / spread, reach)
            record[REACH] = min(4.0 * reach, FAR) if abs(z) == reach else LEAST_REACH
            residual = z * spread
            spread = min(max(spread * sqrt((1.0 - step) * (1.0 + step * z * z)), record[FLOOR]), MAX_VALUE)
        elif abs(residual) > 1.0 / MAX_VALUE:
            spread = FIRST_SPREAD * abs(residual)
            record[FLOOR] = FLOOR_SHARE * spread
        else:
            continue
        record[SPREAD], record[CENTRE] = spread, _wrap(record[CENTRE] + step * residual, record)
        moved = abs(_wrap(record[CENTRE] - record[ORIGIN], record))
        stale |= abs(spread * record[UNIT] - 1.0) > DRIFT or moved > 2.0 * DRIFT * spread
    return bool(stale)


@device
def _rescale(model: Pointer) -> None:
    """Express every action's evidence in the current spreads, and fade it. Each tile then needs a `refit`."""
    count, ratios, limited = int(model[TERMS]), stack(ROW), stack(ROW)
    for i in range(int(model[FEATURES])):
        record = _record(model, i)
        unit = 1.0 / record[SPREAD] if record[SPREAD] else 0.0
        store(ratios, LANES * (1 + i), narrow(min(unit / record[UNIT], 2.0) if record[UNIT] else 1.0))
        record[UNIT], record[ORIGIN] = unit, record[CENTRE]
    _expand(model, ratios)
    store(ratios, LANES * count, narrow(1.0))
    for k in range(0, int(model[ACTIONS]), LANES):
        tile = tile_at(model, k)
        store(tile, 0, fma(load(tile, 0) - 1.0, model[FADE], 1.0))
        evidence = _evidence(model, tile)
        for i in range(count + 1):
            ratio = load(ratios, LANES * i)
            ratio = if_greater(load(evidence, LANES * i), MAX_EVIDENCE, minimum(ratio, 1.0), ratio)
            store(limited, LANES * i, ratio)
            for j in range(i + 1):
                weight = ratio * model[FADE] * load(limited, LANES * j)
                store(evidence, LANES * j, fma(weight, load(evidence, LANES * j), DUST))
            evidence = pointer(evidence, LANES * (i + 1))
    model[FADE] = 1.0


@device
def learn(model: Pointer, x: Pointer, action: int, rewards: Pointer) -> None:
    """Learn the reward of one action or, where `action` is negative, of all. `rewards` has one an action."""
    actions, features = int(model[ACTIONS]), int(model[FEATURES])
    reduced, scatter, tried, earned = stack(MAX_FEATURES), stack(SCRATCH), stack(LANES), stack(LANES)
    _reduce_angles(model, x, reduced)
    stale = _observe(model, reduced)
    if stale:
        _rescale(model)
    for i in range(features):
        store(scatter, LANES * i, narrow(0.0))
    wins = 0.0
    for k in range(0, actions, LANES):
        tile, touched = tile_at(model, k), action < 0 or k <= action < k + LANES
        # The refits before and after learning share one place, which keeps the compiled code small.
        for learning in range(0 if stale else 1, 2 if touched else 1):
            if learning:
                for lane in range(LANES):
                    tried[lane] = k + lane == action or (action < 0 and k + lane < actions)
                    earned[lane] = rewards[k + lane] if tried[lane] else 0.0
                _add_outcomes(model, tile, reduced, load(tried, 0), load(earned, 0))
                _add_successes(model, tile, reduced, load(earned, 0), scatter)
                wins += total(load(earned, 0))
            refit(model, tile)
    for i in range(features if wins else 0):
        record = _record(model, i)
        record[WITHIN] += (total(load(scatter, LANES * i)) - wins * record[WITHIN]) / (
            model[SUCCESSES] + wins
        )
    model[SUCCESSES] = min(model[SUCCESSES] + wins, WINDOW)
    model[TRIALS] = min(model[TRIALS] + (actions if action < 0 else 1), MAX_TRIALS)
