"""The numbers and layouts of protocol.h, and views of them in a tile's memory."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

INCLUDE = Path(__file__).with_name("include")
WORD = np.dtype("<u4")

_HEADER = (INCLUDE / "resident" / "protocol.h").read_text()

RT = SimpleNamespace(**{name: int(value) for name, value in re.findall(r"\bRT_(\w+) = (\d+)", _HEADER)})


def _read_layouts() -> dict[str, np.dtype[Any]]:
    layouts: dict[str, np.dtype[Any]] = {"word": WORD}
    for name, body in re.findall(r"^struct rt_(\w+) \{(.*?)^\};", _HEADER, re.DOTALL | re.MULTILINE):
        members = re.findall(r"^ +(?:struct )?rt_(\w+) (\w+)(?:\[(?:RT_)?(\w+)\])?;", body, re.MULTILINE)
        layouts[name] = np.dtype(
            [
                (member, layouts[kind], (vars(RT).get(length) or int(length),) if length else ())
                for kind, member, length in members
            ]
        )
    return layouts


LAYOUTS = _read_layouts()


def blank(layout: str) -> Any:
    return np.zeros((), LAYOUTS[layout])


def halves(value: int) -> tuple[int, int]:
    """The low word, then the high one."""
    return value % 2**32, value >> 32


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


@dataclass(frozen=True)
class Remote:
    """A value in a tile's memory. Indexing by a name or a number gives a part of it."""

    chip: int
    x: int
    y: int
    address: int
    layout: np.dtype[Any]

    def __getitem__(self, part: str | int) -> "Remote":
        if isinstance(part, str):
            assert self.layout.fields is not None
            layout, offset = self.layout.fields[part][:2]
        else:
            layout, offset = self.layout.base, part * self.layout.base.itemsize
        return Remote(self.chip, self.x, self.y, self.address + offset, layout)

    def spot(self) -> tuple[int, int, tuple[int, int]]:
        """As an rt_spot."""
        return self.x, self.y, halves(self.address)

    def read(self) -> Any:
        import ttnn

        data = ttnn.cluster.read_from_core(self.chip, self.x, self.y, self.address, self.layout.itemsize)
        return np.frombuffer(data, self.layout)[0]

    def word(self) -> int:
        """The first word."""
        import ttnn

        return int(ttnn.cluster.read_reg(self.chip, self.x, self.y, self.address))

    def write(self, value: Any) -> None:
        """Writes an array's bytes, or one word, at the start. Writes land in order."""
        import ttnn

        data = WORD.type(value).tobytes() if isinstance(value, int) else value.tobytes()
        ttnn.cluster.write_to_core_immediate(self.chip, self.x, self.y, self.address, data)
