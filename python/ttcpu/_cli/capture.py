"""`ttcpu cards --capture`: the machine's chips, harvesting and links, as TT-Metal's own cluster descriptor."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.version import __version__
from ttcpu._base.whole_file import write_whole
from ttcpu._config.settings import Settings
from ttcpu._launch import switch

HEADING = "# A UMD cluster descriptor, saved by `ttcpu cards --capture`"
SECONDS = 300
# In a process of its own, as TT-Metal prints on standard output and keeps the cards until the process ends.
DESCRIBE = "import shutil, sys, ttnn; shutil.copyfile(ttnn.cluster.serialize_cluster_descriptor(), sys.argv[1])"


def capture(settings: Settings, file: Path | None) -> None:
    """To standard output if there is no file."""
    if not switch.is_real(settings) and not settings.device:
        raise TtcpuError(
            "there is no real card here to capture. Run this on the card's machine; "
            "with TTCPU_DEVICE=virtual it captures the virtual card."
        )
    try:
        if file and file.exists() and file.stat().st_size and not file.read_bytes().startswith(HEADING.encode()):
            raise UsageError(f"--capture will not overwrite {file}, which is not a captured card")
        switch.enter(settings)
        text = f"{HEADING} (ttcpu {__version__}), for `--card FILE`.\n{_describe().strip()}\n"
        if file:
            write_whole(file, text.encode())
            print(f"saved {file}; `ttcpu run --card {shlex.quote(str(file))}` gives a virtual card like it")
        else:
            print(text, end="")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error


def _describe() -> str:
    with tempfile.TemporaryDirectory() as folder:
        descriptor = Path(folder, "cluster.yaml")
        command = [sys.executable, "-c", DESCRIBE, str(descriptor)]
        try:
            ttnn = subprocess.run(
                command,
                env={"TT_METAL_LOGS_PATH": folder} | variables.environment(),
                capture_output=True,
                text=True,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise TtcpuError(
                f"ttnn did not describe the cards in {SECONDS} s; is another program using them?"
            ) from None
        if not descriptor.exists():
            raise TtcpuError(f"ttnn could not describe the cards:\n{ttnn.stdout}{ttnn.stderr}")
        return descriptor.read_text()
