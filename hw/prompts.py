"""Asking a person at the terminal. Only an explicit answer counts, and the end of input means quit."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

from fastrwr.checks import ArrayLike

Answer = TypeVar("Answer")


class Outcome(NamedTuple):
    """How a trial went, with at most one of the three signals that `FailureLearner.report` takes."""

    success: bool
    direction: ArrayLike | None = None
    miss: ArrayLike | None = None
    reward: float | None = None


class Quit(Exception):
    """The person wants no more trials."""


FAILURES: dict[str, Outcome | None] = {
    "little": Outcome(False, -1),
    "much": Outcome(False, 1),
    "failed": Outcome(False),
    "discard": None,
}


def ask(question: str, answers: dict[str, Answer]) -> Answer:
    """The value of the answer that is typed, whole or by its start."""
    words = [*answers, "quit"]
    while True:
        try:
            typed = input(f"{question} {' / '.join(f'[{w[0]}]{w[1:]}' for w in words)}: ").strip().lower()
        except EOFError:
            raise Quit from None
        for word in words:
            if typed and word.startswith(typed):
                if word == "quit":
                    raise Quit
                return answers[word]


def permission(question: str) -> bool:
    return ask(question, {"yes": True, "no": False})


def demonstration_outcome(_: object) -> Outcome | None:
    return ask("How did it fail: by too little, by too much, or otherwise?", FAILURES)


def trial_outcome(_: object) -> Outcome | None:
    return ask("Did it work, or was it too little or too much?", {"success": Outcome(True), **FAILURES})


def action_outcome(_: object) -> float | None:
    return ask("Did it work?", {"yes": 1.0, "no": 0.0, "discard": None})
