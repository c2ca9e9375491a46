"""Time `ttcpu demo` natively and under qemu-x86_64, as a bound for a container that is emulated."""

import os
import subprocess
import sys
import time

DEMO = [sys.executable, "-m", "ttcpu", "demo"]
EMULATOR = ["qemu-x86_64", "-cpu", "max"]


def timed(label: str, command: list[str]) -> bytes:
    start, before = time.perf_counter(), os.times()
    text = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label}: {time.perf_counter() - start:.0f} s, and {processor:.0f} s of CPU time", flush=True)
    return text


def main() -> None:
    timed("filling the kernel cache", DEMO)  # qemu-user does not follow into the compiler's processes
    if timed("native", DEMO) != timed("emulated", EMULATOR + DEMO):
        sys.exit("bench: the two runs wrote different text")


if __name__ == "__main__":
    main()
