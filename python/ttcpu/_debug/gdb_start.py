"""GDB runs this file, with a Python of its own. So all that it imports needs only the standard library."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))
importlib.import_module("ttcpu._debug.in_gdb.start").start()
