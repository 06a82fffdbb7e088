"""The action selector."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any, NoReturn, Self

import numpy as np

from fastrwr import checks, kernels
from fastrwr.checks import NOTHING, Array, ArrayLike, Names, is_vector
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import layout, selector_layout
from fastrwr.kernels.layout import MAX_VALUE, RANDOM_SIZE
from fastrwr.kernels.selector_layout import CHANCE, CHOICE, FEATURES, MEMORY, RANDOM, RESPONSIBILITY, TERMS
from fastrwr.mixture import Mixture, packed
from fastrwr.selection import regions, tables
from fastrwr.selection.default import Default
from fastrwr.selection.published import Published
from fastrwr.selection.tables import Label, Table
from fastrwr.storage import Document, Model

_RANDOM = slice(RANDOM, RANDOM + RANDOM_SIZE)
# Rewards that become a float without an array being made.
_SCALARS: tuple[Any, ...] = (float, int, np.bool_, np.floating, np.integer)


class ActionSelector(Model):
    """Chooses among K taught actions from a context of d features, and learns from each outcome.

    It ranks the actions by the reward-weighted responsibility d_k(x) γ_k(x)^β (Colomé et al., Eq. 11), where
    d_k is the action's learned chance of success and β fades with experience. With `as_published=True` it
    ranks them by the responsibility γ_k alone, and learns by Eqs. 16–18.

    Make one with `from_examples` or `from_trials`. Wherever `x` appears it is one context, shape (d,), or a
    batch, shape (n, d), and the result follows. A call that raises changes nothing.
    """

    kind = "ActionSelector"

    def __init__(self, *_: Any, **__: Any) -> None:
        raise InvalidValueError(
            "make a selector with ActionSelector.from_examples or ActionSelector.from_trials"
        )

    @classmethod
    def from_examples(
        cls,
        contexts: ArrayLike,
        actions: Iterable[Label],
        prior_samples: float = 20,
        memory: float | None = None,
        scale: ArrayLike | None = None,
        as_published: bool = False,
        seed: int | None = 0,
        *,
        periods: ArrayLike | Mapping[str, float] | None = None,
        names: Iterable[str] | None = None,
        backend: str | None = None,
    ) -> Self:
        """A selector from contexts in which the actions were taught. One example an action is enough.

        Args:
            contexts: Shape (n, d). Each counts as a success.
            actions: n labels: strings, numbers or tuples of those.
            prior_samples: N, how firmly the mixture holds to its start. As published, that is N/K
                successes an action; by default, 0.3 N, or 0.05 N among more than 12 features.
            memory: About how many trials to remember, for a person or a tool that changes.
            scale: Each feature's typical spread. By default it is learned from the contexts.
            as_published: Follow the paper to the letter.
            seed: Of the draws that `select` makes.
            periods: Each feature's period (2π, 360), and 0 where it does not wrap; or a dict by name.
            names: The features' names. A data frame's columns are matched to them.
            backend: "numba" or "c".
        """
        table = Table.read(contexts, actions, None, names)
        return cls._start(table, True, prior_samples, memory, scale, as_published, seed, periods, backend)

    @classmethod
    def from_trials(
        cls,
        contexts: ArrayLike,
        actions: Iterable[Label],
        rewards: ArrayLike,
        prior_samples: float = 20,
        memory: float | None = None,
        scale: ArrayLike | None = None,
        as_published: bool = False,
        seed: int | None = 0,
        *,
        periods: ArrayLike | Mapping[str, float] | None = None,
        names: Iterable[str] | None = None,
        backend: str | None = None,
    ) -> Self:
        """A selector from a table of past trials, oldest first, with `rewards` in [0, 1], shape (n,).

        Each action starts where it did well, and then learns every row. The default drops its belief that
        each action has a region if the table speaks against it. See `from_examples` for the rest.
        """
        table = Table.read(contexts, actions, checks.floats(rewards, "rewards"), names)
        self = cls._start(table, False, prior_samples, memory, scale, as_published, seed, periods, backend)
        if memory is None and not as_published:
            # Tables often come sorted, and one pass would then favour the last rows.
            table = table.take(table.shuffled())
        self._learn(table.contexts, table.tried.tolist(), table.rewards.tolist())
        return self

    @classmethod
    def _start(
        cls,
        table: Table,
        taught: bool,
        prior_samples: float,
        memory: float | None,
        scale: ArrayLike | None,
        as_published: bool,
        seed: int | None,
        periods: ArrayLike | Mapping[str, float] | None,
        backend: str | None,
    ) -> Self:
        """With each action placed at its successes, which are evidence too if they were `taught`."""
        size, backend = table.contexts.shape[1], kernels.choose(backend)
        prior_samples = checks.number(prior_samples, "prior_samples", 1e-6, 1e12)
        scale = None if scale is None else tables.per_feature(scale, "scale", size, 1 / MAX_VALUE)
        periods = tables.periods(periods, size, table.names)
        state: Default | Published
        if checks.flag(as_published, "as_published"):
            if periods.any():
                raise InvalidValueError("as_published=True has no features that wrap: leave out periods")
            state = Published.taught(table.successes(), prior_samples, scale, backend)
        else:
            blank = Default.blank(table.contexts, scale, periods, memory is not None)
            if taught:
                state = blank.taught(table.successes(), prior_samples, backend)
            else:
                state = regions.start(table, blank, prior_samples, backend)
        selector = cls.__new__(cls)
        selector._adopt(state, table.places, table.names, memory, layout.random_state(seed), backend)
        return selector

    def _adopt(
        self,
        state: Default | Published,
        actions: Iterable[Label],
        names: Any,
        memory: Any,
        random: Array,
        backend: str,
    ) -> None:
        model, places = state.pack(), tables.numbered(actions)
        if len(places) != model[selector_layout.ACTIONS]:
            raise InvalidValueError(f"there are {model[0]:g} actions but {len(places)} different labels")
        model[MEMORY] = 0.0 if memory is None else checks.number(memory, "memory", 1, 1e12)
        model[_RANDOM] = random
        kernels.load(backend, "selector", "prepare")(model)
        self._names = checks.names(names, int(model[FEATURES]))
        self._packed, self._backend, self._places = model, backend, places
        self._answers = (*places, None)
        self._choose = kernels.load(backend, "selector", "choose")
        self._assess = kernels.load(backend, "selector", "assess")
        self._update = kernels.load(backend, "selector", "update")

    def _unpacked(self) -> Default | Published:
        return (Published if self.as_published else Default).unpack(self._packed)

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def actions(self) -> tuple[Label, ...]:
        """The labels, in order of first appearance. Every result has its columns in this order."""
        return self._answers[:-1]

    @property
    def names(self) -> Names:
        """The features' names, if it has any."""
        return self._names

    @property
    def n_features(self) -> int:
        return int(self._packed[FEATURES])

    @property
    def as_published(self) -> bool:
        return not self._packed[TERMS]

    @property
    def memory(self) -> float | None:
        return float(self._packed[MEMORY]) or None

    @property
    def mixture(self) -> Mixture:
        """A copy of the mixture behind `responsibilities`, one component an action. No angle wraps in it."""
        return Mixture._from_factors(self._unpacked().factors(), self._names, self._backend)

    def _contexts(self, x: ArrayLike) -> Array:
        return checks.samples(x, self.n_features, self._names, "context", "selector")

    def _refuse(self, x: Array, min_success: float = 0.0, chances: bool = False) -> NoReturn:
        if (checks.number(min_success, "min_success", 0, 1) or chances) and self.as_published:
            raise InvalidValueError(
                "as_published=True learns no chance of success, so no min_success or success_probability"
            )
        packed.refuse(self._contexts(x), "context")

    def select(self, x: ArrayLike, allowed: Iterable[Label] | None = None, min_success: float = 0.0) -> Any:
        """The action to try, drawn from `choice_probabilities`. For a batch, a list.

        Only actions in `allowed` whose chance of success is at least `min_success` take part. If there is
        none, the answer is None: nothing is likely to work.
        """
        if allowed is None and type(min_success) is float and is_vector(x):
            k = self._choose(self._packed, x, NOTHING, min_success, 1)
            if k >= 0:
                return self._answers[k]
        return self._decide(x, allowed, min_success, 1)

    def best(self, x: ArrayLike, allowed: Iterable[Label] | None = None, min_success: float = 0.0) -> Any:
        """As `select`, but it never explores and changes nothing."""
        return self._decide(x, allowed, min_success, 0)

    def _decide(self, x: ArrayLike, allowed: Iterable[Label] | None, min_success: float, explore: int) -> Any:
        mask = NOTHING if allowed is None else tables.mask(allowed, self._places)
        if type(min_success) is not float:
            min_success = checks.number(min_success, "min_success", 0, 1)
        if not is_vector(x):
            x = self._contexts(x)
            if x.ndim == 2:
                return self._decide_batch(x, mask, min_success, explore)
        k = self._choose(self._packed, x, mask, min_success, explore)
        if k < 0:
            self._refuse(x, min_success)
        return self._answers[k]

    def _decide_batch(self, x: Array, mask: Array, min_success: float, explore: int) -> list[Label]:
        draft = layout.draft(self._packed)
        chosen = list(map(self._choose, repeat(draft), x, *map(repeat, (mask, min_success, explore))))
        if min(chosen, default=0) < 0:
            self._refuse(x, min_success)
        if explore:
            self._packed.data[_RANDOM] = draft.data[_RANDOM]
        return [self._answers[k] for k in chosen]

    def responsibilities(self, x: ArrayLike, out: Array | None = None) -> Array:
        """γ_k(x), shape (K,) or (n, K). They sum to 1, even where nothing works."""
        return self._report(x, NOTHING, 0.0, RESPONSIBILITY, out)

    def success_probability(self, x: ArrayLike, out: Array | None = None) -> Array:
        """d_k(x), each action's chance of success (its expected reward), shape (K,) or (n, K)."""
        return self._report(x, NOTHING, 0.0, CHANCE, out)

    def choice_probabilities(
        self,
        x: ArrayLike,
        allowed: Iterable[Label] | None = None,
        min_success: float = 0.0,
        out: Array | None = None,
    ) -> Array:
        """The chance that `select` gives each action, shape (K,) or (n, K); all 0 where it gives None."""
        mask = NOTHING if allowed is None else tables.mask(allowed, self._places)
        if type(min_success) is not float:
            min_success = checks.number(min_success, "min_success", 0, 1)
        return self._report(x, mask, min_success, CHOICE, out)

    def _report(self, x: ArrayLike, mask: Array, min_success: float, what: int, out: Array | None) -> Array:
        if not is_vector(x):
            x = self._contexts(x)
        if x.ndim == 2:
            out, draft = checks.output(out, (len(x), len(self._places))), layout.draft(self._packed)
            x = checks.apart(x, out)
            failed = any(map(self._assess, repeat(draft), x, *map(repeat, (mask, min_success, what)), out))
        else:
            out = checks.output(out, (len(self._places),))
            failed = self._assess(self._packed, x, mask, min_success, what, out)
        if failed:
            self._refuse(x, min_success, what == CHANCE)
        return out

    def update(self, x: ArrayLike, action: Label, reward: ArrayLike) -> None:
        """Learn that `action` earned `reward`, in [0, 1], in the context `x` (as published, Algorithm 2).

        A table of trials is a batch with n actions and n rewards, oldest first, learned all or none.
        """
        if not is_vector(x):
            x = self._contexts(x)
            if x.ndim == 2:
                chosen = tables.indices(tables.labels(action, len(x)), self._places).tolist()
                self._learn(x, chosen, tables.shares(reward, "rewards", (len(x),)).tolist())
                return
        if type(reward) is not float:
            plain = isinstance(reward, _SCALARS) and 0 <= reward <= 1
            reward = float(reward) if plain else checks.number(reward, "reward", 0, 1)
        try:
            k = self._places[action]
        except (KeyError, TypeError):
            k = tables.place(action, self._places)
        if self._update(self._packed, x, k, reward, NOTHING):
            checks.number(reward, "reward", 0, 1)
            self._refuse(x)

    def update_all(self, x: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from trying every action at `x` (as published, Algorithm 1).

        `rewards` has shape (K,) or (n, K). A data frame's columns are matched to the actions.
        """
        if not is_vector(x):
            x = self._contexts(x)
        if x.ndim == 2 or not (is_vector(rewards) and len(rewards) == len(self._places)):
            rewards = tables.by_action(rewards, x.shape[:-1], self._places)
        if x.ndim == 2:
            self._learn(x, repeat(-1), repeat(0.0), rewards)
        elif self._update(self._packed, x, -1, 0.0, rewards):
            checks.bounded(rewards, "rewards", 0, 1)
            self._refuse(x)

    def _learn(
        self, x: Array, tried: Iterable[int], gains: Iterable[float], every: Iterable[Array] = repeat(NOTHING)
    ) -> None:
        """The `update` kernel on each row, all or none."""
        draft = layout.draft(self._packed)
        if any(map(self._update, repeat(draft), x, tried, gains, every)):
            self._refuse(x)
        layout.commit(self._packed, draft)

    def add_action(self, action: Label, contexts: ArrayLike) -> None:
        """Teach one more action at `contexts`, shape (d,) or (n, d). The others keep what they learned."""
        action = tables.label(action)
        if action in self._places:
            raise InvalidValueError(f"there is already an action {action!r}")
        actions = tables.numbered([*self._places, action])
        examples = tables.contexts(np.atleast_2d(self._contexts(contexts)))
        self._replace(self._unpacked().added(examples, self._backend), actions)

    def remove_action(self, action: Label) -> None:
        """Drop an action. The others keep what they learned."""
        k = tables.place(action, self._places)
        if len(self._places) == 1:
            raise InvalidValueError(f"{action!r} is the only action, and a selector needs one")
        actions = self.actions[:k] + self.actions[k + 1 :]
        self._replace(self._unpacked().removed(k), actions)

    def _replace(self, state: Default | Published, actions: Iterable[Label]) -> None:
        self._adopt(state, actions, self._names, self.memory, self._packed[_RANDOM], self._backend)

    def _fingerprint(self) -> tuple[Any, ...]:
        """Changes with whatever the selector learns, and not with its draws."""
        return self._answers, zlib.crc32(self._packed.data[_RANDOM.stop :])

    def _become(self, other: ActionSelector) -> None:
        """Take over what `other` has learned, and keep this selector's own draws."""
        self._replace(other._unpacked(), other.actions)

    def _to_document(self) -> Document:
        return _describe(layout.snapshot(self._packed), self.actions, self._names)

    @classmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        state = (Published if document["as_published"] else Default).from_document(document["state"])
        random = checks.bounded(document["random"], "random", 0, 0xFFFF).reshape(RANDOM_SIZE)
        actions = tables.labels(document["actions"], len(document["actions"]))
        selector = cls.__new__(cls)
        selector._adopt(
            state, actions, document["names"], document["memory"], random, kernels.choose(backend)
        )
        return selector

    @classmethod
    def _from_packed(
        cls, model: ArrayLike, actions: Iterable[Label], names: Names, backend: str | None
    ) -> Self:
        """The selector whose flat array, as firmware holds it, is `model`. The array is untrusted."""
        model = checks.floats(model, "the state")
        sizes = checks.bounded(model[:MEMORY], "the state's sizes", 0, selector_layout.MAX_ACTIONS)
        count, features, terms = map(int, sizes)
        size = selector_layout.selector_size(count, features, terms)
        if not (count and features) or model.shape != (size,):
            raise InvalidValueError(
                f"{model.size} values are not a selector of {count} actions and {features} features"
            )
        return cls._from_document(_describe(model, tuple(actions), names), backend)

    def __repr__(self) -> str:
        kind = ", as published" * self.as_published
        size = f"{len(self._places)} actions over {self.n_features} features"
        return f"<ActionSelector of {size}{kind}, on {self._backend}>"


def _describe(model: Array, actions: tuple[Label, ...], names: Names) -> Document:
    return {
        "actions": actions,
        "names": names,
        "as_published": not model[TERMS],
        "memory": float(model[MEMORY]) or None,
        "random": model[_RANDOM].tolist(),
        "state": (Default if model[TERMS] else Published).unpack(model).to_document(),
    }
