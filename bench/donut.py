"""The donut step, beside the searches that one would write without it."""

import itertools

import numpy as np

from bench.harness import Row, sizes
from bench.models import recorded
from bench.studies.donut_search import Landscape, random_mixture
from fastrwr import DonutPolicy

RECORDED = "K=16 joints=7, Franka"


def policy_and_position(case, backend=None):
    """A model fitted to real data, or a harder one, all of whose components matter at this position."""
    components, joints = sizes(case)
    if case == RECORDED:
        mixture, rows = recorded(components, backend)
        return DonutPolicy(mixture, range(joints)), rows[len(rows) // 2, :joints].copy()
    generator = np.random.default_rng(0)
    mixture = random_mixture(generator, components, joints, backend=backend)
    return DonutPolicy(mixture, range(joints)), generator.normal(size=joints) / 4


def lbfgs_peak(landscape, starts=16):
    """The log-density that L-BFGS reaches with the exact gradient, from starts about the components."""
    generator = np.random.default_rng(0)
    chosen = itertools.islice(itertools.cycle(np.argsort(-landscape.heights)), starts)
    return max(
        landscape.climb(landscape.means[k] + landscape.roots[k] @ generator.normal(size=landscape.joints), k)
        for k in chosen
    )


class DonutRow(Row):
    """The peers are handed the conditional Gaussians and ε, which fastrwr works out within its time."""

    title = "Donut `velocity`"

    def ours(self, case, backend):
        policy, position = policy_and_position(case, backend)
        out = np.empty(len(position))

        def work():
            policy.reset()
            policy.velocity(position, out=out)

        return work


class OneJoint(DonutRow):
    cases = {"K=8 joints=1": 10}
    peers = ("numpy_grid",)

    def numpy_grid(self, case):
        landscape = Landscape(*policy_and_position(case))
        means, inverse, heights = landscape.means, landscape.whitening[:, 0], np.exp(landscape.heights)
        reach = 3 / (inverse * landscape.alpha)
        grid = np.linspace((means - reach).min(), (means + reach).max(), 1024)
        outer, inner, hole = -landscape.a / 2, -landscape.b / 2, landscape.hole * heights

        def work():
            q = np.square((grid - means) * inverse)
            return grid[np.argmax(heights @ np.exp(outer * q) - hole @ np.exp(inner * q))]

        return work


class OneJointSweep(OneJoint):
    cases = {f"K={components} joints=1": 1 for components in (1, 3, 33, 256)}


class SevenJoints(DonutRow):
    cases = {"K=8 joints=7": 300, "K=16 joints=7": None, RECORDED: None}
    peers = ("scipy_lbfgs",)

    def scipy_lbfgs(self, case):
        landscape = Landscape(*policy_and_position(case))
        return lambda: lbfgs_peak(landscape)


class JointsSweep(SevenJoints):
    cases = {f"K={components} joints={joints}": 1 for joints in (2, 3, 5, 14) for components in (1, 13, 256)}


class PolicyCalls(Row):
    title = "`DonutPolicy`"
    cases = dict.fromkeys(("construction K=8 joints=7", "`density` of 1,000 velocities K=8 joints=7"))

    def ours(self, case, backend):
        policy, position = policy_and_position(case, backend)
        mixture, velocities = policy.mixture, policy.conditional(position).sample(1000)
        if case.startswith("construction"):
            return lambda: DonutPolicy(mixture, policy.inputs)
        return lambda: policy.density(position, velocities)
