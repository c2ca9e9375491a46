"""Where things lie in Linux's memory, and the device tree that says so."""

import os
import subprocess
from typing import NamedTuple

from ttcpu.resident._linux.link import FINISHER, FROMHOST, TOHOST
from ttcpu.resident._x280_boot import HARTS
from ttcpu.resident._x280_image import X280Error

MEBIBYTE, PAGE = 1 << 20, 4096
ALIGNMENT = 2 * MEBIBYTE  # of the kernel
TREE_OFFSET, KERNEL_OFFSET = MEBIBYTE, 2 * MEBIBYTE  # Tenstorrent's, from the firmware
HOST_BYTES = 2 * MEBIBYTE  # at the top, and kept from Linux: the control page and the link
LEAST_MEMORY, DEFAULT_MEMORY, MOST_MEMORY = 32 * MEBIBYTE, 512 * MEBIBYTE, 4032 * MEBIBYTE

CLINT, PLIC = 0x200_0000, 0xC00_0000
TICKS_PER_SECOND, PLIC_SOURCES, DOORBELL_SOURCE = 50_000_000, 128, 101
EXTENSIONS = ("i", "m", "a", "f", "d", "c", "v", "zicsr", "zifencei", "zfh", "zba", "zbb", "zvfh")

AGENT = ".ttcpu/agent"
# A panic or an oops resets, which the host sees. No device needs bounce buffers.
ARGUMENTS = f"console=hvc0 earlycon=sbi panic=-1 oops=panic swiotlb=noforce rdinit=/{AGENT}"
DOORBELL_DRIVER = "uio_pdrv_genirq.of_id=generic-uio"
MOST_ARGUMENT_BYTES = 800  # Linux keeps 1,024, and would cut off ours


class Layout(NamedTuple):
    """In cached addresses."""

    firmware: int
    size: int

    @property
    def tree(self) -> int:
        return self.firmware + TREE_OFFSET

    @property
    def kernel(self) -> int:
        return self.firmware + KERNEL_OFFSET

    @property
    def control(self) -> int:
        return self.firmware + self.size - HOST_BYTES

    @property
    def link(self) -> int:
        return self.control + PAGE

    def initrd(self, size: int) -> int:
        return (self.control - size) // PAGE * PAGE


def kernel_arguments(is_quiet: bool, more: str = "") -> str:
    """`quiet` is first, or the early console would show all that has come before it."""
    return " ".join(filter(None, ["quiet" * is_quiet, ARGUMENTS, DOORBELL_DRIVER, more]))


def device_tree(layout: Layout, initrd_bytes: int, arguments: str) -> bytes:
    command_line = os.fsencode(f"{arguments} -- {layout.link:x}\0")
    initrd = layout.initrd(initrd_bytes)
    source = f"""/dts-v1/;
    / {{
        compatible = "tenstorrent,blackhole-card", "tenstorrent,blackhole";
        model = "Tenstorrent Blackhole";
        #address-cells = <2>;
        #size-cells = <2>;
        chosen {{
            bootargs = [{command_line.hex()}];
            stdout-path = "/htif";
            rng-seed = [{os.urandom(32).hex()}];
            linux,initrd-start = {_wide(initrd)};
            linux,initrd-end = {_wide(initrd + initrd_bytes)};
        }};
        memory@{layout.firmware:x} {{
            device_type = "memory";
            reg = {_wide(layout.firmware, layout.size - HOST_BYTES)};
        }};
        cpus {{
            #address-cells = <1>;
            #size-cells = <0>;
            timebase-frequency = <{TICKS_PER_SECOND}>;
            {"".join(map(_cpu, HARTS))}
        }};
        htif {{
            compatible = "ucb,htif0";
            reg = {_wide(layout.link + FROMHOST, 8, layout.link + TOHOST, 8)};
        }};
        /* HTIF's own reset may never be stored. OpenSBI knows this word as the first, and from 1.4 on by the others. */
        finisher: finisher {{
            compatible = "sifive,test1", "syscon";
            reg = {_wide(layout.link + FINISHER, 4)};
        }};
        poweroff {{ compatible = "syscon-poweroff"; regmap = <&finisher>; offset = <0>; value = <1>; }};
        reboot {{ compatible = "syscon-reboot"; regmap = <&finisher>; offset = <0>; value = <1>; }};
        soc {{
            compatible = "simple-bus";
            #address-cells = <2>;
            #size-cells = <2>;
            ranges;
            timer@{CLINT:x} {{
                compatible = "tenstorrent,blackhole-clint", "sifive,clint0";
                reg = {_wide(CLINT, 0x1_0000)};
                interrupts-extended = {_wires(3, 7)};
            }};
            plic: interrupt-controller@{PLIC:x} {{
                compatible = "tenstorrent,blackhole-plic", "sifive,plic-1.0.0";
                reg = {_wide(PLIC, 0x400_0000)};
                interrupts-extended = {_wires(11, 9)};
                interrupt-controller;
                #interrupt-cells = <1>;
                #address-cells = <0>;
                riscv,ndev = <{PLIC_SOURCES}>;
            }};
            doorbell {{
                compatible = "generic-uio";
                interrupts-extended = <&plic {DOORBELL_SOURCE}>;
            }};
        }};
    }};"""
    done = subprocess.run(["dtc", "-q", "-Idts", "-Odtb"], input=source.encode(), capture_output=True, check=False)
    if done.returncode != 0:
        raise X280Error(f"cannot build the device tree:\n{done.stderr.decode(errors='replace').rstrip()}")
    return done.stdout


def _cpu(hart: int) -> str:
    """OpenSBI 1.1, and Linux before 6.6, know only `riscv,isa`."""
    names = "".join(name if len(name) == 1 else f"_{name}" for name in EXTENSIONS)
    quoted = ", ".join(f'"{name}"' for name in EXTENSIONS)
    return f"""cpu@{hart} {{
        compatible = "sifive,x280", "sifive,rocket0", "riscv";
        device_type = "cpu";
        reg = <{hart}>;
        mmu-type = "riscv,sv57";
        riscv,isa = "rv64{names}";
        riscv,isa-base = "rv64i";
        riscv,isa-extensions = {quoted};
        hart{hart}: interrupt-controller {{
            compatible = "riscv,cpu-intc";
            interrupt-controller;
            #interrupt-cells = <1>;
        }};
    }};"""


def _wires(*causes: int) -> str:
    return ", ".join(f"<&hart{hart} {cause}>" for hart in HARTS for cause in causes)


def _wide(*numbers: int) -> str:
    return f"/bits/ 64 <{' '.join(map(hex, numbers))}>"
