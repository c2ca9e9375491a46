import ctypes
from pathlib import Path

import pytest
from programs import State

LIBRARY = Path(__file__).parents[2] / "build" / "tests" / "libttcpu_hart_probe.so"
OUTCOMES = ("ended", "faulted", "ran on")


@pytest.fixture(params=["native", "interpreted"])
def hart(request):
    """Runs a State on the card's hart, and returns the outcome and the State after it."""
    if not LIBRARY.exists():
        pytest.fail(f"{LIBRARY} is missing; `make test` builds it", pytrace=False)
    run_hart = ctypes.CDLL(str(LIBRARY)).run_hart

    def run(state, extensions=True):
        memory = ctypes.create_string_buffer(state.memory, len(state.memory))
        registers = (ctypes.c_uint32 * 65)(*state.x, *state.f)
        outcome = run_hart(memory, registers, ctypes.c_bool(request.param == "native"), ctypes.c_bool(extensions))
        return OUTCOMES[outcome], State(memory.raw, registers[:32], registers[32:64], registers[64])

    return run
