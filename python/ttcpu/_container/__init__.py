"""Where ttnn does not exist (macOS, Windows, Arm), a program is carried into a Linux container."""

from ttcpu._base import variables
from ttcpu._install import host


def is_needed() -> bool:
    """TTCPU_CONTAINER names an engine, and asks for it on any platform."""
    return not host.has_ttnn_wheels() or bool(variables.CONTAINER.text())
