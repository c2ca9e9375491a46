"""The way into a container, from a pretended Mac, with a mock engine and a mock uv. tests/install uses real ones."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from ttcpu._base.errors import UsageError
from ttcpu._container.mounts import inside, with_host_paths

MOCK_ENGINE = Path(__file__).with_name("programs") / "mock_engine.py"
HANG_SECONDS = 60

# Only the host's Python has this, as the container does not get _PRETEND_MAC.
PRETEND = """
import os, platform
if "_PRETEND_MAC" in os.environ:
    platform.system, platform.machine = lambda: "Darwin", lambda: "arm64"
"""
MOCK_UV = """#!/bin/sh
echo "$*" >> "$MOCK_ENGINE/uv"
[ -z "$MOCK_UV_FAILS" ] || { echo "no solution" >&2; exit 1; }
mkdir -p "$UV_PROJECT_ENVIRONMENT/bin"
for name in python pytest; do
    printf '#!/bin/sh\\nexport TTCPU_CACHE="$MOCK_CACHE"\\nexec "%s/%s" "$@"\\n' "$MOCK_BIN" $name \\
        > "$UV_PROJECT_ENVIRONMENT/bin/$name"
    chmod +x "$UV_PROJECT_ENVIRONMENT/bin/$name"
done
"""
PROGRAM = """
import ttcpu
ttcpu.use()
import json, os, sys, time
try:
    print(json.dumps({"arguments": sys.argv[1:], "folder": os.getcwd(), "variables": dict(os.environ)}), flush=True)
    while sys.argv[1:] == ["wait"]:
        time.sleep(0.1)
except KeyboardInterrupt:
    sys.exit("interrupted")
