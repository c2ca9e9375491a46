import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ttcpu import __version__

PRINT_ENVIRONMENT = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")


def test_script_gets_its_arguments_untouched_and_gives_its_status(ttcpu, tmp_path):
    (tmp_path / "my script.py").write_text("import sys; print(sys.argv[1:]); sys.exit(7)")
    arguments = ["--threads", "x", "two words", "--", "-h", ""]
    result = ttcpu("run", "--threads", "2", "my script.py", *arguments)
    assert (result.returncode, result.stdout, result.stderr) == (7, f"{arguments}\n", "ttcpu: virtual card (p150)\n")


def test_command_may_follow_two_dashes(ttcpu):
    assert ttcpu("run", "--", "echo", "-n", "hello").stdout == "hello"


@pytest.mark.parametrize("name", ["TERM", "PIPE"])
def test_death_by_signal_passes(ttcpu, name):
    assert ttcpu("run", "sh", "-c", f"kill -{name} $$").returncode == -signal.Signals[f"SIG{name}"]


def test_python_is_the_one_that_has_ttcpu(ttcpu):
    assert ttcpu("run", "python", "-c", "import sys; print(sys.prefix)").stdout.strip() == sys.prefix


def test_options_reach_the_library_and_win_over_variables(ttcpu):
    os.environ.update(TTCPU_THREADS="9", TTCPU_SIMD="SSE")
    options = ["--card", "P150", "--harvest", "None", "--threads", "3", "--slow-dispatch"]
    seen = json.loads(ttcpu("run", *options, *PRINT_ENVIRONMENT).stdout)
    wanted = {"TTCPU_CARD": "p150", "TTCPU_HARVEST": "none", "TTCPU_THREADS": "3", "TTCPU_SIMD": "sse"}
    assert {name: seen[name] for name in wanted} == wanted
    assert seen["TT_METAL_SLOW_DISPATCH_MODE"] == "1"


@pytest.mark.parametrize(
    ("card", "harvest", "clean", "chip"),
    [
        (" P100 ", "12, 3", ("p100", "3,12"), "BLACKHOLE"),
        ("p150", " 16 1", ("p150", "1,16"), "BLACKHOLE"),
        ("N150", "08", ("n150", "8"), "WORMHOLE"),
        ("n150", " NONE ", ("n150", "none"), "WORMHOLE"),
    ],
)
def test_card_and_harvest_reach_the_library_in_clean_form(ttcpu, card, harvest, clean, chip):
    seen = json.loads(ttcpu("run", "--card", card, "--harvest", harvest, *PRINT_ENVIRONMENT).stdout)
    assert (seen["TTCPU_CARD"], seen["TTCPU_HARVEST"]) == clean
    assert chip in Path(seen["TT_METAL_SIMULATOR"]).with_name("soc_descriptor.yaml").read_text()


def test_load_macro_stays_on_unless_the_user_turns_it_off(ttcpu):
    assert "TT_METAL_DISABLE_SFPLOADMACRO" not in json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)
    os.environ["TT_METAL_DISABLE_SFPLOADMACRO"] = "1"
    assert json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)["TT_METAL_DISABLE_SFPLOADMACRO"] == "1"


def test_the_watchers_warnings_are_not_hidden(ttcpu):
    assert json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)["TT_LOGGER_LEVEL"] == "error"
    os.environ["TT_METAL_WATCHER"] = "1"
    assert json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)["TT_LOGGER_LEVEL"] == "warn"


def test_defaults_leave_choices_to_the_library_and_the_user(ttcpu):
    os.environ["TT_LOGGER_LEVEL"] = "debug"
    seen = json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)
    assert not {"TTCPU_HARVEST", "TTCPU_THREADS", "TTCPU_SIMD", "TT_METAL_SLOW_DISPATCH_MODE"} & seen.keys()
    assert (seen["TT_LOGGER_LEVEL"], seen["TT_METAL_INSPECTOR_RPC"]) == ("debug", "0")


def test_folders_of_links_hold_what_tt_metal_looks_for(ttcpu):
    seen = json.loads(ttcpu("run", *PRINT_ENVIRONMENT).stdout)
    simulator, root = Path(seen["TT_METAL_SIMULATOR"]), Path(seen["TT_METAL_RUNTIME_ROOT"])
    assert simulator.samefile(os.environ["TTCPU_LIBRARY"])
    assert "BLACKHOLE" in simulator.with_name("soc_descriptor.yaml").read_text()
    for name in ("tt_metal/hw", "ttnn", "runtime/hw", "runtime/sfpi/compiler"):
        assert (root / name).is_dir()


