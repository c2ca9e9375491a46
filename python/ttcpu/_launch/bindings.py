"""tt-run's files of rank bindings, as far as they tell which chips a rank holds. tt-run checks the rest."""

import hashlib
import os
from pathlib import Path
from typing import Any

import yaml

from ttcpu._base import variables
from ttcpu._base.cache import cache_folder, cached
from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import Card
from ttcpu._cards.mesh_graph import one_mesh


def of_one_mesh(card: Card) -> list[Path]:
    """The graph and the bindings of all the card's chips, in the cache."""
    if not (plan := one_mesh(card)):
        raise UsageError(f"the chips of {card.name} form no grid, so tt-run needs a --rank-binding for them")
    name = f"meshes/{hashlib.sha256(ascii((plan, cache_folder())).encode()).hexdigest()[:16]}"
    files = plan.files(cache_folder() / name)

    def make(folder: Path) -> Path:
        for path, contents in files.items():
            (folder / path.name).write_bytes(contents)
        return folder

    cached(name, make)
    return list(files)


def visible_devices(path: Path) -> list[str | None]:
    """Each rank's TT_VISIBLE_DEVICES."""
    file = _read(path)
    try:
        common = file.get("global_env") or {}
        ranks = sorted(file["rank_bindings"], key=lambda binding: int(binding["rank"]))
        devices = [(common | (each.get("env_overrides") or {})).get(variables.VISIBLE_DEVICES) for each in ranks]
    except (AttributeError, KeyError, TypeError, ValueError):
        devices = []
    if not devices:
        raise UsageError(f"bad rank bindings {path}: it needs a list of `rank_bindings`, each with its `rank`")
    return [None if each is None else os.path.expandvars(str(each)) for each in devices]


def mapped_files(path: Path) -> list[Path]:
    """Those of --rank-bindings-mapping, in the order of their ranks."""
    try:
        names = sorted((int(n), name) for n, name in _read(path)["subcontext_id_to_rank_bindings"].items())
        return [path.parent / name if (path.parent / name).is_file() else Path(name) for _, name in names]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UsageError(f"bad rank bindings {path}: it needs `subcontext_id_to_rank_bindings`") from None


def _read(path: Path) -> Any:
    in_home = Path(variables.METAL_HOME.text() or "", path)  # where tt-run looks first
    try:
        return yaml.safe_load((in_home if in_home.is_file() else path).read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the rank bindings {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise UsageError(f"bad rank bindings {path}: it is not valid YAML: {' '.join(str(error).split())}") from None
