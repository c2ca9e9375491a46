"""The suite's Python environment and a copy of its tree that it may write to."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ttcpu._base.errors import TtcpuError

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def suite_python(folder: Path, uv: str) -> Path:
    """The suite needs numpy 2 and ttnn needs numpy 1, so it has packages of its own in front of this Python's."""
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    wanted = f"{sys.prefix}\n{REQUIREMENTS.read_text()}"
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return python
    print("Installing the suite's packages", flush=True)
    _run(uv, "venv", "--quiet", "--no-project", "--allow-existing", "--python", sys.executable, folder)
    _run(uv, "pip", "install", "--quiet", "--python", python, "--requirements", REQUIREMENTS)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "shared_torch.pth").write_text(sysconfig.get_path("purelib") + "\n")
    stamp.write_text(wanted)
    return python


def suite_tree(folder: Path, runtime_root: Path) -> Path:
    """The folder of test files, with the compiler and TT-Metal's headers where the suite looks for them.

    A new ttnn or compiler empties `folder`, and with it the kernels that were compiled from the old ones.
    """
    metal, sfpi = (runtime_root / "tt_metal").resolve(), (runtime_root / "runtime" / "sfpi").resolve()
    tests, stamp = folder / "tt_metal" / "tt-llk" / "tests", folder / "copied.txt"
    wanted = f"{metal} {(metal / 'tt-llk').stat().st_mtime_ns}\n{sfpi}\n"
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(metal / "tt-llk", tests.parent, ignore=shutil.ignore_patterns("__pycache__"))
        for entry in metal.iterdir():
            if entry.name != "tt-llk":
                (folder / "tt_metal" / entry.name).symlink_to(entry)
        (folder / "ttnn").symlink_to(metal.parent / "ttnn")
        (tests / "sfpi").symlink_to(sfpi)
        stamp.write_text(wanted)
    _restore_ttsim_cases(tests / "python_tests" / "test_unpack_A_sdpa.py")
    return tests / "python_tests"


def _restore_ttsim_cases(file: Path) -> None:
    """This file drops some conversions to Float16 for ttsim's sake, on cards too."""
    dropping = "if formats.output_format == DataFormat.Float16 and formats.input_format in ("
    keeping = "if False and formats.input_format in ("
    text = file.read_text()
    if keeping in text:
        return
    if text.count(dropping) != 1:
        raise TtcpuError(f"{file.name} has changed in this ttnn, so tests/conformance/workspace.py must follow")
    file.write_text(text.replace(dropping, keeping))


def _run(*command: str | Path) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise TtcpuError(f"cannot set up the suite's environment: {error}") from error
