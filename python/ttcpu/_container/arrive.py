"""arrive.py PROJECT ENVIRONMENT WHEEL SCRIPT COMMAND...: the container's first program. Syncs, then becomes COMMAND.

The image's own Python runs it, before ttcpu is installed. SCRIPT may be empty.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


def sync(project: Path, environment: Path, wheel: Path, script: str) -> None:
    """The project's own dependencies, but the host's ttcpu, so that both sides are the same."""
    complete = environment / "ttcpu-synced"
    if not complete.exists():
        print(f"ttcpu: installing the Linux packages of {project}, once", file=sys.stderr, flush=True)

    def uv(*arguments: object) -> None:
        command = ["uv", *(["--quiet"] if complete.exists() else []), *map(str, arguments)]
        if subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            sys.exit(
                f"ttcpu: error: the dependencies of {project} cannot be installed for Linux; uv's message is above"
            )

    lists: list[object] = []
    if _has_line(project / "pyproject.toml", r"\[(project|tool\.uv\.workspace)\]"):
        uv("sync", "--inexact", "--no-install-package=ttcpu")  # as `uv run` does, it removes nothing
    else:
        if not (environment / "bin" / "python").exists():
            uv("venv", "--no-project", "--allow-existing", environment)
        if (project / "requirements.txt").is_file():
            lists += ["--requirements", "requirements.txt"]
    if script and _has_line(Path(script), "# /// script"):
        lists += ["--requirements", script]
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as overrides:  # where a list names a ttcpu of its own
        print(f"ttcpu @ {wheel.as_uri()}", file=overrides, flush=True)
        uv("pip", "install", f"--python={environment}", f"--overrides={overrides.name}", "ttcpu", *lists)
    complete.touch()


def _has_line(file: Path, pattern: str) -> bool:
    return file.is_file() and bool(re.search(rf"^\s*{pattern}", file.read_text("utf-8-sig", "replace"), re.MULTILINE))


def main(project: str, environment: str, wheel: str, script: str, *command: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback from here
    os.environ["UV_PROJECT_ENVIRONMENT"] = environment  # for the program too, or its uv would replace the host's .venv
    sync(Path(project), Path(environment), Path(wheel), script)
    os.environ.update(VIRTUAL_ENV=environment, PATH=f"{environment}/bin:{os.environ['PATH']}")
    if not (program := shutil.which(command[0])):
        sys.exit(f"ttcpu: error: {command[0]} is not among the dependencies of {project}, so the container lacks it")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *command[1:]])


if __name__ == "__main__":
    main(*sys.argv[1:])
