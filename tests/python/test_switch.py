"""Real or virtual. A folder with a file in it stands for the driver's devices."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ttcpu._base.plain_path import is_plain
from ttcpu._install import host, sfpi

PRELUDE = "import os, pathlib, sys, ttcpu, ttcpu._install.host as h; h.DRIVER_DEVICES = pathlib.Path('devices')\n"
COMMAND = "from ttcpu._cli.main import main; sys.exit(main(sys.argv[1:]))"
REPORT = "import os; print('virtual' if 'TT_METAL_SIMULATOR' in os.environ else 'real')"


@pytest.fixture
def python(cached_sfpi, tmp_path):
    def call(program, *arguments, **variables):
        command = [sys.executable, "-c", PRELUDE + program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    return call


@pytest.fixture
def real_card(tmp_path):
    (tmp_path / "devices").mkdir()
    (tmp_path / "devices" / "0").touch()


@pytest.mark.parametrize(
    ("options", "variables", "line"),
    [
        ([], {}, "real card (devices/0)"),
        (["--slow-dispatch"], {"TTCPU_DEVICE": " Real "}, "real card (devices/0)"),
        ([], {"TTCPU_CARD": "n150"}, "real card (devices/0)"),
        (["--card=n150"], {}, "virtual card (n150), not the real one, because of --card"),
        (["--harvest=none"], {}, "virtual card (p150), not the real one, because of --harvest"),
        ([], {"TTCPU_DEVICE": "VIRTUAL"}, "virtual card (p150), not the real one, because of TTCPU_DEVICE=virtual"),
    ],
)
def test_run_beside_a_real_card(python, real_card, options, variables, line):
    result = python(COMMAND, "run", *options, sys.executable, "-c", REPORT, **variables)
    assert (result.stdout, result.stderr) == (f"{line.split()[0]}\n", f"ttcpu: {line}\n")


@pytest.mark.parametrize(("device", "used"), [("", "real"), ("real", "real"), ("virtual", "virtual")])
def test_arguments_of_use_only_describe_the_stand_in(python, real_card, device, used):
    result = python(f"ttcpu.use(card='n150'); ttcpu.use(card='n150'); {REPORT}", TTCPU_DEVICE=device)
    assert result.stdout == f"{used}\n"
    assert [line.split()[1] for line in result.stderr.splitlines()] == [used]


def test_use_keeps_the_choice_of_run_and_does_not_repeat_it(python, real_card):
    result = python(COMMAND, "run", "--card=p100", sys.executable, "-c", f"{PRELUDE}ttcpu.use(); {REPORT}")
    assert (result.stdout, result.stderr.count("ttcpu:")) == ("virtual\n", 1)


@pytest.mark.parametrize(
    ("arguments", "device", "status", "message"),
    [
        (["run", "true"], "real", 1, "TTCPU_DEVICE=real, but there is no card in devices"),
        (["run", "--threads=1", "true"], "real", 2, "forbids the virtual card, which --threads needs"),
        (["env"], "real", 2, "forbids the virtual card"),
        (["run", "true"], "fake", 2, "TTCPU_DEVICE must be 'real' or 'virtual', or left out, not 'fake'"),
    ],
)
def test_a_forced_choice_fails_rather_than_give_way(python, arguments, device, status, message):
    result = python(COMMAND, *arguments, TTCPU_DEVICE=device)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_use_fails_without_the_real_card_that_is_asked_for(python):
    assert "there is no card" in python("ttcpu.use()", TTCPU_DEVICE="real").stderr


def test_a_real_card_gets_the_compiler_only_if_its_machine_has_none(python, real_card, cached_sfpi, make_sfpi):
    program = (
        f"import ttcpu._install.sfpi; ttcpu._install.sfpi.SYSTEM_FOLDER = pathlib.Path({str(sfpi.SYSTEM_FOLDER)!r})\n"
        "ttcpu.use(); print(os.environ.get('TT_METAL_RUNTIME_ROOT'))"
    )
    assert cached_sfpi.samefile(python(program).stdout.strip() + "/runtime/sfpi")
    make_sfpi(sfpi.SYSTEM_FOLDER, "7.89.0")
    root = python(program).stdout.strip()
    if is_plain(host.find_ttnn()):
        assert root == "None"
    else:  # TT-Metal cannot compile in a path with a space, so it gets another name for the wheel
        assert sfpi.SYSTEM_FOLDER.samefile(f"{root}/runtime/sfpi") and is_plain(Path(root))


def test_capture_needs_a_real_card(python, tmp_path):
    result = python(COMMAND, "cards", "--capture", "card.yaml")
    assert result.returncode == 1 and "there is no real card here" in result.stderr
    assert not (tmp_path / "card.yaml").exists()


def test_capture_overwrites_only_a_captured_card(python, real_card, tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    result = python(COMMAND, "cards", "--capture", "~/mine.yaml", HOME=str(tmp_path))
    assert result.returncode == 2 and "will not overwrite" in result.stderr
    assert (tmp_path / "mine.yaml").read_text() == "mine"
