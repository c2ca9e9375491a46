"""unoptimised.py COMPILER ARGUMENTS...: stands in for the kernel compiler, and lowers the optimisation of kernels.

Only linking shows whether a kernel can be built at a level, and fits. So each compile leaves its command beside the
object, for the link to repeat at the next level.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

LEVELS = ("-Og", "-O1")
MOST_BYTES = 12 * 1024  # a core's five kernels share about 69 KiB with their arguments
WORKER_PROCESSORS = ("brisc", "ncrisc", "trisc0", "trisc1", "trisc2")
SERVICES = ("impl/dispatch/kernels/", "fabric/impl/kernels/")


def is_kernel_of_program(folder: Path) -> bool:
    """TT-Metal builds each processor's part in a folder beside the file that includes the kernel's source."""
    includers = [folder.parent / name for name in ("kernel_includes.hpp", "chlkc_math.cpp")]
    text = "".join(file.read_text(errors="replace") for file in includers if file.exists())
    return folder.name in WORKER_PROCESSORS and bool(text) and not any(service in text for service in SERVICES)


def succeeds(command: list[str], level: str) -> bool:
    lowered = [level if re.fullmatch(r"-O(\w|fast)", word) else word for word in command]
    # A precompiled header brings its own level along, and is used only if nothing is included before it.
    return subprocess.run([lowered[0], "-w", "-include", "stddef.h", *lowered[1:]], capture_output=True).returncode == 0


def fits(compiler: str, elf: Path) -> bool:
    sizes = subprocess.run([compiler.removesuffix("g++") + "size", "-A", elf], capture_output=True, text=True).stdout
    return sum(map(int, re.findall(r"^\.(?:text|data)\s+(\d+)", sizes, re.MULTILINE))) <= MOST_BYTES


def compile_low(command: list[str], output: Path) -> int:
    if not succeeds(command, LEVELS[0]):
        return subprocess.call(command)
    output.with_suffix(".command").write_text(json.dumps(command))
    return 0


def link_low(command: list[str], output: Path) -> int:
    notes = [note for word in command if word.endswith(".o") and (note := Path(word).with_suffix(".command")).exists()]
    compiles = [json.loads(note.read_text()) for note in notes]
    for note in notes:
        note.unlink()
    for level in LEVELS:
        is_compiled = level == LEVELS[0] or all(succeeds(each, level) for each in compiles)
        if is_compiled and succeeds(command, level) and fits(command[0], output):
            return 0
    return next(filter(None, map(subprocess.call, [*compiles, command])), 0)


def main(command: list[str]) -> int:
    output = Path(command[command.index("-o") + 1]).absolute() if "-o" in command else None
    if output is None or not is_kernel_of_program(output.parent):
        return subprocess.call(command)
    return (compile_low if "-c" in command else link_low)(command, output)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
