"""Lets TT-Metal use fast dispatch on chips that are behind Ethernet. src/host/host_channels.cpp says how."""

import ctypes
import json

from ttcpu._base import variables


def allow_remote_chips() -> None:
    """Call it before ttnn is imported."""
    library, configuration = variables.SIMULATOR.text(), variables.CONFIG.text()
    if library and configuration:
        card = json.loads(configuration)["card"]
        if card["on_pcie"] < len(card["dies"]):
            ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
