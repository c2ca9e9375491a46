"""A faulty kernel is reported, and ends the process."""

import re

import pytest

FAULT_STATUS = 70
WILD_ADDRESS = "4bad0000"  # as in the kernels


@pytest.mark.parametrize(
    ("kernel", "runs_on", "kind", "blamed", "options"),
    [
        ("illegal_instruction", "BRISC", "illegal-instruction", "BRISC", []),
        ("illegal_instruction_in_math", "TRISC", "illegal-instruction", "TRISC1", []),
        ("breakpoint", "BRISC", "halted", "BRISC", []),
        ("wild_load", "NCRISC", "illegal-access", "NCRISC", []),
        ("wild_store", "BRISC", "illegal-access", "BRISC", []),
        ("wild_store", "BRISC", "illegal-access", "BRISC", ["--slow-dispatch", "--threads=5"]),
    ],
)
def test_fault_names_chip_core_processor_and_address(ttcpu, programs, kernel, runs_on, kind, blamed, options):
    result = ttcpu("run", *options, programs / "one_kernel.py", kernel, runs_on, timeout=300)

    assert result.returncode == FAULT_STATUS, result.stdout + result.stderr
    heading = rf"^tt-cpu: error\[{kind}\]: chip 0 \(Blackhole\), core \(\d+,\d+\), {blamed}$"
    assert re.search(heading, result.stderr, re.MULTILINE), result.stderr
    assert re.search(r"\bpc\b.*0x[0-9a-f]+", result.stderr, re.IGNORECASE), result.stderr
    if kind == "illegal-access":
        assert WILD_ADDRESS in result.stderr.lower()
    assert "finished" not in result.stdout
