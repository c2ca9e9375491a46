"""Fixtures and markers with the names and meanings that TT-Metal's own tests expect of its conftest.py."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from ttcpu._base import variables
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
NEED_FABRIC = ("reliability_mode", "fabric_manager", "fabric_router_config")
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
    elif _module_parameters(request.node) not in ({}, _module_parameters(request.node.getparent(pytest.Module))):
        pytest.fail("use_module_device takes device_params only as the module's `pytestmark`, which all share", False)
    else:
        yield _if_large_enough(request, request.getfixturevalue("_ttcpu_module_device"))


@pytest.fixture(scope="module")
def _ttcpu_module_device(request: pytest.FixtureRequest) -> Iterator[Any]:
    with _one_chip(request, _module_parameters(request.node)) as opened:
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
    with _fabric_and_dispatch(ttnn, keywords) as rest:
        mesh = ttnn.open_mesh_device(mesh_shape=shape, **rest)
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
    return variables.Variable("CI").text() == "true"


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
    ttnn = _ttnn(request)
    with _fabric_and_dispatch(ttnn, parameters) as rest:
        default = ttnn.GetDefaultDevice()
        opened = ttnn.CreateDevice(request.config.getoption("device_id", 0), **rest)
        try:
            ttnn.SetDefaultDevice(opened)
            opened.cache_entries_counter = _CacheEntries(opened)
            yield opened
        finally:
            ttnn.SetDefaultDevice(default)
            ttnn.close_device(opened)


@contextlib.contextmanager
def _fabric_and_dispatch(ttnn: Any, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Sets the fabric up, and gives the keywords that open the device."""
    keywords = dict(parameters)
    fabric = {name: value for key, name in FABRIC_PARAMETERS.items() if (value := keywords.pop(key, None)) is not None}
    if fabric.get("config") is True:  # as older tests say it
        fabric["config"] = ttnn.FabricConfig.FABRIC_1D
    has_fabric = bool(fabric.get("config"))
    if "fabric_config" not in parameters and (idle := [key for key in NEED_FABRIC if parameters.get(key) is not None]):
        pytest.fail(f"device_params has {idle[0]}, which does nothing without a fabric_config", False)
    keywords = _with_dispatch(ttnn, keywords, fabric.get("fabric_tensix_config"), has_fabric)
    if has_fabric:
        ttnn.set_fabric_config(**fabric)
    try:
        yield keywords
    finally:
        if has_fabric:
            ttnn.set_fabric_config(ttnn.FabricConfig.DISABLED)


def _with_dispatch(ttnn: Any, keywords: dict[str, Any], fabric_tensix: Any, has_fabric: bool) -> dict[str, Any]:
    """As `get_updated_device_params` in TT-Metal's tests/scripts/common.py."""
    kind, axis = keywords.pop("dispatch_core_type", None), keywords.pop("dispatch_core_axis", None)
    if keywords.get("dispatch_core_config") is not None:
        if kind is not None or axis is not None:
            pytest.fail("give dispatch_core_config, or dispatch_core_type and dispatch_core_axis, not both", False)
        return keywords
    if kind is None and axis is None and fabric_tensix is None:
        return keywords
    may_use_row = has_fabric and fabric_tensix is not None  # ttnn itself refuses a row without MUX
    if axis == ttnn.DispatchCoreAxis.ROW and ttnn.get_arch_name() == "blackhole" and not may_use_row:
        axis = ttnn.DispatchCoreAxis.COL
    return keywords | {"dispatch_core_config": ttnn.DispatchCoreConfig(kind, axis, fabric_tensix)}


def _module_parameters(node: Any) -> Any:
    marker = node.get_closest_marker("use_module_device")
    return _argument_of(marker, "device_params") if marker and (marker.args or marker.kwargs) else {}


def _argument_of(marker: pytest.Mark, name: str) -> Any:
    values = [*marker.args, *marker.kwargs.values()]
    if len(values) != 1 or marker.kwargs.keys() - {name}:
        pytest.fail(f"{marker.name} takes one argument, `{name}`, not {marker.kwargs or marker.args}", False)
    return values[0]


def _if_large_enough(request: pytest.FixtureRequest, opened: Any) -> Any:
    grid = opened.compute_with_storage_grid_size()
    for size in (_argument_of(marker, "size") for marker in request.node.iter_markers("requires_grid_size")):
        if grid.x * grid.y < size if isinstance(size, int) else (grid.x < size[0] or grid.y < size[1]):
            pytest.skip(f"the test needs {size} cores, and the device has {grid.x}x{grid.y}")
    return opened
