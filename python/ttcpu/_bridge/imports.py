"""The one import finder, by which ttcpu acts as another package is imported.

_startup/sitecustomize.py loads this into every Python under `ttcpu run`, whatever its version, so it imports nothing
of ttcpu and little else.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Action = Callable[[], None]

_before: dict[str, list[Action]] = {}
_after: dict[str, list[Action]] = {}
_if_missing: dict[str, list[Action]] = {}


def before(module: str, action: Action) -> None:
    """As the module is about to be imported, but not when it is only looked for. The last one given comes first."""
    _add(_before, module, action)


def after(module: str, action: Action) -> None:
    """Once the module's code has run, which may be now."""
    if module in sys.modules:
        action()
    else:
        _add(_after, module, action)


def if_missing(module: str, action: Action) -> None:
    _add(_if_missing, module, action)


def forget(action: Action) -> None:
    for table in (_before, _after, _if_missing):
        for module, actions in table.items():
            table[module] = [each for each in actions if each != action]


def _add(table: dict[str, list[Action]], module: str, action: Action) -> None:
    if action not in table.setdefault(module, []):
        table[module] = [action, *table[module]]
    if _FINDER not in sys.meta_path:
        sys.meta_path = [_FINDER, *sys.meta_path]  # an import may be going through the old list


def _run(table: dict[str, list[Action]], module: str) -> None:
    for action in table.get(module, ()):
        action()


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _before and name not in _after and name not in _if_missing:
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec:
                if spec.loader:
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        _run(_if_missing, name)
        return None


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        _run(_before, spec.name)
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _run(_after, module.__spec__.name)


_FINDER = _Finder()
