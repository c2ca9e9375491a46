"""Where the installed TT-Metal keeps launch messages in L1. Its own headers say, through its own compiler."""

import hashlib
import json
import re
import subprocess
from pathlib import Path

from ttcpu._base.cache import cached

CONFIG = "offsetof(kernel_config_msg_t, {})"
MAILBOX = "MEM_MAILBOX_BASE + offsetof(mailboxes_t, {})"
ETHERNET_MAILBOX = "eth_l1_mem::address_map::ERISC_MEM_MAILBOX_BASE + offsetof(mailboxes_t, {})"

# By the names in src/tools/metal/memory_map.h.
EXPRESSIONS = {
    "mailboxes": "MEM_MAILBOX_BASE",
    "subordinate_sync": MAILBOX.format("subordinate_sync"),
    "launch_index": MAILBOX.format("launch_msg_rd_ptr"),
    "launches": MAILBOX.format("launch"),
    "launch_bytes": "sizeof(launch_msg_t)",
    "launch_count": "launch_msg_buffer_num_entries",
    "go_messages": MAILBOX.format("go_messages"),
    "go_index": MAILBOX.format("go_message_index"),
    "go_signal": "offsetof(go_msg_t, signal)",
    "go": "RUN_MSG_GO",
    "logical_x": MAILBOX.format("core_info.absolute_logical_x"),
    "logical_y": MAILBOX.format("core_info.absolute_logical_y"),
    "unreserved_start": MAILBOX.format("core_info.l1_unreserved_start"),
    "firmware_start": "MEM_BRISC_FIRMWARE_BASE",
    "firmware_end": "MEM_TRISC2_FIRMWARE_BASE + MEM_TRISC2_FIRMWARE_SIZE",
    "config_base": CONFIG.format("kernel_config_base"),
    "semaphore_offset": CONFIG.format("sem_offset"),
    "buffer_offset": CONFIG.format("local_cb_offset"),
    "buffer_mask": CONFIG.format("local_cb_mask"),
    "buffer_mask_bytes": "sizeof(kernel_config_msg_t::local_cb_mask)",
    "argument_offsets": CONFIG.format("rta_offset"),
    "text_offsets": CONFIG.format("kernel_text_offset"),
    "text_sizes": CONFIG.format("kernel_text_size"),
    "kernel_ids": CONFIG.format("watcher_kernel_ids"),
    "first_remote_buffer": CONFIG.format("min_remote_cb_start_index"),
    "noc_mode": CONFIG.format("brisc_noc_mode"),
    "enables": CONFIG.format("enables"),
    "operation": CONFIG.format("host_assigned_id"),
    "ethernet_launch_index": ETHERNET_MAILBOX.format("launch_msg_rd_ptr"),
    "ethernet_launches": ETHERNET_MAILBOX.format("launch"),
    "ethernet_config_base": CONFIG.format("kernel_config_base[ProgrammableCoreType::ACTIVE_ETH]"),
    "received_register": "STREAM_REMOTE_DEST_BUF_SIZE_REG_INDEX",
    "acked_register": "STREAM_REMOTE_DEST_BUF_START_REG_INDEX",
}
HEADERS = ("cstddef", "dev_mem_map.h", "eth_l1_address_map.h", "hostdev/dev_msgs.h", "noc_overlay_parameters.h")
PROBE = "".join(f"#include <{header}>\n" for header in HEADERS) + (
    "void probe() {\n"
    + "".join(f'asm volatile("#LAYOUT {name} %0" :: "n"(int({value})));\n' for name, value in EXPRESSIONS.items())
    + "}\n"
)


def metal_layout(ttnn: Path, sfpi: Path, chip: str) -> dict[str, int] | None:
    """None if this TT-Metal's headers do not say: reports then name no kernel."""
    metal = ttnn / "tt_metal"
    key = hashlib.sha256(f"{metal.resolve()} {metal.stat().st_mtime_ns} {chip} {PROBE}".encode()).hexdigest()

    def make(scratch: Path) -> Path:
        assembly = subprocess.run(_command(metal, sfpi, chip.lower()), input=PROBE, capture_output=True, text=True)
        found = re.findall(r"#LAYOUT (\w+) (\d+)", assembly.stdout)
        (scratch / "layout").write_text(json.dumps({name: int(value) for name, value in found}))
        return scratch / "layout"

    layout: dict[str, int] = json.loads(cached(f"layout/{key[:16]}.json", make).read_text())
    return layout if layout.keys() == EXPRESSIONS.keys() else None


def _command(metal: Path, sfpi: Path, chip: str) -> list[str]:
    family = metal / "hw/inc/internal/tt-1xx"
    folders = [metal, metal / "api", metal / "hw/inc", metal / "hostdevcommon/api", family]
    folders += [family / chip, family / chip / "noc", family / chip / "wormhole_b0_defines"]
    return [
        str(sfpi / "compiler/bin/riscv-tt-elf-g++"),
        "-mcpu=tt-bh" if chip == "blackhole" else "-mcpu=tt-wh",
        *(f"-D{name}" for name in (f"ARCH_{chip.upper()}", "TENSIX_FIRMWARE", "KERNEL_BUILD", "COMPILE_FOR_BRISC")),
        *(f"-I{folder}" for folder in folders),
        *("-std=c++17", "-S", "-xc++", "-", "-o-"),
    ]
