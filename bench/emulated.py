"""Time `ttcpu demo` natively and under qemu-x86_64, as a bound for a container that is emulated.

An emulated token takes minutes, and each takes the same work, so the demo is ended after its second.
"""

import os
import subprocess
import sys
from pathlib import Path

from ttcpu._zoo.writing import NEW_TOKENS

DEMO = [sys.executable, "-m", "ttcpu", "demo"]
EMULATOR = ["qemu-x86_64", "-cpu", "max"]


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def two_tokens(label: str, command: list[str]) -> bytes:
    text = b""
    times: list[float] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as demo:
        while len(times) < 2 and demo.stdout and (token := os.read(demo.stdout.fileno(), 4096)):
            text += token
            times.append(cpu_seconds(demo.pid))
        demo.kill()
    if len(times) < 2:
        sys.exit(f"bench: the demo ended early ({label})")
    first, later = times[0], times[1] - times[0]
    whole = first + (NEW_TOKENS - 1) * later
    print(f"{label}: CPU time {first:.1f} s to the first token, {later:.1f} s a token, so {whole:.0f} s", flush=True)
    return text


def main() -> None:
    two_tokens("filling the kernel cache", DEMO)  # qemu-user does not follow into the compiler's processes
    if two_tokens("native", DEMO) != two_tokens("emulated", EMULATOR + DEMO):
        sys.exit("bench: the two runs wrote different text")


if __name__ == "__main__":
    main()
