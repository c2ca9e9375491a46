"""Start a command in the container, and end as it ends."""

import contextlib
import getpass
import hashlib
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path, PurePath
from typing import NoReturn

from ttcpu._base.cache import cache_folder
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.variables import MOUNTS, Variable, environment
from ttcpu._container.engine import PLATFORM, Engine, find_engine, image, own_image
from ttcpu._container.mounts import Mounts, with_host_paths
from ttcpu._container.project import find_project, project_folders
from ttcpu._container.variables import carried_variables
from ttcpu._install.own_wheel import cached_wheel, write_once

ARRIVE = Path(__file__).with_name("arrive.py")


def carry_subcommand(arguments: list[str], start: Path | None = None) -> NoReturn:
    """`ttcpu ARGUMENTS`. `start` is a script or a folder, which says what the project is."""
    _carry(["python", "-m", "ttcpu"], arguments, start)


def carry_this_program() -> NoReturn:
    """Start it again from its first line, with the command line that it has now."""
    if "ipykernel" in sys.modules or hasattr(sys, "ps1") or sys.argv[0] in ("", "-"):
        raise TtcpuError(
            "ttcpu.use() moves a program into a Linux container by starting it again, which it cannot do to a notebook "
            "or a session. Open the project in its dev container, or start one there with `ttcpu run python`."
        )
    if type(sys.stdout).__module__.startswith("_pytest"):
        raise TtcpuError(
            "ttcpu.use() cannot move pytest into a Linux container while pytest captures the output. "
            "Call it from `def pytest_configure():` in conftest.py, or start the tests with `ttcpu run pytest`."
        )
    try:
        _carry(*_command_line())
    except TtcpuError as error:  # the machine's fault and not the program's, so with no traceback
        print(f"ttcpu: error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def _command_line() -> tuple[list[str], list[str], Path | None]:
    """This process's program, its arguments, and its script if it has one."""
    main = sys.modules["__main__"]
    script = Path(getattr(main, "__file__", "")).absolute()
    if Path(sysconfig.get_path("scripts")) in script.parents:  # an installed command, such as pytest
        return [Path(sys.argv[0]).stem], sys.argv[1:], None
    arguments = sys.orig_argv[1:]
    if main.__spec__ is not None or not script.is_file():  # python -m, or python -c
        return ["python"], arguments, None
    if not os.path.exists(sys.argv[0]) and sys.argv[0] in arguments:  # the program has changed folder
        arguments[arguments.index(sys.argv[0])] = str(script)
    return ["python"], arguments, script


def _carry(program: list[str], arguments: list[str], start: Path | None) -> NoReturn:
    engine, mounts = find_engine(), Mounts()
    command = _arrival(mounts, Path(os.path.abspath(start or "."))) + program + list(map(mounts.carry, arguments))
    options = [f"--workdir={mounts.add(Path.cwd())}", *_user(engine), *_variables(mounts)]
    for folder in filter(None, MOUNTS.entries()):
        if not Path(folder).expanduser().is_dir():
            raise UsageError(f"TTCPU_MOUNTS names {folder}, which is not a folder")
        mounts.add(Path(folder).expanduser())
    engine.ensure_image()
    options += ["--rm", "--init", "--interactive", PLATFORM, "--security-opt=label=disable", *mounts.options()]
    if not own_image():
        options.append("--pull=never")
    # A terminal joins the two output streams, and on Windows the paths in one of them need rewriting.
    if all(map(os.isatty, (0, 1, 2))) and os.name != "nt":
        options.append("--tty")
    elif os.isatty(1):
        options.append("--env=PYTHONUNBUFFERED=1")
    sys.stdout.flush()
    sys.stderr.flush()
    command = [engine.path, "run", *options, image(), *command]
    if os.name == "nt":
        os._exit(run_with_host_paths(command, [*mounts.outermost()]))
    os.execv(engine.path, command)  # the engine passes on the streams, signals and the exit status


def _home() -> Path:
    """The container's, so its caches are in there."""
    return cache_folder() / "container"


def _arrival(mounts: Mounts, start: Path) -> list[str]:
    project = find_project(start if start.is_dir() else start.parent)
    for folder in project_folders(project):
        mounts.add(folder)
    wheel = cached_wheel(_home() / "wheels")
    write_once(wheel.with_name(ARRIVE.name), ARRIVE.read_bytes())
    environment = _home() / "environments" / hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
    environment.mkdir(parents=True, exist_ok=True)
    beside_wheel = mounts.add(wheel.parent)
    script = mounts.carry(str(start)) if start.is_file() else ""
    places = [mounts.add(project), mounts.add(environment), f"{beside_wheel}/{wheel.name}", script]
    return ["python3", "-I", f"{beside_wheel}/{ARRIVE.name}", *places]


def _user(engine: Engine) -> list[str]:
    """So that new files belong to the host's user. Windows' engines see to that themselves."""
    return [] if os.name == "nt" or engine.rootless else [f"--user={os.getuid()}:{os.getgid()}"]


def _variables(mounts: Mounts) -> list[str]:
    models = Path(Variable("HF_HOME").text() or "~/.cache/huggingface").expanduser()
    variables = carried_variables(mounts) | {"HOME": mounts.add(_home()), "TINI_KILL_PROCESS_GROUP": "1"}
    if models.is_dir():
        variables["HF_HOME"] = mounts.add(models)
    with contextlib.suppress(KeyError, OSError):
        variables["USER"] = getpass.getuser()  # the image knows no name for the host's user id
    # By name alone where the engine can read the value for itself, so that no secret is on a command line.
    return [
        f"--env={name}" + ("" if environment().get(name) == value else f"={value}") for name, value in variables.items()
    ]


def run_with_host_paths(command: list[str], folders: list[PurePath]) -> int:
    """Windows cannot replace a process. Its console gives Ctrl-C to the engine too, which passes it on."""
    with subprocess.Popen(command, stderr=subprocess.PIPE) as engine:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        while engine.stderr and (text := os.read(engine.stderr.fileno(), 1 << 16)):
            sys.stderr.buffer.write(with_host_paths(text, folders))
            sys.stderr.buffer.flush()
    return engine.returncode
