"""Test sessions on the virtual card, with nothing but the installed plug-in."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

HANG_SECONDS = 900
PYTEST = [sys.executable, "-m", "pytest"]


def run(command, folder, **variables):
    variables = (
        os.environ | {"TTCPU_DEVICE": "virtual", "PYTEST_ADDOPTS": "-rA -pno:cacheprovider --noconftest"} | variables
    )
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=HANG_SECONDS)
    output = result.stdout + result.stderr
    return {name: outcome for outcome, name in re.findall(r"(?m)^([A-Z]{5,}) \S+::(.+?)(?: - .*)?$", output)}, output


def test_a_hang_and_a_fault_fail_their_own_tests_and_no_others(ttcpu, programs, tmp_path):
    report = tmp_path / "report.json"
    options = ["--card", "p150", "--check", "-n2", "--dist=loadfile", "session.py", "session_of_fixtures.py"]

    outcomes, output = run([*PYTEST, *options], programs, TTCPU_REPORT=str(report), TTCPU_THREADS="")

    assert outcomes == {
        "test_hang": "FAILED",
        "test_good_after_the_hang": "PASSED",
        "test_never_waits[bad one]": "FAILED",
        "test_never_waits[good one]": "PASSED",
        "test_good_on_the_device_that_faulted": "PASSED",
        "test_device[device_params0]": "PASSED",
        "test_mesh[mesh_device0]": "PASSED",
    }, output
    assert "2 failed, 5 passed, 2 skipped" in output
    assert "the test needs 2 chips, and the card has 1" in output
    assert re.search(r"error\[deadlock\]: chip 0 .*\n.*in kernel_main: .*cb_wait_front\(0, 1\);", output)
    assert "operation: ttnn.generic_op at custom.py:" in output
    assert not re.search("^went on after the hang", output, re.MULTILINE)
    blamed = {finding["test"].partition("::")[2] for finding in json.loads(report.read_text())["findings"]}
    assert blamed == {"test_hang", "test_never_waits[bad one]"}

    replay = shlex.split(re.findall(r"- replay -+\n(.*)", output)[1])
    assert replay[-3:-1] == ["--card=p150", "--check"]
    outcomes, output = run(replay, programs)
    assert outcomes == {"test_never_waits[bad one]": "FAILED"}, output
    assert "4bad0000" in output


@pytest.mark.sweep
def test_the_card_computes_as_before_after_each_sort_of_mistake(ttcpu, programs, each_chip):
    outcomes, output = run([*PYTEST, each_chip, "--check", "--card-timeout=3", "session_of_mistakes.py"], programs)

    assert "5 failed, 5 passed" in output, output
    assert {outcome for name, outcome in outcomes.items() if "[add" in name} == {"PASSED"}
    kinds = re.findall(r"(?m)^E +ttcpu.KernelError: tt-cpu: error\[(.*?)\]", output)
    assert kinds == ["runtime-arg", "timeout", "halted", "illegal-access", "illegal-instruction"], output


@pytest.mark.sweep
def test_a_session_that_has_to_end_shows_why_on_the_terminal(ttcpu, tmp_path):
    (tmp_path / "test_it.py").write_text("import time\ndef test_it(device): time.sleep(900)")

    _, output = run([*PYTEST, "test_it.py"], tmp_path, TTCPU_TIMEOUT="0.1")

    assert "tt-cpu: error[timeout]" in output
