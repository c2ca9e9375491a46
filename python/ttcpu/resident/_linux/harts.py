"""Starts a cluster's harts in the firmware, and takes them back, through the loader that stays in the tile."""

import bisect
import struct
from pathlib import Path

from ttcpu.resident._linux.images import Images
from ttcpu.resident._linux.layout import CLINT, DOORBELL_SOURCE, PAGE, PLIC, PLIC_SOURCES, Layout
from ttcpu.resident._linux.symbols import label
from ttcpu.resident._x280 import LABEL, STOPPED, SWEEP, TELL, TRAPPED, read_statuses, uncached
from ttcpu.resident._x280_boot import HARTS, PATIENCE_SECONDS, REST, SCRATCH_BYTES, boot, comes_true, send
from ttcpu.resident._x280_claim import Claim
from ttcpu.resident._x280_image import X280Error, flat_code, loader_code

BOOT_CODE = Path(__file__).with_name("boot.S")
ENTRY, EMPTY, IS_BUSY, HANDOVER = 0x800, 0x900, 0x9F8, 0xA00  # in the control page, as in boot.S
DYNAMIC_MAGIC, DYNAMIC_VERSION, SUPERVISOR, NO_BANNER = 0x4942_534F, 2, 1, 1  # of OpenSBI's fw_dynamic_info
COMPARES, ENABLES, CLAIMS = CLINT + 0x4000, PLIC + 0x2000, PLIC + 0x20_0004


class Harts:
    def __init__(self, claim: Claim, layout: Layout) -> None:
        self._tile, self._layout, self._control = claim.tile, layout, uncached(layout.control)
        boot(claim.chip, claim.number)
        self.stop()

    def load(self, images: Images, tree: bytes, is_quiet: bool) -> None:
        layout = self._layout
        self._tile.write(layout.firmware, images.firmware)
        self._tile.write(layout.tree, tree)
        self._tile.write(layout.kernel, images.kernel)
        self._tile.write(layout.initrd(len(images.initrd)), images.initrd)
        at_once = 1 if _starts_harts_too_early(images.firmware) else len(HARTS)
        self._tile.write(self._control + LABEL, label(images.kernel, layout.kernel, images.vmlinux))
        dynamic = (DYNAMIC_MAGIC, DYNAMIC_VERSION, layout.kernel, SUPERVISOR, NO_BANNER * is_quiet, 0)
        self._tile.write(self._control + HANDOVER, struct.pack("<9Q", layout.firmware, layout.tree, at_once, *dynamic))
        self._tile.read32(self._control + HANDOVER)

    def start(self) -> None:
        send(self._tile, HARTS, self._control + ENTRY)

    def stop(self) -> None:
        """Leaves no interrupt set up, and no dirty line that would later land on whatever has this memory by then."""
        send(self._tile, HARTS, REST)
        self._reset_interrupts()
        page, code = bytearray(PAGE), {SWEEP: loader_code()[SCRATCH_BYTES:], ENTRY: flat_code(BOOT_CODE)}
        for offset, part in code.items():
            page[offset : offset + len(part)] = part
        self._tile.write(self._control, bytes(page))
        self._tile.read32(self._control + IS_BUSY)
        send(self._tile, [0], self._control + EMPTY)
        if not comes_true(lambda: self._tile.read32(self._control + IS_BUSY) == 0, PATIENCE_SECONDS):
            raise X280Error("the X280 cluster does not run code from its DRAM bank")

    def early_trap(self) -> str | None:
        """One that came before the firmware had a handler of its own."""
        for status in read_statuses(self._tile, self._control):
            if status.state == TRAPPED:
                return f"{status.trap()}, at {status.pc:#x}"
        return None

    def stop_and_place(self, symbols: Path | None) -> str:
        send(self._tile, HARTS, self._control + TELL)
        comes_true(
            lambda: all(status.state == STOPPED for status in read_statuses(self._tile, self._control)),
            PATIENCE_SECONDS,
        )
        rows = [line.split() for line in (symbols / "System.map").read_text().splitlines()] if symbols else []
        functions = sorted((int(address, 16), name) for address, kind, name in rows if kind in "tTW")
        places = [self._place(status.pc, functions) for status in read_statuses(self._tile, self._control)]
        return "; ".join(f"hart {hart} is {place}" for hart, place in enumerate(places))

    def _place(self, pc: int, functions: list[tuple[int, str]]) -> str:
        if self._control <= pc < self._control + PAGE:
            return "not started"
        if self._layout.firmware <= pc < self._layout.tree:
            return f"in the firmware, at offset {pc - self._layout.firmware:#x}"
        if pc >> 63 and (after := bisect.bisect(functions, pc, key=lambda function: function[0])):
            return f"in {functions[after - 1][1]}"
        return f"at {pc:#x}"

    def _reset_interrupts(self) -> None:
        self._tile.write_in_order(CLINT, bytes(4 * len(HARTS)))
        self._tile.write_in_order(COMPARES, b"\xff" * 8 * len(HARTS))
        # A hart may have been stopped between its claim and its completion, which counts only while it is enabled.
        self._tile.write32(ENABLES + 4 * (DOORBELL_SOURCE // 32), 1 << DOORBELL_SOURCE % 32)
        self._tile.write32(CLAIMS, DOORBELL_SOURCE)
        for context in range(2 * len(HARTS)):
            self._tile.write_in_order(ENABLES + 0x80 * context, bytes(4 * (PLIC_SOURCES // 32 + 1)))


def _starts_harts_too_early(firmware: bytes) -> bool:
    """OpenSBI before 1.3, which has added this line to its banner.

    A hart that waits in there can see that it is to start before its address has been stored, and then runs the
    kernel's first steps again. The interrupt comes after both. Later versions cannot all bear a hart that comes late.
    """
    return b"OpenSBI" in firmware and b"Platform Suspend Device" not in firmware