print(sys.stdin.read().upper())
sys.exit(7)
"""


class Mac:
    def __init__(self, folder):
        self.state, self.tools, self.project = folder / "state", folder / "tools", folder / "my project, v2"
        image = folder / "image"
        for each in (self.state, self.tools, self.project, image):
            each.mkdir()
        (self.tools / "sitecustomize.py").write_text(PRETEND)
        (self.project / "pyproject.toml").write_text("[project]\nname = 'mine'\n")
        (self.project / "main.py").write_text(PROGRAM)
        executable(image / "uv", MOCK_UV)
        (image / "python3").symlink_to(sys.executable)
        os.environ.update(_PRETEND_MAC="1", PYTHONPATH=str(self.tools), PATH=str(self.tools))  # no real engine
        os.environ.update(MOCK_ENGINE=str(self.state), MOCK_INFO='{"OSType": "linux"}')
        os.environ.update(MOCK_IMAGE_PATH=f"{image}:/usr/bin:/bin", MOCK_BIN=str(Path(sys.executable).parent))
        os.environ.update(MOCK_CACHE=os.environ["TTCPU_CACHE"])

    def install(self, engine):
        (self.tools / "mock").mkdir(exist_ok=True)
        (self.tools / "mock" / engine).symlink_to(MOCK_ENGINE)
        command = shlex.join([sys.executable, "-IS", str(self.tools / "mock" / engine)])
        executable(self.tools / engine, f'#!/bin/sh\nexec {command} "$@"\n')

    def python(self, *arguments, cwd=None, **options):
        options = options or {"input": ""}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=cwd or self.project, capture_output=True, text=True, timeout=HANG_SECONDS, **options
        )

    def last_run(self):
        return json.loads((self.state / "run.json").read_text())


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def bare_mac(cached_sfpi, tmp_path):
    stand_in = tmp_path / "library" / "stand in.so"  # so that naming it does not mount the whole test's folder
    stand_in.parent.mkdir()
    os.environ["TTCPU_LIBRARY"] = str(Path(os.environ["TTCPU_LIBRARY"]).rename(stand_in))
    return Mac(tmp_path)


@pytest.fixture
def mac(bare_mac):
    bare_mac.install("docker")
    return bare_mac


@pytest.fixture(params=[("main.py",), ("-m", "ttcpu", "run", "main.py")], ids=["use", "run"])
def start(request):
    return request.param


def test_arguments_input_variables_and_status_pass(mac, start):
    os.environ.update(BATCH="4 a", TMPDIR="/var/folders/host's", TT_LOGGER_LEVEL="info")
    arguments = ["two words", "", "$HOME", "--flag=*", "/", "/usr/bin", "-h"]
    result = mac.python(*start, *arguments, input="hello")
    report, echoed = result.stdout.splitlines()
    seen = json.loads(report)
    assert (result.returncode, echoed) == (7, "HELLO"), result.stderr
    assert (seen["arguments"], seen["folder"]) == (arguments, str(mac.project))
    assert (seen["variables"]["BATCH"], seen["variables"]["TT_LOGGER_LEVEL"]) == ("4 a", "info")
    assert "TMPDIR" not in seen["variables"] and "TT_METAL_SIMULATOR" in seen["variables"]
    assert seen["variables"]["UV_PROJECT_ENVIRONMENT"] == seen["variables"]["VIRTUAL_ENV"]  # not the host's .venv
    assert result.stderr.count("ttcpu: virtual card (p150)") == 1
    run = mac.last_run()
    assert "BATCH" in run["env"]  # with no value, which may be a secret
    assert not {"/", "/usr", "/usr/bin"} & {*run["folders"]}
    assert (run["user"], run["tty"]) == (f"{os.getuid()}:{os.getgid()}", False)


def test_ctrl_c_reaches_the_program(mac, start):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *start, "wait"], cwd=mac.project, text=True, **pipes) as process:
        try:
            assert process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=HANG_SECONDS)[1].endswith("interrupted\n")
        finally:
            process.kill()


def test_the_image_is_built_once_and_dependencies_are_synced_each_time(mac):
    mac.python("main.py")
    second = mac.python("main.py")
    assert second.stderr == "ttcpu: virtual card (p150)\n"
    assert (mac.state / "log").read_text().count("build") == 1
    assert (mac.state / "uv").read_text().count("sync --inexact") == 2
    assert not (mac.project / ".venv").exists()  # that is the host's


def test_a_terminal_stays_a_terminal(mac):
    _, terminal = ends = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    subprocess.run([sys.executable, "-m", "ttcpu", "run", "true"], cwd=mac.project, timeout=HANG_SECONDS, **streams)
    for end in ends:
        os.close(end)
    assert mac.last_run()["tty"]


def test_what_the_program_needs_is_mounted_and_no_more(mac, tmp_path):
    for name in ("dependency", "results", "data", "elsewhere", "private"):
        (tmp_path / name).mkdir()
    (mac.project / "uv.lock").write_text('[[package]]\r\nsource = { editable = "../dependency" }\r\n')
    os.environ.update(TTCPU_MOUNTS=str(tmp_path / "data"), HF_HOME="")
    os.environ["HOME"] = str(tmp_path / "private")
    mac.python(mac.project / "main.py", f"--out={tmp_path}/results/new.txt", cwd=tmp_path / "elsewhere")
    mounted = {str(Path(folder).relative_to(tmp_path)) for folder in mac.last_run()["folders"]}
    ours = {"cache/v1/container", "library", "tools"}
    assert mounted - ours == {mac.project.name, "dependency", "results", "data", "elsewhere"}


def test_a_tilde_in_ttcpus_own_paths_is_the_hosts_home(mac, tmp_path):
    (tmp_path / "home").mkdir()
    os.environ.update(HOME=str(tmp_path / "home"), TTCPU_REPORT="~/report.json")
    result = mac.python("-m", "ttcpu", "run", "--record=~/run.jsonl", "main.py", "~/the program's")
    assert json.loads(result.stdout.partition("\n")[0])["arguments"] == ["~/the program's"]
    assert sorted(path.name for path in (tmp_path / "home").iterdir()) == ["report.json", "run.jsonl"]


def test_a_new_folder_for_a_profile_is_mounted(mac, start, tmp_path):
    folder = tmp_path / "profiles" / "of today"
    os.environ["TTCPU_PROFILE"] = str(folder)
    assert json.loads(mac.python(*start).stdout.splitlines()[0])["variables"]["TTCPU_PROFILE"] == str(folder)
    assert f"dst={folder}" in json.dumps(mac.last_run())


def test_pytests_card_outranks_the_configure_hook(mac):
    (mac.project / "test_it.py").write_text("def test_it(): pass")
    (mac.project / "conftest.py").write_text("import ttcpu\ndef pytest_configure(): ttcpu.use()")
    result = mac.python(Path(sys.executable).with_name("pytest"), "-q", "--card=n150")
    assert "1 passed" in result.stdout
    assert [line for line in result.stderr.splitlines() if " card " in line] == ["ttcpu: virtual card (n150)"]


def test_pytest_moves_from_its_configure_hook_and_is_told_so_elsewhere(mac):
    pytest_command = Path(sys.executable).with_name("pytest")
    (mac.project / "test_it.py").write_text("import os\ndef test_it(): assert 'TT_METAL_SIMULATOR' in os.environ")
    (mac.project / "conftest.py").write_text("import ttcpu\ndef pytest_configure(): ttcpu.use()")
    assert "1 passed" in mac.python(pytest_command, "-q").stdout
    (mac.project / "conftest.py").write_text("import ttcpu\nttcpu.use()")
    assert "Call it from `def pytest_configure():`" in mac.python(pytest_command, "-q").stderr


def test_a_program_on_standard_input_cannot_start_again(mac):
    assert "Open the project in its dev container" in mac.python("-", input=PROGRAM).stderr


@pytest.mark.parametrize(
    "info", ['{"host": {"security": {"rootless": true}}}', '{"SecurityOptions": ["name=rootless"]}']
)
def test_under_a_rootless_engine_root_is_the_user(bare_mac, info):
    bare_mac.install("podman")
    os.environ["MOCK_INFO"] = info
    assert bare_mac.python("main.py").returncode == 7
    assert bare_mac.last_run()["user"] is None


def test_with_no_engine_one_message_says_what_to_install(bare_mac, start):
    result = bare_mac.python(*start)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "on Darwin arm64" in result.stderr and "Install Docker Desktop" in result.stderr


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MOCK_INFO": ""}, "start Docker Desktop, or the Docker service. It said: Cannot connect"),
        ({"MOCK_INFO": '{"ServerErrors": ["no server"]}'}, "It said: no server"),
        ({"MOCK_INFO": '{"OSType": "windows"}'}, "switch it to Linux containers"),
        ({"TTCPU_CONTAINER": "Podman"}, "asks for Podman, which is not installed"),
        ({"TTCPU_CONTAINER": "lxc"}, "must be 'docker' or 'podman'"),
        ({"TTCPU_MOUNTS": "absent"}, "TTCPU_MOUNTS names absent, which is not a folder"),
        ({"TTCPU_MOUNTS": "/usr"}, "/usr cannot be mounted"),
        ({"TTCPU_DEVICE": "real"}, "there is no card"),
        ({"MOCK_UV_FAILS": "1"}, "cannot be installed for Linux"),
    ],
)
def test_each_obstacle_is_named(mac, variables, message):
    os.environ.update(variables)
    result = mac.python("-m", "ttcpu", "run", "main.py")
    assert result.returncode in (1, 2)
    assert message in result.stderr and "Traceback" not in result.stderr


def test_doctor_checks_the_host_and_then_the_container(mac):
    assert "has no image" in mac.python("-m", "ttcpu", "doctor").stdout
    mac.python("main.py")
    checked = [line.split()[1] for line in mac.python("-m", "ttcpu", "doctor").stdout.splitlines()]
    assert checked[:3] == ["host", "container", "platform"]


def test_windows_paths_go_in_and_come_back():
    project = PureWindowsPath(r"C:\Users\Ann Lee\demo")
    assert str(inside(project / "main.py")) == "/host/c/Users/Ann Lee/demo/main.py"
    message = b'File "/host/c/Users/Ann Lee/demo/src/main.py", line 3: 1/2 in /usr/lib'
    assert with_host_paths(message, [project]) == rb'File "C:\Users\Ann Lee\demo\src\main.py", line 3: 1/2 in /usr/lib'
    with pytest.raises(UsageError, match="network share"):
        inside(PureWindowsPath(r"\\server\share\demo"))


def test_the_hosts_modules_need_nothing_that_windows_or_a_mac_lacks():
    program = """
import os, signal, sys
import ctypes, getpass, importlib.metadata, subprocess, venv, pytest
for name in ("fcntl", "pwd", "termios", "ttnn", "numpy", "zstandard", "transformers", "elftools"):
    sys.modules[name] = None
del signal.SIGURG, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGKILL, os.getuid, os.sched_getaffinity, os.fork
from ttcpu._cli import capture
from ttcpu._cli import main
from ttcpu._record import diff
from ttcpu._cli import doctor
from ttcpu._cli import init
from ttcpu._launch import run
from ttcpu._launch import switch
from ttcpu._launch import use
from ttcpu._container import carry
from ttcpu._pytest import plugin
from ttcpu._reports import suppressions
main.main(["cards"])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=HANG_SECONDS)
    assert (result.returncode, result.stderr) == (0, "")
