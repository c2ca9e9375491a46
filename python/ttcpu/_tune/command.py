"""`ttcpu tune`: from the words of a command to a function and its space."""

import ast
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._config.settings import Settings
from ttcpu._launch import switch
from ttcpu._tune import tune
from ttcpu._tune.core_space import CoreSpace
from ttcpu._tune.matmul_space import MatmulSpace

DTYPES = ("bfloat16", "bfloat8_b", "bfloat4_b", "float32")
MAX_MATMUL_VALUES = 2**28  # in one matrix
FILES_SPACE, FILES_EXPECTED = "SPACE", "EXPECTED"


class Target(NamedTuple):
    function: Callable[..., Any]
    space: Any
    expected: Any = None


def tune_command(settings: Settings, words: list[str], **options: Any) -> None:
    if settings.card_flags:  # on a cluster's machines too
        variables.DEVICE.set(settings.device or "virtual")
    switch.enter(settings)  # the script may import ttnn
    function, space, expected = find_target(words)
    tune(function, space, expected=expected, **options)


def script_of(words: list[str]) -> Path | None:
    """None for the ready-made matmul."""
    if words[0].lower() == "matmul":
        return None
    file, _, function = words[0].rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise UsageError(f"give FILE.py:FUNCTION or `matmul MxKxN` to tune, not {words[0]!r}")
    if not (path := Path(file).expanduser()).is_file():
        raise UsageError(f"no such script: {file}")
    return path


def find_target(words: list[str]) -> Target:
    if (script := script_of(words)) is None:
        return _matmul(words[1:])
    name, space = words[0].rpartition(":")[2], _space(words[1:])
    defined = _load(script)
    if not callable(defined.get(name)):
        raise UsageError(f"{script} has no function {name}")
    if space is None and FILES_SPACE not in defined:
        raise UsageError(f"give a space, such as `depth=2,1,4` or `sub_core_grids`, or set {FILES_SPACE} in {script}")
    return Target(defined[name], space or defined[FILES_SPACE], defined.get(FILES_EXPECTED))


def _space(words: list[str]) -> Any:
    if [word.lower() for word in words] == ["sub_core_grids"]:
        return CoreSpace()
    space: dict[str, list[Any]] = {}
    for word in words:
        name, _, values = map(str.strip, word.partition("="))
        if not name.isidentifier() or not values or name in space:
            raise UsageError(f"give each argument once, with its values, as in depth=2,1,4; not {word!r}")
        space[name] = _literal(f"[{values}]") or [_value(text.strip()) for text in values.split(",") if text.strip()]
    return space or None


def _value(text: str) -> Any:
    return (_literal(f"[{text}]") or [{"true": True, "false": False, "none": None}.get(text.lower(), text)])[0]


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return None


def _load(script: Path) -> dict[str, Any]:
    """Not into sys.modules, so that its functions are sent to the workers whole."""
    sys.path.insert(0, str(script.absolute().parent))
    spec = importlib.util.spec_from_file_location("__tuned__", script.absolute())
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module  # dataclasses look for it
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
    return vars(module)


def _matmul(words: list[str]) -> Target:
    import numpy as np

    shape, *rest = [word.strip().lower() for word in words] or [""]
    found = re.fullmatch(r"(\d{1,9})[x\u00d7,](\d{1,9})[x\u00d7,](\d{1,9})", shape)
    dtypes = [word for word in rest if word != "dram"]
    if not found or len(dtypes) > 1 or not set(dtypes) <= set(DTYPES):
        raise UsageError(f"give `matmul MxKxN [{'|'.join(DTYPES)}] [dram]`, not {' '.join(['matmul', *words])!r}")
    m, k, n = map(int, found.groups())
    space = MatmulSpace(m, k, n, sharded="dram" not in rest)
    if max(m * k, k * n, m * n) > MAX_MATMUL_VALUES:
        raise UsageError(f"a matrix may have at most {MAX_MATMUL_VALUES} values, which {shape} exceeds")

    def inputs() -> list[Any]:
        source = np.random.default_rng(0)
        return [source.standard_normal(size, np.float32) for size in ((m, k), (k, n))]

    def matmul(device: Any, a_memory_config: Any, **options: Any) -> Callable[[], Any]:
        import ttnn

        dtype = getattr(ttnn, (dtypes or DTYPES)[0])
        a, b = (ttnn.to_dtype(ttnn.Tensor(x, ttnn.float32).to(ttnn.TILE_LAYOUT), dtype) for x in inputs())
        a, b = ttnn.to_device(a, device, a_memory_config), ttnn.to_device(b, device)
        return lambda: ttnn.matmul(a, b, **options)

    matmul.__qualname__ = f"matmul of {(dtypes or DTYPES)[0]}"  # so that each has a journal of its own
    return Target(matmul, space, np.matmul(*inputs()))
