"""The files that Tenstorrent's kernel driver would show in /dev and /sys, for src/host/driver/files.cpp to show."""

import hashlib
import struct
from pathlib import Path

from ttcpu._base.cache import cached
from ttcpu._cards.catalogue import Card
from ttcpu._cards.cluster import BOARD_TYPE_SHIFT, WORMHOLE

DRIVER_VERSION = "2.7.0"  # as in src/host/driver/requests.cpp
NODE = struct.Struct("<16s4H")  # Node, in src/host/driver/files.h
NODE_FORMAT = b"ttcpu node 1\n"
VENDOR = 0x1E52
EMPTY_FOLDERS = ("sys/bus/pci/slots", "proc/driver/tenstorrent")


def root_folder(card: Card, library: Path, stand_in: Path) -> Path:
    """Those files as a tree, with links to both libraries at its top."""
    files = {"sys/module/tenstorrent/version": f"{DRIVER_VERSION}\n".encode()}
    for chip in range(card.cluster.on_pcie):
        files |= _files_of_chip(card, chip)

    def make(folder: Path) -> Path:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        for name in EMPTY_FOLDERS:
            (folder / name).mkdir(parents=True)
        (folder / "libttcpu.so").symlink_to(library)
        (folder / stand_in.name).symlink_to(stand_in)
        return folder

    key = hashlib.sha256(ascii((files, EMPTY_FOLDERS, library, stand_in)).encode()).hexdigest()
    return cached(f"driver/{key[:16]}", make)


def _files_of_chip(card: Card, chip: int) -> dict[str, bytes]:
    die = card.cluster.dies[chip]
    board, own_bus = die.board >> BOARD_TYPE_SHIFT, die.bus
    bus = own_bus or chip + 1
    revision, speed = (1, "16.0 GT/s PCIe") if card.chip is WORMHOLE else (0, "32.0 GT/s PCIe")
    attributes = {
        "vendor": f"{VENDOR:#06x}",
        "device": f"{card.chip.device_id:#06x}",
        "subsystem_vendor": f"{VENDOR:#06x}",
        "subsystem_device": f"{board:#06x}",
        "class": "0x120000",
        "revision": f"{revision:#04x}",
        "numa_node": "-1",
        "current_link_speed": speed,
        "max_link_speed": speed,
        "current_link_width": "16",
        "max_link_width": "16",
        "iommu_group/type": "DMA",  # so that UMD pins ordinary pages, and needs no huge ones
        f"tenstorrent/tenstorrent!{chip}/uevent": f"DEVNAME=tenstorrent/{chip}",
    }
    folder = f"sys/bus/pci/devices/0000:{bus:02x}:00.0"
    header = struct.pack("<4HI32x2H", VENDOR, card.chip.device_id, 6, 0, 0x1200_0000 | revision, VENDOR, board)
    return {
        f"dev/tenstorrent/{chip}": NODE.pack(NODE_FORMAT, chip, own_bus << 8 or chip << 3, bus << 8, board),
        f"{folder}/config": header.ljust(64, b"\0"),
        **{f"{folder}/{name}": f"{text}\n".encode() for name, text in attributes.items()},
    }
