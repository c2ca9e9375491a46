"""The project that a program belongs to, and the folders that it needs."""

import json
import os
import re
from pathlib import Path

LOCAL_SOURCE = re.compile(r'^source = \{ (?:editable|directory|virtual|path|registry) = (".*") \}', re.MULTILINE)


def find_project(start: Path) -> Path:
    """The nearest folder that lists dependencies, or else `start`."""
    return _nearest(start, "pyproject.toml") or _nearest(start, "requirements.txt") or start


def project_folders(project: Path) -> list[Path]:
    """Its repository, its uv workspace, and its dependencies that are given by path."""
    folders = [project, _nearest(project, ".git") or project]
    if workspace := _nearest(project, "uv.lock"):
        folders.append(workspace)
        for quoted in LOCAL_SOURCE.findall((workspace / "uv.lock").read_text(encoding="utf-8", errors="replace")):
            if os.path.exists(source := workspace / json.loads(quoted)):
                folders.append(source if source.is_dir() else source.parent)
    return folders


def _nearest(start: Path, name: str) -> Path | None:
    return next((folder for folder in (start, *start.parents) if os.path.exists(folder / name)), None)
