"""The policy that moves like the failed demonstrations, but not quite."""

from __future__ import annotations

from typing import Any, NoReturn, Self

import numpy as np

from fastrwr import checks, kernels
from fastrwr.checks import Array, ArrayLike, Names, is_vector
from fastrwr.donut import distribution, packing
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import donut_layout as at
from fastrwr.kernels import layout
from fastrwr.kernels.donut_layout import OWN_EXPLORATION
from fastrwr.kernels.layout import MAX_VALUE
from fastrwr.mixture import Mixture, Regressor, packed
from fastrwr.mixture import factors as algebra
from fastrwr.mixture.factors import Features
from fastrwr.storage import Document, Model

_STATE_RANGES = {"random": (0, 0xFFFF), "started": (0, 1), "previous": (-1e300, 1e300), "sides": (-1, 1)}


def _settings(
    max_velocity: Any, gamma: float, max_width: float, as_published: Any, joints: int
) -> packing.Settings:
    if max_velocity is not None:
        max_velocity = checks.finite(max_velocity, "max_velocity")
        if max_velocity.shape not in ((), (1,), (joints,)):
            raise InvalidValueError(
                f"max_velocity must be a number or one a joint ({joints}), but has shape {max_velocity.shape}"
            )
        checks.number(max_velocity.min(), "max_velocity", above=0)
        max_velocity = np.full(joints, max_velocity)
    shape = distribution.checked_shape(gamma, max_width)
    return packing.Settings(max_velocity, *shape, checks.flag(as_published, "as_published"))


