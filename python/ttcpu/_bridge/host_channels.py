"""Lets TT-Metal use fast dispatch on chips that are behind Ethernet. src/host/host_channels.cpp says how."""

import ctypes
import os

from ttcpu._cards.cluster import has_remote_chips


def allow_remote_chips() -> None:
    """Call it before ttnn is imported."""
    library, wiring = os.environ.get("TT_METAL_SIMULATOR"), os.environ.get("TTCPU_WIRING")
    if library and wiring and has_remote_chips(wiring):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
