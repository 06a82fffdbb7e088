"""Models as C source for firmware, and what a device has learned back in Python."""

from fastrwr.export.dumps import load_dump
from fastrwr.export.project import export_c

__all__ = ["export_c", "load_dump"]