class DonutPolicy(Model):
    """v = argmax Σ_k ρ_k(p) Donut(v; μ_k(p), Σ_k, ε(p)): Eq. 7 of Grollman and Billard.

    Args:
        mixture: Over positions and velocities. The policy is a snapshot of it.
        inputs: The I features that make up a position, by index or name. The other D are the velocity.
        max_velocity: The bound on |v| within which to search, a number or one a joint. Without it the
            default policy stays within three standard deviations of the mixture's velocities.
        gamma: γ of Eq. 6, from 1.01 to 100.
        max_width: λ*, how many standard deviations from its mean a donut peaks at ε = 1; from 0.1 to 100.
        as_published: Leave out the remedies: the unit-free ε, the variance floor, the bounds, keeping to
            one side until `reset`, and standing still far from the mixture's positions.
        seed: Breaks ties, and turns the search's grid.
        backend: "numba" or "c"; otherwise the mixture's.

    A position has shape (I,), or (n, I) for a batch, and the result follows. `velocity` and `reset` change
    the policy. The other calls read only what never changes, so any thread may make them at any time.
    """

    kind = "DonutPolicy"

    def __init__(
        self,
        mixture: Mixture,
        inputs: Features,
        max_velocity: ArrayLike | None = None,
        gamma: float = 2,
        max_width: float = 6,
        as_published: bool = False,
        seed: int | None = 0,
        *,
        backend: str | None = None,
    ) -> None:
        self._adopt(Regressor(mixture, inputs, backend=backend), max_velocity, gamma, max_width, as_published)
        packing.state(self._packed)["random"][:] = layout.random_state(seed)

    def _adopt(
        self, regressor: Regressor, max_velocity: Any, gamma: float, max_width: float, as_published: bool
    ) -> None:
        self._input_count, self._joints = len(regressor.inputs), len(regressor.outputs)
        checks.within_limit(self._joints, at.MAX_JOINTS, "joints")
        self._settings = _settings(max_velocity, gamma, max_width, as_published, self._joints)
        self._ordered = packing.canonical(regressor._ordered)
        mixture = packed.pack(self._ordered, regressor.backend, self._input_count)
        self._packed = packing.pack(mixture, self._ordered, self._input_count, self._settings)
        # What `reset` clears: STARTED, PREVIOUS and SIDES lie side by side.
        offsets = packing.fields(self._packed)
        self._trial = offsets[int(offsets[at.STARTED]) : int(offsets[at.SIDES]) + self._joints]
        # Copying between memoryviews takes half the time of `fill`.
        self._trial_view, self._zeros = self._trial.data, np.zeros_like(self._trial).data
        self._velocity = kernels.load(regressor.backend, "donut", "velocity")
        # From here on it describes the conditionals that the donuts are made from.
        regressor._adopt(packing.floored(self._ordered, self._input_count, self._settings), regressor.backend)
        self._regressor = regressor

    @property
    def backend(self) -> str:
        return self._regressor.backend

    @property
    def names(self) -> Names:
        """The names of the mixture's features, if it has any."""
        return self._regressor._names

    @property
    def inputs(self) -> tuple[int, ...]:
        """Where the position stands among the mixture's features."""
        return self._regressor.inputs

    @property
    def outputs(self) -> tuple[int, ...]:
        """Where the velocity stands among the mixture's features."""
        return self._regressor.outputs

    @property
    def input_names(self) -> Names:
        return self._regressor.input_names

    @property
    def output_names(self) -> Names:
        return self._regressor.output_names

    @property
    def gamma(self) -> float:
        return self._settings.gamma

    @property
    def max_width(self) -> float:
        return self._settings.max_width

    @property
    def as_published(self) -> bool:
        return self._settings.as_published

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest velocity that the search considers, shape (D,) each; may be infinite."""
        lower, upper = packing.part(self._packed, at.LOWER), packing.part(self._packed, at.UPPER)
        return checks.frozen(lower), checks.frozen(upper)

    @property
    def mixture(self) -> Mixture:
        """A copy of the mixture, with its components sorted and those without weight left out."""
        return self._regressor._in_given_order(self._ordered)

    def _positions(self, position: ArrayLike) -> Array:
        return checks.samples(position, self._input_count, self.input_names, "position", "policy")

    def _finite_positions(self, position: ArrayLike) -> Array:
        return checks.bounded(self._positions(position), "position", -MAX_VALUE, MAX_VALUE)

    def _refuse(self, position: Array) -> NoReturn:
        packed.refuse(self._positions(position), "position")

    def velocity(
        self, position: ArrayLike, exploration: float | None = None, out: Array | None = None
    ) -> Array:
        """The most likely velocity, shape (D,) or (n, D). A batch goes in order, all or nothing.

        `exploration`, in [0, 1], stands in for the policy's own ε: 0 repeats the demonstrations and 1 avoids
        them most.
        """
        if exploration is None:
            exploration = OWN_EXPLORATION
        elif not (type(exploration) is float and 0.0 <= exploration <= 1.0):
            exploration = checks.number(exploration, "exploration", 0, 1)
        if not is_vector(position):
            position = self._positions(position)
            if position.ndim == 2:
                return self._velocities(
                    position, exploration, checks.output(out, (len(position), self._joints))
                )
        out = np.empty(self._joints) if out is None else checks.output(out, (self._joints,))
        if self._velocity(self._packed, position, exploration, out):
            self._refuse(position)
        return out

    def _velocities(self, positions: Array, exploration: float, out: Array) -> Array:
        draft, positions = layout.draft(self._packed), checks.apart(positions, out)
        for position, row in zip(positions, out, strict=True):
            if self._velocity(draft, position, exploration, row):
                self._refuse(positions)
        layout.commit(self._packed, draft)
        return out

    def reset(self) -> None:
        """Start a new trial: forget the previous answer and the side. The random sequence goes on."""
        self._trial_view[:] = self._zeros

    def exploration(self, position: ArrayLike) -> Any:
        """ε = 1 − 1 / (1 + ‖V‖), Eq. 8: a float, or shape (n,).

        V is the velocity's conditional covariance, and the norm Frobenius's. By default each joint is first
        divided by its root-mean-square velocity, and the norm by √D.
        """
        unit = packing.part(self._packed, at.UNIT) / packing.part(self._packed, at.SCALE)
        variance = self._regressor.covariance(self._finite_positions(position)) * unit * unit[:, None]
        result = 1 - 1 / (1 + np.hypot.reduce(variance, axis=(-2, -1), initial=0.0))
        return result if result.ndim else float(result)

    def conditional(self, position: ArrayLike) -> Mixture:
        """The Gaussians that become the donuts at one position (Eq. 2), with the variance floor."""
        factors = self._regressor._conditional(self._finite_positions(position))
        return Mixture._from_factors(factors, self.output_names, self.backend)

    def density(self, position: ArrayLike, velocities: ArrayLike, exploration: float | None = None) -> Any:
        """The donut mixture's density at one position: a float, or shape (n,) for velocities (n, D).

        It integrates to 1 over all velocities, whatever the bounds and the side. With one joint,
        `velocities` may have shape (n,).
        """
        conditional = self.conditional(position)
        if exploration is None:
            exploration = self.exploration(position)
        points = distribution.points(velocities, self._joints)
        points = checks.samples(points, self._joints, self.output_names, "velocities", "policy")
        checks.bounded(points, "velocities", -MAX_VALUE, MAX_VALUE)
        return distribution.mixture_density(conditional, points, exploration, self.gamma, self.max_width)

    def covers(self, position: ArrayLike) -> Any:
        """Whether the mixture has seen positions like this: a bool, or shape (n,).

        Where it has not, the default policy's velocity is zero.
        """
        positions, means = self._finite_positions(position), self._ordered.means[:, : self._input_count]
        covered = np.zeros(positions.shape[:-1], bool)
        for mean, reach in zip(
            means, packing.part(self._packed, at.REACH, means.size).reshape(means.shape), strict=True
        ):
            covered |= (abs(positions - mean) <= reach).all(axis=-1)
        return covered if covered.ndim else bool(covered)

    def _to_document(self) -> Document:
        settings = self._settings._asdict()
        if self._settings.max_velocity is not None:
            settings["max_velocity"] = self._settings.max_velocity.tolist()
        # One snapshot, so that a call from another thread cannot land between two parts.
        state = {name: part.tolist() for name, part in packing.state(layout.snapshot(self._packed)).items()}
        return {
            "names": self.names,
            "inputs": self.inputs,
            **algebra.to_document(self._ordered),
            **settings,
            **state,
        }

    @classmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        policy = cls.__new__(cls)
        policy._adopt(
            Regressor._from_document(document, backend),
            *(document[name] for name in packing.Settings._fields),
        )
        for name, part in packing.state(policy._packed).items():
            values = checks.bounded(document[name], name, *_STATE_RANGES[name])
            if values.shape != part.shape or (name != "previous" and (values % 1).any()):
                raise InvalidValueError(f"{name} does not fit this policy: {document[name]!r:.80}")
            part[:] = values
        return policy

    def __repr__(self) -> str:
        style = "as published" if self.as_published else "with remedies"
        return f"<DonutPolicy from features {self.inputs} to {self.outputs}, {style}, on {self.backend}>"
