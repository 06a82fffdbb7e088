"""Avoidable failures of the selector and of bandit libraries: `python -m bench.studies.selector [SEEDS]`.

Nearly all of its five minutes go to the peers.
"""

from __future__ import annotations

import sys

import numpy as np

from bench.studies.bandits import PEERS, SIMULATED, TABLES, game, settings
from fastrwr import ActionSelector

FIRST_SEED = 1000  # The selector's constants were tuned on lower ones.


def selector_failures(games, **options):
    failures = []
    for seed, played in enumerate(games):
        selector = ActionSelector.from_examples(
            played.examples, range(len(played.examples)), seed=seed, **options
        )
        choices = []
        for x, rewards in zip(played.contexts, played.rewards, strict=True):
            choices.append(selector.select(x))
            selector.update(x, choices[-1], rewards[choices[-1]])
        failures.append(played.avoidable(choices))
    return failures


def peer_failures(name, seeds, peer, degree, setting):
    games = (game(name, seed) for seed in seeds)
    return np.mean([played.avoidable(PEERS[peer](played, degree, setting)) for played in games])


def by_setting(name, seeds, peer, degrees):
    """The peer's mean failures under each of its settings."""
    return np.array([peer_failures(name, seeds, peer, d, s) for d in degrees for s in settings(peer, name)])


def row(*cells):
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def with_error(values):
    return f"{np.mean(values):.1f} ± {np.std(values) / np.sqrt(len(values)):.1f}"


def main(count=50):
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    header("Task", "Features", "Actions", "Default", "As published", *PEERS)
    results = []
    for name in SIMULATED:
        games = [game(name, seed) for seed in seeds]
        default, published = selector_failures(games), np.mean(selector_failures(games, as_published=True))
        peers = [by_setting(name, seeds, peer, [2]) for peer in PEERS]
        row(name, *games[0].examples.shape[::-1], with_error(default), published, *map(min, peers))
        results.append((default, published, *peers))
    default, published, *peers = map(np.array, zip(*results, strict=True))
    totals = with_error(default.sum(axis=0)), published.sum()
    row("total", "", "", *totals, *(peer.min(axis=1).sum() for peer in peers))
    row("total, one setting for all tasks", "", "", *totals, *(peer.sum(axis=0).min() for peer in peers))

    header(
        "Table", "Features", "Actions", "Default", *(f"{p}, {x}" for x in ("raw", "scaled") for p in PEERS)
    )
    seeds = seeds[:20]
    for name in (*TABLES, "no regions"):
        games = [game(name, seed) for seed in seeds]
        actions, features = games[0].examples.shape
        inputs = [0], [1, 2] if features < 20 else [1]
        peers = [by_setting(name, seeds, peer, degrees).min() for degrees in inputs for peer in PEERS]
        row(name, features, actions, with_error(selector_failures(games)), *peers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
