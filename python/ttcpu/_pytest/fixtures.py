"""Fixtures and markers with the names and meanings that TT-Metal's own tests expect of its conftest.py."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from ttcpu._pytest.card import CARD

MARKERS = (
    "use_module_device(device_params): the module's tests share one `device`",
    "requires_grid_size(size): skip unless the device has (columns, rows) of cores, or that many cores",
)
# A key of `device_params`, and its name for ttnn.set_fabric_config.
FABRIC_PARAMETERS = {
    "fabric_config": "config",
    "reliability_mode": "reliability_mode",
    "fabric_tensix_config": "fabric_tensix_config",
    "fabric_manager": "fabric_manager_mode",
    "fabric_router_config": "router_config",
}
SEED = 213919  # TT-Metal's, so that its tests draw the inputs that their tolerances were set for


@pytest.fixture
def device_params(request: pytest.FixtureRequest) -> dict[str, Any]:
    """Keywords for opening `device` or `mesh_device`; parametrize it with `indirect=True`."""
    return dict(getattr(request, "param", {}))


@pytest.fixture
def device(request: pytest.FixtureRequest, device_params: dict[str, Any]) -> Iterator[Any]:
    """One chip of the real or the virtual card, opened for this test."""
    if not request.node.get_closest_marker("use_module_device"):
        with _one_chip(request, device_params) as opened:
            yield _if_large_enough(request, opened)
    elif device_params:
        pytest.fail("use_module_device cannot go with a parametrized device_params; give them to the marker", False)
    else:
        yield _if_large_enough(request, request.getfixturevalue("_ttcpu_module_device"))


@pytest.fixture(scope="module")
def _ttcpu_module_device(request: pytest.FixtureRequest) -> Iterator[Any]:
    marker = request.node.get_closest_marker("use_module_device") or pytest.mark.use_module_device.mark
    with _one_chip(request, marker.args[0] if marker.args else marker.kwargs.get("device_params", {})) as opened:
        yield opened


@pytest.fixture
def mesh_device(request: pytest.FixtureRequest, device_params: dict[str, Any]) -> Iterator[Any]:
    """Every chip in a row, or the (rows, columns) or number that it is parametrized with. Skips if there are fewer."""
    ttnn = _ttnn(request)
    available = min(ttnn.get_num_devices(), ttnn._ttnn.multi_device.SystemMeshDescriptor().shape().mesh_size())
    asked: Any = getattr(request, "param", None) or available
    shape = ttnn.MeshShape(*((1, asked) if isinstance(asked, int) else asked))
    keywords = dict(device_params)
    exactly = keywords.pop("require_exact_physical_num_devices", False)
    if shape.mesh_size() > available or (exactly and shape.mesh_size() != available):
        pytest.skip(f"the test needs {shape.mesh_size()} chips, and the card has {available}; see `ttcpu cards`")
    with _fabric(ttnn, keywords):
        mesh = ttnn.open_mesh_device(mesh_shape=shape, **_with_dispatch(ttnn, keywords))
        try:
            mesh.cache_entries_counter = _CacheEntries(mesh)
            yield _if_large_enough(request, mesh)
        finally:
            for each in (*mesh.get_submeshes(), mesh):
                ttnn.close_mesh_device(each)


@pytest.fixture
def silicon_arch_name(request: pytest.FixtureRequest) -> str:
    """`blackhole` or `wormhole_b0`."""
    return str(_ttnn(request).get_arch_name())


@pytest.fixture
def silicon_arch_blackhole(silicon_arch_name: str) -> bool:
    """Skips on other chips."""
    return silicon_arch_name == "blackhole" or pytest.skip("the test is for Blackhole")


@pytest.fixture
def silicon_arch_wormhole_b0(silicon_arch_name: str) -> bool:
    """Skips on other chips."""
    return silicon_arch_name == "wormhole_b0" or pytest.skip("the test is for Wormhole")


@pytest.fixture
def reset_seeds() -> None:
    """Seeds random, numpy and torch."""
    import random

    import numpy as np

    random.seed(SEED)
    np.random.seed(SEED)
    with contextlib.suppress(ImportError):
        import torch

        torch.manual_seed(SEED)


@pytest.fixture
def function_level_defaults(reset_seeds: None) -> None:
    """The same as `reset_seeds`."""


@pytest.fixture
def is_ci_env() -> bool:
    """Whether CI=true."""
    return os.environ.get("CI") == "true"


@pytest.fixture
def expect_error() -> Callable[[Any, str], Any]:
    """`with expect_error(RuntimeError, "Out of Memory"):`"""
    return lambda kind, message: pytest.raises(kind, match=message)


class _CacheEntries:
    """Counts the programs that are added to a device's cache inside `measure()`."""

    def __init__(self, device: Any) -> None:
        self.device, self.total = device, 0

    def reset(self) -> None:
        self.total = 0

    @contextlib.contextmanager
    def measure(self) -> Iterator[None]:
        at_start = self.device.num_program_cache_entries()
        yield
        self.total += self.device.num_program_cache_entries() - at_start

    def decorator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.measure()(function)


def _ttnn(request: pytest.FixtureRequest) -> Any:
    card = request.config.stash[CARD]
    try:
        import ttnn
    finally:
        if card.problem:
            pytest.fail(f"ttcpu: {card.problem}", pytrace=False)
    return ttnn


@contextlib.contextmanager
def _one_chip(request: pytest.FixtureRequest, parameters: dict[str, Any]) -> Iterator[Any]:
    ttnn, keywords = _ttnn(request), dict(parameters)
    with _fabric(ttnn, keywords):
        default = ttnn.GetDefaultDevice()
        opened = ttnn.CreateDevice(request.config.getoption("device_id", 0), **_with_dispatch(ttnn, keywords))
        try:
            ttnn.SetDefaultDevice(opened)
            opened.cache_entries_counter = _CacheEntries(opened)
            yield opened
        finally:
            ttnn.SetDefaultDevice(default)
            ttnn.close_device(opened)


@contextlib.contextmanager
def _fabric(ttnn: Any, keywords: dict[str, Any]) -> Iterator[None]:
    """Takes the fabric's keywords out."""
    taken = {name: value for key, name in FABRIC_PARAMETERS.items() if (value := keywords.pop(key, None)) is not None}
    if not taken.get("config"):
        yield
        return
    if taken["config"] is True:  # as older tests say it
        taken["config"] = ttnn.FabricConfig.FABRIC_1D
    ttnn.set_fabric_config(**taken)
    try:
        yield
    finally:
        ttnn.set_fabric_config(ttnn.FabricConfig.DISABLED)


def _with_dispatch(ttnn: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    kind, axis = keywords.pop("dispatch_core_type", None), keywords.pop("dispatch_core_axis", None)
    if kind is None and axis is None:
        return keywords
    if axis == ttnn.DispatchCoreAxis.ROW and ttnn.get_arch_name() == "blackhole":  # which dispatches from a column
        axis = ttnn.DispatchCoreAxis.COL
    return {"dispatch_core_config": ttnn.DispatchCoreConfig(kind, axis), **keywords}


def _if_large_enough(request: pytest.FixtureRequest, opened: Any) -> Any:
    grid = opened.compute_with_storage_grid_size()
    for size in (marker.args[0] for marker in request.node.iter_markers("requires_grid_size") if marker.args):
        if (grid.x < size[0] or grid.y < size[1]) if isinstance(size, tuple) else grid.x * grid.y < size:
            pytest.skip(f"the test needs {size} cores, and the device has {grid.x}x{grid.y}")
    return opened