def test_another_sitecustomize_still_runs(ttcpu, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("WHOSE = 'the user'")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    assert ttcpu("run", sys.executable, "-c", "import sitecustomize as s; print(s.WHOSE)").stdout == "the user\n"


def test_env_gives_a_shell_what_run_gives_a_program(ttcpu):
    os.environ["TT_METAL_LOGS_PATH"] = "it's a $folder"
    script = ttcpu("env", "--threads=4").stdout + 'exec "$@"'
    in_shell = json.loads(subprocess.check_output(["sh", "-c", script, "sh", *PRINT_ENVIRONMENT]))
    in_run = json.loads(ttcpu("run", "--threads=4", *PRINT_ENVIRONMENT).stdout)
    names = [name for name in in_run if name.startswith("TT") and name not in ("TTCPU_ANNOUNCED", "TTCPU_LEDGER")]
    assert [in_shell[name] for name in names] == [in_run[name] for name in names]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--card", "p151", "true"], "unknown card 'p151'; the cards are: p150, p100, n150"),
        (["run", "--card", "", "true"], "unknown card ''"),
        (["run", "--harvest", "some", "true"], "'some' is not a Tensix column of Blackhole. For p150, give 'none'"),
        (["run", "--harvest", "3,8", "true"], "'8' is not a Tensix column of Blackhole"),
        (["run", "--harvest", "3,", "true"], "'' is not a Tensix column"),
        (["run", "--harvest", "", "true"], "'' is not a Tensix column"),
        (["run", "--harvest=-3", "true"], "'-3' is not a Tensix column"),
        (["run", "--harvest", "3,3", "true"], "column 3 is named twice"),
        (["run", "--harvest", "1,2,3", "true"], "3 columns are too many"),
        (["run", "--card", "n150", "--harvest", "6", "true"], "'6' is not a Tensix row of Wormhole"),
        (["run", "--card", "n150", "--harvest", "12", "true"], "up to 2 of the rows 1-5 and 7-11"),
        (["run", "--threads", "0", "true"], "from 1 to 256, not '0'"),
        (["run", "--threads", "257", "true"], "from 1 to 256, not '257'"),
        (["env", "--threads", "many"], "from 1 to 256, not 'many'"),
        (["run"], "nothing to run"),
        (["run", "absent.py"], "no such script: absent.py"),
        (["run", "absent-command"], "no such command: absent-command"),
        (["run", "./stand in.so"], "neither a .py script nor a command"),
        (["demo", ""], "the prompt is empty"),
        (["demo", b"\xff"], "not valid UTF-8"),
        (["fly"], "invalid choice: 'fly'"),
    ],
)
def test_bad_input_names_its_cause(ttcpu, arguments, message):
    result = ttcpu(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_missing_library_is_named(ttcpu):
    os.environ["TTCPU_LIBRARY"] = "absent.so"
    result = ttcpu("run", "true")
    assert (result.returncode, result.stderr) == (
        1,
        "ttcpu: error: TTCPU_LIBRARY names absent.so, which is not a file\n",
    )


def test_doctor_reports_every_failure(ttcpu):
    os.environ["TTCPU_SIMD"] = "mmx"  # and the stand-in library is an empty file
    result = ttcpu("doctor")
    failed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert (result.returncode, failed) == (1, ["settings", "library"])


def test_cards_and_version(ttcpu):
    listed = [" ".join(line.split()[:3]) for line in ttcpu("cards").stdout.splitlines()]
    assert listed[:3] == ["p150 Blackhole 12x10", "p100 Blackhole 12x10", "n150 Wormhole 8x9"]
    assert ttcpu("--version").stdout == f"ttcpu {__version__}\n"


def test_run_imports_nothing_heavy(ttcpu):
    os.environ["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.rpartition("|")[2].strip() for line in ttcpu("run", "true").stderr.splitlines()}
    assert "ttcpu._launch.run" in imported
    assert not imported & {"ttnn", "numpy", "rich", "zstandard", "urllib.request"}
