"""How a donut policy lies in one flat array, for both backends. `csrc/frwr_donut_search.h` mirrors it.

    mixture     as in `layout`, positions first
    fields      one number each
    offsets     where each part starts, counted from the first field
    parts       constants, then the state that a call changes, then scratch

With K components, I inputs and D joints, a triangle has D (D + 1) / 2 values, row by row. Velocities are
divided by SCALE everywhere but in LOWER and UPPER. A lane is one of the LANES searches that run side by side.
"""

from __future__ import annotations

from fastrwr.kernels.layout import LANES, RANDOM_SIZE

MAX_JOINTS = 32
OWN_EXPLORATION = -1.0  # Asks the kernel for the ε of Eq. 8.

(
    PUBLISHED,
    GAMMA,
    MAX_WIDTH,
    ALPHA_AT_0,  # The ratios r_α and r_β at ε = 0 and ε = 1.
    BETA_AT_0,
    ALPHA_AT_1,
    BETA_AT_1,
    LOYALTY,  # The log of how much higher another peak must be, to be chosen over the one being followed.
    MOST_LANES,  # The most lanes for each component that could hold the peak.
    LEAST_LANES,  # The fewest.
    BUDGET,  # Between those two, lanes × (components + 3) is held to this.
    GRID_POINTS,  # For each lane.
    ROUGH_STEPS,  # Newton steps for each lane.
    FINE_STEPS,  # Newton steps for the finalists.
    ROUGH_SOLVES,  # How often a step may be solved for, with more damping or another joint at its bound.
    FINE_SOLVES,
    # Constant parts
    SCALE,  # (D,)
    UNIT,  # (D,) what a velocity is multiplied by in Eq. 8
    LOWER,  # (D,)
    UPPER,  # (D,)
    REACH,  # (K, I) how far from its mean a component covers positions
    LANE_STRIDES,  # (D,) the step of a low-discrepancy sequence of directions, which the lanes take in turn
    STRIDES,  # (D,) LANES such steps
    RADII,  # (GRID_POINTS, 2) a grid point lies a λ + b / r_α standard deviations out
    LOG_HEIGHTS,  # (K,) −½ log det Σ; read up to the next part, a whole number of lanes on
    TRIANGLES,  # (K, 4, triangle) see below
    # State
    RANDOM,
    STARTED,  # (1,) whether there is a previous answer
    PREVIOUS,  # (D,) the previous answer; by default, less the conditional mean
    SIDES,  # (D,) −1, +1, or 0 while undecided
    # Scratch
    WEIGHTS,  # (K,) ρ_k
    HEIGHTS,  # (K,) log ρ_k − ½ log det Σ_k
    STRENGTHS,  # (K,) the height that is left within the bounds
    ORDER,  # (K,) the components that matter, strongest first
    MEANS,  # (K, D)
    CENTRES,  # (K, D) the points within the bounds that are nearest the means
    MEAN,  # (D,) of the whole conditional
    LOW,  # (D,) this call's bounds
    HIGH,
    NEAR,  # (D,) ties go to the peak nearest this
    # Scratch with one value a lane
    SCORES,  # (2,) of the finalists and of the latest lanes
    TERMS,  # (K, 2) the two Gaussians of Eq. 6; with one joint, the constants of `donut_line`
    WHITENED,  # (K, D), or (I,) while conditioning
    PHASES,  # (D,) in the sequence of directions
    POINT,  # (D,)
    ORIGIN,  # (D,) of the grid, then of the step
    STEP,
    BEST,
    FINALISTS,
    GRADIENT,
    SPARE,
    TRIAL,
    LOOSE,  # 1 for a joint that the step may move freely, else 0
    CURVATURE,  # (triangle,)
    METRIC,
    FACTOR,
    HEADER_SIZE,
) = range(57)

# A component's triangles: its conditional covariance Σ = R Rᵀ, R, R⁻¹ and Σ⁻¹.
COVARIANCE, ROOT, WHITENING, PRECISION, TRIANGLE_COUNT = range(5)


def changing_parts(components: int, inputs: int, joints: int) -> dict[int, int]:
    """The size of each part of the state and the scratch."""
    padded = -(-components // LANES) * LANES
    return {
        RANDOM: RANDOM_SIZE,
        STARTED: 1,
        **dict.fromkeys([PREVIOUS, SIDES], joints),
        **dict.fromkeys([WEIGHTS, HEIGHTS, STRENGTHS, ORDER], padded),
        **dict.fromkeys([MEANS, CENTRES], components * joints),
        **dict.fromkeys([MEAN, LOW, HIGH, NEAR], joints),
        SCORES: 2 * LANES,
        PHASES: joints * LANES,
        TERMS: 2 * components * LANES,
        WHITENED: max(components * joints, inputs) * LANES,
        **dict.fromkeys(
            [POINT, ORIGIN, STEP, BEST, FINALISTS, GRADIENT, SPARE, TRIAL, LOOSE], joints * LANES
        ),
        **dict.fromkeys([CURVATURE, METRIC, FACTOR], joints * (joints + 1) // 2 * LANES),
    }
