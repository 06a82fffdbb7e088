"""How near the donut search comes to the true peak, and what keeping to one side does.

    python -m bench.studies.donut_search [--cases 300] [--recording pouring.npy ...]

A recording has shape (demonstration, step, 7 or more columns). The reference searches share no code with the
kernels: they use NumPy, SciPy and the policy's conditional Gaussians.
"""

import argparse
import itertools

import numpy as np
from scipy import ndimage, optimize

from fastrwr import DonutPolicy, Mixture, fit_mixture
from fastrwr.donut import donut_ratios

# The search's constants were chosen on smaller seeds.
SEED = 100_000
MODES = ("as published", "default", "bounded")


class Landscape:
    """The log of a policy's density at one position, in NumPy, with its exact gradient."""

    def __init__(self, policy, position, exploration=None):
        conditional = policy.conditional(position)
        exploration = policy.exploration(position) if exploration is None else exploration
        kept = conditional.weights > 0
        self.means, self.joints = conditional.means[kept], conditional.n_features
        self.roots = np.linalg.cholesky(conditional.covariances[kept])
        self.whitening = np.linalg.inv(self.roots)
        self.alpha, beta = donut_ratios(self.joints, exploration, policy.gamma, policy.max_width)
        self.a, self.b = self.alpha**2, beta**2
        self.hole = (1 - 1 / policy.gamma) * (beta / self.alpha) ** self.joints
        volumes = np.log(self.roots.diagonal(axis1=1, axis2=2) * np.sqrt(2 * np.pi) / self.alpha).sum(axis=1)
        self.heights = np.log(policy.gamma * conditional.weights[kept]) - volumes
        self.lower, self.upper = policy.bounds

    def __call__(self, velocities):
        z = (np.atleast_2d(velocities) - self.means[:, None]) @ self.whitening.swapaxes(1, 2)
        q = np.einsum("kni,kni->kn", z, z)
        exponents = self.heights[:, None] - self.a / 2 * q
        peak = exponents.max(axis=0)
        terms = np.exp(exponents - peak) * (1 - self.hole * np.exp((self.a - self.b) / 2 * q))
        return peak + np.log(np.maximum(terms.sum(axis=0), 1e-300))

    def loss(self, velocity):
        z = np.einsum("kij,kj->ki", self.whitening, velocity - self.means)
        q = np.einsum("ki,ki->k", z, z)
        exponents = self.heights - self.a / 2 * q
        peak = exponents.max()
        outer = np.exp(exponents - peak)
        inner = outer * self.hole * np.exp((self.a - self.b) / 2 * q)
        mass = max((outer - inner).sum(), 1e-100)
        pull = z * ((self.a * outer - self.b * inner) / mass)[:, None]
        return -peak - np.log(mass), np.einsum("kij,ki->j", self.whitening, pull)

    def contenders(self):
        """The components that could hold the peak, highest first."""
        reached = self(np.clip(self.means + self.roots[:, :, 0] / self.alpha, self.lower, self.upper)).max()
        order = np.argsort(-self.heights)
        return order[self.heights[order] > reached - np.log(len(order))]

    def climb(self, start, k):
        """The log-density that L-BFGS reaches from `start`, in units of component k's spread."""
        scale = np.linalg.norm(self.roots[k], axis=1) / self.alpha

        def loss(scaled):
            value, gradient = self.loss(scaled * scale)
            return value, gradient * scale

        box = optimize.Bounds(self.lower / scale, self.upper / scale)
        return -optimize.minimize(loss, start / scale, jac=True, method="L-BFGS-B", bounds=box).fun


def brute_force(landscape):
    """The highest log-density on a full grid about each contender, with each grid's best summits polished."""
    joints, best = landscape.joints, -np.inf
    axis = np.linspace(-3.5, 3.5, {1: 2001, 2: 81, 3: 25}[joints]) / landscape.alpha
    grid = np.array(list(itertools.product(axis, repeat=joints)))
    for k in landscape.contenders():
        points = np.clip(landscape.means[k] + grid @ landscape.roots[k].T, landscape.lower, landscape.upper)
        values = landscape(points).reshape([len(axis)] * joints)
        summits = np.flatnonzero(values == ndimage.maximum_filter(values, 3))
        for index in summits[np.argsort(-values.flat[summits])[:3]]:
            best = max(best, landscape.climb(points[index], k))
    return best


def many_starts(landscape, starts=64):
    """The highest log-density that L-BFGS reaches from random starts about the contenders."""
    generator, best = np.random.default_rng(0), -np.inf
    for k in itertools.islice(itertools.cycle(landscape.contenders()), starts):
        offset = generator.normal(size=landscape.joints) / landscape.alpha * np.sqrt(2 / landscape.joints)
        start = np.clip(landscape.means[k] + landscape.roots[k] @ offset, landscape.lower, landscape.upper)
        best = max(best, landscape.climb(start, k))
    return best


