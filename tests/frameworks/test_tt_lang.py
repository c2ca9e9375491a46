"""The fused TT-Lang kernel, in an environment of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from ttcpu._install.host import find_library

pytestmark = pytest.mark.frameworks


def test_the_fused_kernel_matches_torch(on_p150, examples):
    root, example, uv = examples.parent, examples / "tt_lang", os.environ.get("UV") or shutil.which("uv")
    assert uv, "this needs uv: run `make test-frameworks`"
    environment = root / "build/tt-lang"  # kept, with its kernels
    python = environment / "bin/python"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, environment], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", python, "--python-platform", "x86_64-manylinux_2_38"]
    packages = ["--overrides", example / "overrides.txt", "--requirements", root / "pyproject.toml", "tt-lang==1.1.6"]
    subprocess.run([*install, *packages], check=True)
    subprocess.run([python, example / "older_glibc.py"], check=True)

    # ttcpu comes from this tree, so that its library is not built again.
    variables = {
        "PYTHONPATH": root / "python",
        "TTCPU_LIBRARY": find_library(),
        "TT_METAL_CACHE": environment / "kernels",
    }
    assert "matches torch" in on_p150("run", example / "fused.py", python=python, **variables).stdout
