"""Turns the library's findings, which hold addresses, into reports that name source lines."""

import os
import sys


def reporter_variables() -> dict[str, str]:
    """How the library starts reporter.py."""
    script = os.path.join(os.path.dirname(__file__), "reporter.py")
    return {"TTCPU_REPORTER": sys.executable, "TTCPU_REPORTER_SCRIPT": script}
