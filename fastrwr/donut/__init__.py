"""The donut mixture of Grollman and Billard, "Learning from Failure"."""

from fastrwr.donut.distribution import donut_density, donut_ratios
from fastrwr.donut.policy import DonutPolicy

__all__ = ["DonutPolicy", "donut_density", "donut_ratios"]
