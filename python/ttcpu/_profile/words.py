"""What the outputs call things."""

WAITS = {
    "input": "waits for input pages",
    "output": "waits for room in a buffer",
    "noc read": "waits for NoC reads",
    "noc write": "waits for NoC writes",
    "semaphore": "waits for a semaphore",
    "tensix": "waits for Tensix",
    "other": "waits for something else",
}


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size * 0.9995:
            value = nanoseconds / size
            return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {unit}"
    return f"{nanoseconds:.0f} ns"


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)
