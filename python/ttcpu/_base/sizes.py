"""Sizes as users write them."""

import re


def bytes_of(text: str) -> int | None:
    """K, M, G and T are powers of 1024, however they are spelt. None if it is no size with a unit."""
    if not (found := re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(?:i?b?))|0", text.strip().lower())):
        return None
    return int(float(found[1]) * 1024 ** ("kmgt".index(found[2]) + 1)) if found[1] else 0
