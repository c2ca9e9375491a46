"""Requests to the card's library, in the process that has loaded it."""

import ctypes
import functools
import json
import os
from collections.abc import Callable
from typing import Any

from ttcpu import _driver


def request(text: str) -> bytes | None:
    return _entry()(text.encode(errors="replace"))


def batch_of(text: str) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads((request(text) or b'{"findings": []}').decode(errors="replace"))
    return answer


def takes_requests() -> bool:
    """Not on a real card, nor under another simulator."""
    return _entry() is not _ignore


@functools.cache
def _entry() -> Callable[[bytes], bytes | None]:
    try:  # PyDLL keeps the GIL, so no other thread's request spoils the answer before it is copied
        root = _driver.root_folder()
        entry = ctypes.PyDLL(str(root / "libttcpu.so") if root else os.environ["TT_METAL_SIMULATOR"]).ttcpu_tool_request
    except (KeyError, OSError, AttributeError):
        return _ignore
    entry.argtypes, entry.restype = [ctypes.c_char_p], ctypes.c_char_p
    return entry


def _ignore(_request: bytes) -> None:
    return None
