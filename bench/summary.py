"""The benchmark's tables and its chart, as the Markdown that docs/performance.md holds."""

import math
import operator
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

BOUNDS = {"at least": operator.ge, "at most": operator.le}
OUTLIER = 3  # times the next bar, beyond which a bar would flatten the others


class Goal(NamedTuple):
    measure: str
    result: float
    bound: str
    target: float
    unit: str = "×"  # noqa: RUF001

    def cells(self) -> dict[str, str]:
        return {
            "": self.measure,
            "result": f"{self.result:.2f}{self.unit}",
            "target": f"{self.bound} {self.target:g}{self.unit}",
            "met": "yes" if BOUNDS[self.bound](self.result, self.target) else "NO",
        }


def show(title: str, rows: list[dict[str, str]]) -> None:
    table = Table(*(Column(head, justify="right" if head else "left") for head in rows[0]), box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row.values())
    print(f"\n{title}", flush=True)
    Console(width=200).print(table)  # wide, so that no figure is ever cut short


def chart(ratios: dict[str, float]) -> str:
    bars = sorted(ratios.items(), key=lambda bar: -bar[1])
    title = "Times the peer's speed"
    if len(bars) > 2 and bars[0][1] > OUTLIER * bars[1][1]:
        name, ratio = bars.pop(0)
        title += f" ({name}, at {ratio:.0f}, is left out)"
    return "\n".join(
        [
            "```mermaid",
            "xychart-beta horizontal",
            f'    title "{title}"',
            f"    x-axis [{', '.join(name for name, _ in bars)}]",
            f"    y-axis 0 --> {10 * math.ceil(bars[0][1] / 10)}",
            f"    bar [{', '.join(f'{ratio:.0f}' for _, ratio in bars)}]",
            "```",
        ]
    )
