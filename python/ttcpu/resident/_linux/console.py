"""What the console says of a failure."""

import re

LAST_LINES = 40
# The first that matches is the cause: a panic often only follows from an earlier line.
CAUSES = (
    (r"Initramfs unpacking failed: (.*)", "the kernel cannot unpack the initrd: {}"),
    (r"rootfs image is not initramfs \((.*)\)", "the kernel cannot unpack the initrd: {}"),
    (r"ttcpu agent: (.*)", "Linux {}"),
    (r"(Unable to handle kernel .*|Oops - .*)", "Linux has panicked: {}"),
    (r"Kernel panic - not syncing: (.*)", "Linux has panicked: {}"),
    (r"sbi_trap_error: (.*)", "the firmware has met a trap that it cannot handle: {}"),
    (r"(\w+: .*init failed .*)", "the firmware has failed: {}"),
)


def lines_of(console: bytes | bytearray) -> list[str]:
    return [line for line in console.decode(errors="replace").splitlines() if line]


def cause_in(console: bytes | bytearray) -> str | None:
    lines = lines_of(console)
    for pattern, text in CAUSES:
        for line in lines:
            if found := re.search(pattern, line):
                return text.format(found[1])
    return None


def with_last_lines(cause: str, console: bytes | bytearray) -> str:
    if not (lines := lines_of(console)[-LAST_LINES:]):
        return f"{cause}. The console has shown nothing."
    return "\n  ".join([f"{cause}. The console's last lines:", *lines])
