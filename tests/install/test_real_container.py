"""A project made on a Mac, run by the engine that TTCPU_CONTAINER names. The host's side has no ttnn and no library."""

import os
import signal
import subprocess

import pytest

ENGINE = os.environ.get("TTCPU_CONTAINER")
pytestmark = [pytest.mark.install, pytest.mark.skipif(not ENGINE, reason="TTCPU_CONTAINER names no engine")]

TALK = """\
import ttcpu; ttcpu.use()
import six, sys, time
print(sys.argv[1:], sys.stdin.read(), flush=True)
while sys.argv[1] == "wait": time.sleep(0.1)
open(sys.argv[1], "w").close()
sys.exit(70 // int(sys.argv[2]))
"""


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    return {"TTCPU_CONTAINER": ENGINE, "TTCPU_CACHE": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture(scope="module")
def project(run, uv, on_a_mac, variables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    run(on_a_mac / "ttcpu", "init", ".", cwd=folder, **variables)
    run(uv, "add", "--no-sync", "six", cwd=folder)
    run(uv, "sync", "--python-platform=aarch64-apple-darwin", cwd=folder)
    (folder / "talk.py").write_text(TALK)
    return folder


@pytest.fixture
def there(run, project, variables):
    return lambda name, *rest, **options: run(project / ".venv/bin" / name, *rest, cwd=project, **options, **variables)


def test_the_project_runs(there):
    assert "y = [0. 0. 0. 0. 0. 2. 4. 6.]" in there("python", "main.py").stdout
    assert "3 passed" in there("pytest").stdout
    assert "the virtual card opens" in there("ttcpu", "doctor").stdout


def test_arguments_input_status_and_files(there, tmp_path):
    arguments = [str(tmp_path / "new file"), "10", "", "$HOME"]
    assert there("python", "talk.py", *arguments, input="hello", status=7).stdout == f"{arguments} hello\n"
    assert (tmp_path / "new file").stat().st_uid == os.getuid()


def test_a_traceback_shows_the_hosts_path(there, project):
    assert f'File "{project}/talk.py", line 6' in there("ttcpu", "run", "talk.py", "out", "0", status=1).stderr


def test_ctrl_c(project, variables):
    command = [project / ".venv/bin/python", "talk.py", "wait"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project, env=os.environ | variables, text=True, **streams) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal.SIGINT
