"""The project that `ttcpu init` writes, under the tests' own Python. tests/install runs it under uv."""

import os
import subprocess
import sys

HANG_SECONDS = 900


def test_it_runs_and_follows_each_edit(ttcpu, tmp_path):
    project = tmp_path / "my demo"
    assert ttcpu("init", project).returncode == 0

    def python(*arguments):
        variables = os.environ | {"TTCPU_DEVICE": "virtual"}
        command = [sys.executable, *arguments]
        result = subprocess.run(
            command, cwd=project, env=variables, capture_output=True, text=True, timeout=HANG_SECONDS
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def edit(name, old, new):
        (project / "kernels" / name).write_text((project / "kernels" / name).read_text().replace(old, new))

    assert "3 passed" in python("-m", "pytest", "-q")
    edit("constants.h", "2.0f", "3.0f")
    assert "y = [0. 0. 0. 0. 0. 3. 6. 9.]" in python("main.py")
    edit("compute.cpp", "relu_tile(kRegister);", "")
    assert "y = [-12.  -9.  -6.  -3.   0.   3.   6.   9.]" in python("main.py")
