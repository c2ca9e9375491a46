"""`--save-mlir`: has the JAX plug-in write out each stage of each program that it compiles."""

import importlib
import os
import re
from pathlib import Path
from typing import Any

from ttcpu._base.errors import UsageError


def check_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--save-mlir cannot make the folder {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"--save-mlir cannot write in the folder {folder}")


def save_stages(folder: Path) -> None:
    """The plug-in takes the folder only as an option of one compilation, and JAX has no way to set that for all."""
    compiler: Any = importlib.import_module("jax._src.compiler")
    compile_and_load = compiler.backend_compile_and_load

    def with_export(backend: Any, module: Any, devices: Any, options: Any, *rest: Any) -> Any:
        if backend.platform == "tt" and "export_path" not in dict(options.env_option_overrides):
            path = _new_folder(folder, module.operation.attributes["sym_name"].value)
            options.env_option_overrides = [*options.env_option_overrides, ("export_path", str(path))]
        return compile_and_load(backend, module, devices, options, *rest)

    compiler.backend_compile_and_load = with_export


def _new_folder(parent: Path, function: str) -> Path:
    """Numbered on from what is there, so that nothing is overwritten."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = [int(found[1]) for path in parent.iterdir() if (found := re.match(r"(\d+)-", path.name))]
    name = re.sub(r"[^\w.-]", "_", function)[:100]
    path = parent / f"{max(numbers, default=0) + 1:03}-{name}"
    path.mkdir(exist_ok=True)  # two processes may share one: the plug-in puts the time in its files' names
    return path
