"""Improving a motion from failed demonstrations (Grollman and Billard, "Learning from Failure")."""

from fastrwr.failure.demonstrations import default_limits
from fastrwr.failure.learner import FailureLearner
from fastrwr.failure.trials import Trial

__all__ = ["FailureLearner", "Trial", "default_limits"]
