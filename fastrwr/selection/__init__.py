"""Choosing which taught action to try (Colomé, Foix, Alenyà and Torras)."""

from fastrwr.selection.evaluation import Estimate, Evaluation, evaluate_selector
from fastrwr.selection.journal import Journal, RecordedTrials
from fastrwr.selection.selector import ActionSelector

__all__ = ["ActionSelector", "Estimate", "Evaluation", "Journal", "RecordedTrials", "evaluate_selector"]
