"""Docker or Podman, and the image."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._install import host

ENGINES = ("docker", "podman")
PLATFORM = "--platform=linux/amd64"
DOCKERFILE = Path(__file__).with_name("Dockerfile")
ANSWER_SECONDS = 60
HOW_TO_START = {
    "docker": "start Docker Desktop, or the Docker service",
    "podman": "run `podman machine start` (after `podman machine init`, the first time)",
}


class Engine(NamedTuple):
    name: str
    path: str
    rootless: bool  # then the container's root is the host's user

    def has_image(self) -> bool:
        return subprocess.run([self.path, "image", "inspect", image()], capture_output=True).returncode == 0

    def ensure_image(self) -> None:
        if own_image() or self.has_image():
            return
        print(f"ttcpu: building the container image {image()}, once", file=sys.stderr, flush=True)
        command = [self.path, "build", PLATFORM, f"--tag={image()}", str(DOCKERFILE.parent)]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise TtcpuError(
                f"{self.name} could not build the image from {DOCKERFILE}; its own message is above. "
                "The build needs the network, and on Arm an engine that emulates x86-64."
            )


def own_image() -> str:
    return variables.IMAGE.text() or ""


def image() -> str:
    return own_image() or f"localhost/ttcpu:{hashlib.sha256(DOCKERFILE.read_text().encode()).hexdigest()[:12]}"


def find_engine() -> Engine:
    """The first that is installed and running."""
    chosen = variables.CONTAINER.text() or ""
    if chosen and chosen.lower() not in ENGINES:
        raise UsageError(f"TTCPU_CONTAINER must be 'docker' or 'podman', or left out, not {chosen!r}")
    installed = {name: path for name in ([chosen.lower()] if chosen else ENGINES) if (path := shutil.which(name))}
    if chosen and not installed:
        raise TtcpuError(f"TTCPU_CONTAINER asks for {chosen}, which is not installed, or not on PATH")
    if not installed:
        raise TtcpuError(
            f"ttnn exists only for Linux x86_64, so on {host.platform_name()} the program runs in a container, and no "
            "container engine is installed. Install Docker Desktop (https://docs.docker.com/desktop/) or Podman "
            "(https://podman.io/), start it, and run this again."
        )
    complaints = []
    for name, path in installed.items():
        try:
            return _ask(name, path)
        except TtcpuError as error:
            complaints.append(f"{name} is installed but does not answer: {HOW_TO_START[name]}. It said: {error}")
    raise TtcpuError("\n".join(complaints))


def _ask(name: str, path: str) -> Engine:
    command = [path, "info", "--format={{json .}}"]
    try:
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=ANSWER_SECONDS)
        facts = {} if answer.returncode else json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise TtcpuError(error) from error
    if not facts or facts.get("ServerErrors"):  # some Docker clients exit with 0 when there is no server
        raise TtcpuError(" ".join(facts.get("ServerErrors") or answer.stderr.decode(errors="replace").split()))
    if facts.get("OSType") == "windows":
        raise TtcpuError("it runs Windows containers; switch it to Linux containers")
    rootless_docker = "name=rootless" in (facts.get("SecurityOptions") or ())
    rootless_podman = facts.get("host", {}).get("security", {}).get("rootless", False)
    return Engine(name, path, rootless_docker or rootless_podman)
