"""`ttcpu linux -- COMMAND`, Linux from Python, and the example."""

import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from ttcpu.resident import compile_program

pytestmark = pytest.mark.linux

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLE = Path(__file__).parents[2] / "examples" / "linux" / "main.py"


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def test_four_harts_are_online_at_tenstorrents_addresses(ttcpu):
    result = ttcpu("linux", "--", "cat", "/sys/devices/system/cpu/online", "/proc/cpuinfo", "/proc/iomem")
    text = result.stdout.decode()
    assert (result.returncode, result.stderr) == (0, b"")
    assert text.startswith("0-3\n")
    assert (text.count(": sv57\n"), text.count("\nisa\t\t: rv64imafdcv_")) == (4, 4)
    assert "400030000000-" in text and "400030200000-" in text


def test_a_program_with_threads_fork_mmap_and_vectors(ttcpu):
    program = compile_program(PROGRAMS / "everything.c", flags=["-lm"])
    result = ttcpu("linux", "--copy", program, "--", "./everything")
    assert result.stdout.decode().splitlines() == [
        "threads 16000 on 0xf, 8 kept their vectors",
        "fork faulted, own page 1",
        f"vectors {sum(n * n for n in range(1000))} of 512 bits",
        f"misaligned 0x3000000020000, floats {math.e:.6f}",
    ], result.stderr
    assert result.returncode == 0


def test_output_input_and_status_are_exactly_the_commands(ttcpu):
    data = random.Random(0).randbytes(1_200_003)
    result = ttcpu("linux", "--", "sh", "-c", r"cat; printf 'a\r\n\0\377' >&2; exit 42", input=data)
    assert outcome(result) == (42, data, b"a\r\n\0\xff")


def test_arguments_stay_text(ttcpu):
    words = [b"", b"a b", b"$(id); `id` *", b"'\"\\", b"two\nlines", b"--", b"--copy", b"\xff\xfe", "é".encode()]
    result = ttcpu("linux", "--", "printf", r"%s\0", *words)
    assert outcome(result) == (0, b"".join(word + b"\0" for word in words), b"")


def test_piped_input_without_a_command_is_a_script(ttcpu):
    assert outcome(ttcpu("linux", input=b"echo $((6 * 7))\nkill -9 $$\n")) == (137, b"42\n", b"")


def test_a_reader_that_has_had_enough_ends_it(ttcpu):
    line = '"$0" -m ttcpu linux -- yes < /dev/null | head -n 2'
    result = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, timeout=300)
    assert outcome(result) == (0, b"y\ny\n", b"")


def test_copies_keep_their_modes_links_and_libraries(ttcpu, tmp_path):
    folder = tmp_path / "my files"
    (folder / "empty").mkdir(parents=True)
    (folder / "run it").write_text('#!/bin/sh\ncd "my files"; cat link; readlink link; ls -d empty; ../sum\n')
    (folder / "run it").chmod(0o755)
    (folder / "é.txt").write_text("text\n")
    (folder / "link").symlink_to("é.txt")
    source = tmp_path / "sum.c"
    source.write_text("#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n")
    program = compile_program(source, flags=["-fopenmp"])
    result = ttcpu("linux", "--copy", "my files/", "--copy", program, "--", "my files/run it", cwd=tmp_path)
    assert outcome(result) == (4, "text\né.txt\nempty\n".encode(), b"")


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [("nothing", 127, "No such file"), ("./true", 126, "neither a program for 64-bit RISC-V"), ("./dos", 127, "CR LF")],
)
def test_a_command_that_cannot_run_is_told_why(ttcpu, tmp_path, command, status, cause):
    (tmp_path / "dos").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (tmp_path / "dos").chmod(0o755)
    result = ttcpu("linux", "--copy", "/bin/true", "--copy", tmp_path / "dos", "--", command)
    assert (result.returncode, result.stdout) == (status, b"")
    assert f"cannot run {command}: " in result.stderr.decode() and cause in result.stderr.decode()


@pytest.mark.parametrize("options", [["--card=p100"], ["--card=p300", "--chip=1", "--cluster=3", "--memory=32M"]])
def test_other_cards_chips_and_clusters(ttcpu, options):
    assert outcome(ttcpu("linux", *options, "--", "nproc")) == (0, b"4\n", b"")


@pytest.fixture(scope="module")
def seen(ttcpu):
    result = ttcpu("run", PROGRAMS / "beside_a_device.py", timeout=900)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


def test_one_boot_runs_many_commands_and_several_at_once(seen):
    assert (seen["state lasts"], seen["variables"]) == ("kept\n", "b c\n")
    assert seen["clock"] < 3600
    assert seen["at once"] == [True, True, None]
    assert seen["many"] == list(range(70))
    assert seen["another cluster"] == [1, 0]


def test_commands_can_be_killed_and_timed_out(seen):
    assert (seen["killed"], seen["left"]) == (-15, "")
    assert "is not done after 0.2 s" in seen["late"]


def test_misuse_is_told(seen):
    causes = ["at least one word", "NUL", "256 KiB", "open already", "open already", "is closed"]
    for cause, error in zip(causes, [*seen["bad commands"], *seen["twice"], seen["closed"]], strict=True):
        assert cause in error


def test_tensors_are_safe_and_the_cluster_is_free_afterwards(seen):
    assert seen["tensors"] == [True, True, True]
    assert seen["then C"] == [0, 1, 2, 3]
    assert seen["panic"].startswith("Linux has panicked") and seen["after the panic"] == seen["panic"]
    assert seen["again"] == "4\n"


@pytest.mark.parametrize("options", [["--check"], ["--slow-dispatch"]])
def test_the_example(ttcpu, options):
    result = ttcpu("run", *options, EXAMPLE, timeout=900)
    assert result.returncode == 0, result.stderr.decode()
    assert b"tiles of 8 JPEG files are right" in result.stdout
    assert b"warning[" not in result.stderr


def test_the_example_names_a_damaged_file(ttcpu, tmp_path):
    Image.frombytes("L", (40, 40), random.Random(0).randbytes(1600)).save(file := tmp_path / "cut short.jpg")
    os.truncate(file, 120)
    result = ttcpu("run", EXAMPLE, file, timeout=900)
    assert result.returncode == 1
    assert b"cannot decode cut short.jpg" in result.stderr
