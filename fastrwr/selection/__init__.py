"""Choosing which taught action to try (Colomé, Foix, Alenyà and Torras)."""

from fastrwr.selection.selector import ActionSelector

__all__ = ["ActionSelector"]
