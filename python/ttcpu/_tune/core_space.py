"""`ttcpu.spaces.sub_core_grids`."""

from typing import Any

from ttcpu._tune.space import Code, Grid, Point, Space, core_ranges


class CoreSpace(Space):
    names = ("sub_core_grids",)

    def choices(self, grid: Grid) -> dict[str, list[Any]]:
        columns, rows = grid
        return {
            "columns": list(range(columns, 0, -1)),
            "rows": list(range(rows, 0, -1)),
            "side": ["left", "right"],
            "end": ["top", "bottom"],
            "grid": [grid],
        }

    def label(self, point: Point) -> str:
        return "{columns}x{rows} cores at the {end} {side}".format(**point)

    def arguments(self, point: Point) -> dict[str, Any]:
        columns, rows = point["columns"], point["rows"]
        if (columns, rows) == point["grid"]:
            return {"sub_core_grids": None}
        left = point["grid"][0] - columns if point["side"] == "right" else 0
        top = point["grid"][1] - rows if point["end"] == "bottom" else 0
        return {"sub_core_grids": Code(core_ranges(left, top, columns, rows))}
