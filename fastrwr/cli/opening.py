"""Opening models and logs for a command, and keeping its outputs off its inputs."""

from __future__ import annotations

import contextlib
import importlib.util
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import fastrwr
from fastrwr.cli.shared import feature_names, spelled
from fastrwr.errors import FileAccessError, InvalidValueError

if TYPE_CHECKING:
    from fastrwr import ActionSelector, Trajectory
    from fastrwr.readers import Table, Trials


def backend() -> str | None:
    """C where it is built and nothing else is asked for: Numba takes longer to start than most commands."""
    built = importlib.util.find_spec("fastrwr.kernels._compiled")
    return "c" if built and not os.environ.get("FASTRWR_BACKEND") else None


def check_output(path: str, inputs: Iterable[str | None], force: bool) -> None:
    """Refuse, before any work, an output that is an input, that exists, or that has no folder."""
    real = os.path.realpath(path)
    for source in filter(None, inputs):
        inside = real.startswith(os.path.join(os.path.realpath(source), ""))
        if os.path.exists(path) and (inside or os.path.samefile(path, source)):
            raise FileAccessError(f"{path} is also an input: choose another output")
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileAccessError(f"{path} is not a regular file: choose another output")
    if os.path.exists(path) and not force:
        raise FileAccessError(f"{path} exists: choose another output, or replace it with --force")
    if not os.path.isdir(os.path.dirname(real)):
        raise FileAccessError(f"cannot write {path}: its folder does not exist")


def is_model(path: str) -> bool:
    from fastrwr import storage

    if not os.path.isfile(path):
        return False
    with storage.access_reported("read", path), open(path, "rb") as file:
        return path.lower().endswith(".json") or file.read(64).lstrip().startswith(b"{")


def load(path: str, *kinds: str) -> Any:
    """The model in the file, which must be of one of the `kinds`, if any are given."""
    if not is_model(path):
        raise InvalidValueError(
            f"{path} is not a model: make one with `selector build`, `learner start` or `fit`"
        )
    model = fastrwr.load(path, backend=backend())
    if kinds and model.kind not in kinds:
        raise InvalidValueError(
            f"{path} holds a model of the kind {model.kind}, and this needs {' or '.join(kinds)}"
        )
    return model


@contextlib.contextmanager
def editing(path: str, kind: str) -> Iterator[Any]:
    """The model, saved in place unless the block raises. Commands that edit one file take turns."""
    with _locked(path):
        model = load(path, kind)
        yield model
        model.save(path)


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    from fastrwr import storage

    if os.name != "posix":
        yield
        return
    import fcntl

    while True:
        with storage.access_reported("write", path), open(path, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # A save replaces the file, so the one that this waited for may be gone.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return


def read_samples(paths: Sequence[str], columns: Sequence[str] | None, reading: dict[str, Any]) -> Table:
    """The rows of all the files, in the columns of the first."""
    import numpy as np

    from fastrwr.readers import Table

    tables: list[Table] = []
    for path in paths:
        tables.append(fastrwr.read_table(path, columns, index=reading["index"], topic=reading["topic"]))
        columns = tables[0].names or columns
        found, wanted = (table.values.shape[1] for table in (tables[-1], tables[0]))
        if found != wanted:
            raise InvalidValueError(f"{path} has {found} columns, but {paths[0]} has {wanted}")
        for units in zip(*(table.units for table in tables), strict=True):
            if len(stated := [*dict.fromkeys(filter(None, units))]) > 1:
                raise InvalidValueError(f"{path} has a column in {stated[1]} that was in {stated[0]} before")
    return Table(np.vstack(tables), tables[0].names, tables[0].units) if tables[1:] else tables[0]


def read_motions(paths: Sequence[str], reading: dict[str, Any], *, moving: bool = False) -> list[Trajectory]:
    """Every recording in the files, with the joint order of the first. With `moving`, each must move."""
    from fastrwr.readers.formats import recordings

    motions: list[Trajectory] = []
    for path in paths:
        for index in recordings(path) if reading["index"] is None else [reading["index"]]:
            options: dict[str, Any] = {**reading, "index": index}
            motion = fastrwr.read_trajectory(path, **options)
            motions.append(aligned(motion, motions[0], path) if motions else motion)
            if moving:
                try:
                    motion.trimmed()
                except InvalidValueError as error:
                    raise InvalidValueError(f"{path}: {error}") from error
    return motions


def aligned(motion: Trajectory, model: Trajectory, path: str) -> Trajectory:
    """`motion` with `model`'s joint order and spelling."""
    names = model.names and motion.names and [spelled(name, model.names) for name in motion.names]
    if motion.n_joints != model.n_joints or (names and set(names) != set(model.names or ())):
        found, wanted = (", ".join(feature_names(each.names, each.n_joints)) for each in (motion, model))
        raise InvalidValueError(f"{path} has the joints ({found}), not ({wanted}): choose with --columns")
    if None not in (motion.unit, model.unit) and motion.unit != model.unit:
        raise InvalidValueError(f"{path} is in {motion.unit}, not {model.unit}")
    order = [names.index(name) for name in model.names or ()] if names else slice(None)
    unit = motion.unit or model.unit
    return fastrwr.Trajectory(
        motion.times, motion.positions[:, order], motion.velocities[:, order], model.names, unit
    )


def read_trials(model: ActionSelector, table: str, reading: dict[str, Any]) -> Trials:
    """The trials in `table`, with the model's own features and labels."""
    options: dict[str, Any] = {**reading, "context": reading["context"] or model.names}
    trials = fastrwr.read_trials(table, labels=model.actions, **options)
    names = model.names and trials.names and [spelled(name, model.names) for name in trials.names]
    if names and names != list(model.names or ()) and set(names) & set(model.names or ()):
        raise InvalidValueError(f"--context must follow the model's order: {', '.join(model.names or ())}")
    return trials
