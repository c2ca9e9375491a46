"""`ttcpu init`: a small uv project, with a copy of this ttcpu in it."""

import importlib.metadata
import os
import re
import shlex
import venv
from pathlib import Path

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.whole_file import write_together
from ttcpu._cli.compile_commands import link_headers_if_present, write_compile_commands
from ttcpu._container.engine import DOCKERFILE
from ttcpu._install.own_wheel import WHEEL_NAME, wheel_bytes
from ttcpu._install.toolchains import NEWEST_TTNN, TOOLCHAINS

TEMPLATE = Path(__file__).with_name("template")
HIDDEN = ("devcontainer", "github", "gitignore")  # kept here without their dots, so that no tool acts on them
DEPENDENCIES = ("ttcpu", "ttnn", "numpy", "pytest")
BEFORE_COPY_INIT = ("0.75.0", "0.76.0", "0.77.0")  # these versions of ttnn have only its former name


def init(folder: Path) -> None:
    files = _files(folder.resolve().name)
    try:
        if taken := [name for name in (*files, "compile_commands.json") if os.path.lexists(folder / name)]:
            raise UsageError(f"{folder} already has {', '.join(taken)}; nothing was written. Give a new folder.")
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_together({folder / name: contents for name, contents in files.items()})
        write_compile_commands(folder)
        linked = link_headers_if_present(folder)
        # uv keeps this Python, which suits ttnn, where it might otherwise have to download one.
        if not os.path.lexists(folder / ".venv") and os.pathsep not in str(folder.resolve()):
            venv.create(folder / ".venv", symlinks=os.name != "nt")
    except OSError as error:
        raise TtcpuError(f"cannot write {error.filename or folder}: {error.strerror}") from error
    place = f'"{folder}"' if os.name == "nt" else shlex.quote(str(folder))
    print(f"Made a project in {folder}. Next:\n\n  cd {place}\n  uv sync\n  uv run main.py\n  uv run pytest")
    if not linked:
        print("  uv run ttcpu compile-commands    # lets an editor find TT-Metal's headers")


def _files(folder_name: str) -> dict[str, bytes]:
    fields = {
        "@NAME@": _project_name(folder_name),
        "@WHEEL@": WHEEL_NAME,
        "@TTNN@": _ttnn_version(),
        "@COPY_INIT@": "copy_tile_init" if _ttnn_version() in BEFORE_COPY_INIT else "copy_init",
        "@PYTHON@": importlib.metadata.metadata("ttcpu")["Requires-Python"],
    }
    files = {f"vendor/{WHEEL_NAME}": wheel_bytes(), ".devcontainer/Dockerfile": DOCKERFILE.read_text().encode()}
    for path in sorted(TEMPLATE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            name = path.relative_to(TEMPLATE).as_posix().removesuffix(".in")
            text = re.sub("|".join(fields), lambda found: fields[found[0]], path.read_text(encoding="utf-8"))
            files[f".{name}" if name.startswith(HIDDEN) else name] = text.encode()
    return files


def _project_name(folder_name: str) -> str:
    """One that packaging allows, and that does not hide a dependency."""
    name = "-".join(re.findall("[a-z0-9]+", folder_name.lower()))
    known = {re.split(r"[^\w-]", requirement)[0] for requirement in importlib.metadata.requires("ttcpu") or ()}
    return f"my-{name or 'project'}" if not name or name in (*DEPENDENCIES, *known) else name


def _ttnn_version() -> str:
    """The one that this ttcpu runs."""
    installed = (found.version for found in importlib.metadata.distributions(name="ttnn"))
    return next((version for version in installed if version in TOOLCHAINS), NEWEST_TTNN)