def share_of_peak(policy, position, exploration=None, starts=64):
    """The density of the first answer after a reset, over the reference search's."""
    policy.reset()
    landscape = Landscape(policy, position, exploration)
    reference = brute_force(landscape) if landscape.joints <= 3 else many_starts(landscape, starts)
    return np.exp(landscape(policy.velocity(position, exploration))[0] - reference)


def random_mixture(generator, components, joints, decades=0.0, backend=None):
    """Components that all matter near position zero, with widths up to `decades` powers of ten apart."""
    size = 2 * joints
    shapes = generator.normal(size=(components, size, size))
    covariances = shapes @ shapes.swapaxes(1, 2) / size + generator.choice([0.02, 0.1, 0.5]) * np.eye(size)
    widths = np.ones((components, size))
    widths[:, joints:] = 10 ** -generator.uniform(0, decades, (components, 1))
    means = generator.normal(size=(components, size)) * generator.choice([0.5, 1, 2, 4])
    means[:, :joints] *= 0.1
    # Narrow components get less weight, so that they vie with the wide ones.
    weights = generator.dirichlet(np.full(components, 3)) * widths[:, joints:].prod(axis=1)
    covariances *= widths[:, :, None] * widths[:, None]
    return Mixture(weights / weights.sum(), means, covariances, backend=backend)


def fitted_mixture(demonstrations, components, backend=None):
    """A fit to positions, shape (demonstration, step, joint), and their change in a step."""
    rows = np.concatenate([demonstrations, np.gradient(demonstrations, axis=1)], axis=2)[:, ::4]
    return fit_mixture(rows.reshape(-1, rows.shape[2]), components, backend=backend)


def make_policy(generator, mixture, mode):
    """A policy from the first half of the features. A bounded one may go 0.3 to 2 times the usual speed."""
    joints, limit = mixture.n_features // 2, None
    if mode == "bounded":
        squares = mixture.means**2 + mixture.covariances.diagonal(axis1=1, axis2=2)
        limit = np.sqrt(mixture.weights @ squares)[joints:] * generator.uniform(0.3, 2)
    return DonutPolicy(
        mixture, range(joints), limit, as_published=mode != "default", seed=generator.integers(1000)
    )


def _exploration(generator):
    return (None, None, 0.0, 1.0, generator.random(), generator.random())[generator.integers(6)]


def random_cases(joints, count, backend=None, seed=0):
    """(policy, position, exploration) on 2 to 16 components, in each mode by turns."""
    generator = np.random.default_rng([seed, joints])
    for mode in itertools.islice(itertools.cycle(MODES), count):
        components, decades = generator.choice([2, 3, 5, 8, 16]), generator.choice([0, 0, 1.5])
        mixture = random_mixture(generator, components, joints, decades, backend)
        yield (
            make_policy(generator, mixture, mode),
            generator.normal(size=joints) / 2,
            _exploration(generator),
        )


def fitted_cases(recordings, joints, count, backend=None, seed=0):
    """The same on fits of 5, 8 and 16 components. The last demonstration of each recording is held out."""
    generator = np.random.default_rng([seed, joints])
    fits = [
        (fitted_mixture(recording[:-1, :, :joints], components, backend), recording[:, :, :joints])
        for recording in recordings
        for components in (5, 8, 16)
    ]
    for mode in itertools.islice(itertools.cycle(MODES), count):
        mixture, positions = fits[generator.integers(len(fits))]
        policy, positions = make_policy(generator, mixture, mode), positions.reshape(-1, joints)
        yield policy, generator.choice(positions[policy.covers(positions)]), _exploration(generator)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300, help="for each row")
    parser.add_argument("--recording", nargs="*", default=[], help=".npy files of demonstrations")
    arguments = parser.parse_args()
    recordings = [np.load(path) for path in arguments.recording]
    print("| Joints | Models | Cases | Wanted | Cases below it | Lowest share |\n" + "| --- " * 6 + "|")
    for joints in 1, 2, 3, 7:
        families = {"random": random_cases(joints, arguments.cases, seed=SEED)}
        if recordings:
            families["fitted"] = fitted_cases(recordings, joints, arguments.cases, seed=SEED)
        for name, cases in families.items():
            shares = np.array([share_of_peak(*case) for case in cases])
            wanted = 0.999 if joints <= 3 else 0.99
            below = (shares < wanted).sum()
            print(
                f"| {joints} | {name} | {len(shares)} | {wanted:.1%} | {below} | {shares.min():.3%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
