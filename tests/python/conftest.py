"""Unit tests need no card, no compiler and no network: each gets its own cache, and stand-ins for the rest."""

import contextlib
import os
import resource
import subprocess
import sys

import pytest

from ttcpu._base import cache
from ttcpu._install import sfpi
from ttcpu._install.toolchains import NEWEST_TTNN, TOOLCHAINS

HANG_SECONDS = 60


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    saved = dict(os.environ)
    for name in saved:
        if name.startswith(("TTCPU_", "TT_", "PIP_", "LOGURU_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    library = tmp_path / "stand in.so"
    library.touch()
    os.environ.update(TTCPU_CACHE=str(tmp_path / "cache"), TTCPU_LIBRARY=str(library))
    os.environ.update(PIP_CONFIG_FILE=os.devnull, PIP_NO_INDEX="1")
    monkeypatch.setattr(sfpi, "SYSTEM_FOLDER", tmp_path / "system sfpi")
    yield
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture
def make_sfpi():
    """Makes a folder with a compiler that can only tell its version."""

    def make(folder, version):
        compiler = folder / "compiler" / "bin" / "riscv-tt-elf-g++"
        compiler.parent.mkdir(parents=True)
        compiler.write_text(f"#!/bin/sh\necho 'riscv-tt-elf-g++ (tenstorrent/sfpi:{version}[1]) 15.1.0'\n")
        compiler.chmod(0o755)
        return folder

    return make


@pytest.fixture
def cached_sfpi(make_sfpi):
    return make_sfpi(cache.cache_folder() / TOOLCHAINS[NEWEST_TTNN].release.entry, "7.89.0")


@pytest.fixture
def ttcpu(cached_sfpi, tmp_path):
    """Runs the command in the test's folder, with set-up already done."""

    def call(*arguments):
        command = [sys.executable, "-m", "ttcpu", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=HANG_SECONDS)

    return call


@pytest.fixture
def full_disk():
    """Within its block, no file can grow past this many bytes."""

    @contextlib.contextmanager
    def limit(room):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limit
