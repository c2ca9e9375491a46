"""Installs as a user makes them: into fresh environments outside the checkout. `make test-install` runs these."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
HANG_SECONDS = 3600
AUTHOR = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    kernels = tmp_path_factory.mktemp("kernels")  # each environment would replace the developer's compiled kernels

    def call(*command, cwd, status=0, input="", **variables):
        ours = ("TTCPU_", "TT_METAL_", "VIRTUAL_ENV", "PYTHONPATH", "PYTEST_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        environment |= {"TTCPU_DEVICE": "virtual", "TT_METAL_CACHE": str(kernels)}
        environment |= {name: str(value) for name, value in variables.items()}
        result = subprocess.run(
            command, cwd=cwd, env=environment, input=input, capture_output=True, text=True, timeout=HANG_SECONDS
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return call


@pytest.fixture(scope="session")
def uv():
    return os.environ.get("UV", "uv")


@pytest.fixture(scope="session")
def commit(run):
    def call(folder):
        for arguments in (["init"], ["add", "--all"], [*AUTHOR, "commit", "--message=All"]):
            run("git", *arguments, cwd=folder)

    return call


@pytest.fixture(scope="session")
def wheel():
    (built,) = CHECKOUT.glob("dist/ttcpu-*.whl")
    return built


@pytest.fixture(scope="session")
def repository(run, commit, tmp_path_factory):
    """The checkout as it stands, with what is not yet committed."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT).stdout.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    commit(copy)
    return copy


@pytest.fixture(scope="session")
def install(run, uv, tmp_path_factory):
    """Gives the `bin` folder of a new environment."""

    def call(*arguments):
        folder = tmp_path_factory.mktemp("environment")
        run(uv, "venv", "--python", sys.executable, cwd=folder)
        run(uv, "pip", "install", *arguments, cwd=folder)
        return folder / ".venv" / "bin"

    return call


@pytest.fixture(scope="session")
def from_wheel(install, wheel):
    return install(wheel)


@pytest.fixture(scope="session")
def on_a_mac(run, uv, install, repository, tmp_path_factory):
    """ttcpu as a Mac gets it from source. The build sees another processor, and has no C++ compiler."""
    folder = tmp_path_factory.mktemp("source wheel")
    build = (uv, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, repository)
    run("setarch", "i686", *build, cwd=folder, CXX="false")
    return install("--python-platform=aarch64-apple-darwin", *folder.glob("*.whl"))
