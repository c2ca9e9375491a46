"""What the fixtures ask of ttnn, with a module in its place that notes the calls."""

import subprocess
import sys

import pytest

TTNN = """
from types import SimpleNamespace as Object
calls = []
DispatchCoreAxis, FabricConfig = Object(ROW="row", COL="column"), Object(FABRIC_1D="1d", DISABLED="off")
def get_arch_name(): return "blackhole"
def DispatchCoreConfig(*arguments): return arguments
def set_fabric_config(*off, **keywords): calls[:] = [] if off else [keywords]
def GetDefaultDevice(): pass
def SetDefaultDevice(device): pass
def close_device(device): pass
def CreateDevice(number, **keywords):
    return Object(keywords=keywords, compute_with_storage_grid_size=lambda: Object(x=11, y=10))
"""
OPENING = """
import pytest, ttnn
MUX, ROW = {"fabric_config": True, "fabric_tensix_config": "mux"}, {"dispatch_core_axis": "row"}
FABRIC = [{"config": "1d", "fabric_tensix_config": "mux"}]

@pytest.mark.parametrize("device_params, dispatch, fabric", [
    ({}, None, []),
    (ROW, (None, "column", None), []),
    (ROW | {"fabric_config": "1d"}, (None, "column", None), [{"config": "1d"}]),
    (ROW | MUX, (None, "row", "mux"), FABRIC),
    (MUX, (None, None, "mux"), FABRIC),
    (MUX | {"dispatch_core_config": "own"}, "own", FABRIC),
    ({"fabric_config": None, "reliability_mode": "relaxed"}, None, []),
], indirect=["device_params"])
def test_it(device, dispatch, fabric):
    assert device.keywords == ({"dispatch_core_config": dispatch} if dispatch else {})
    assert ttnn.calls == fabric
"""
WITH_PARAMETERS = '@pytest.mark.parametrize("device_params", [{}], indirect=True)'
REFUSALS = {
    WITH_PARAMETERS.format({"reliability_mode": 1}): "does nothing without a fabric_config",
    WITH_PARAMETERS.format({"dispatch_core_config": 1, "dispatch_core_axis": 1}): "not both",
    "@pytest.mark.use_module_device({'l1_small_size': 1})": "only as the module's `pytestmark`",
    "@pytest.mark.use_module_device(l1_small_size=1)": "use_module_device takes one argument, `device_params`",
    "@pytest.mark.requires_grid_size(8, 20)": "requires_grid_size takes one argument, `size`",
    "@pytest.mark.requires_grid_size(size=[8, 20])": "the test needs [8, 20] cores",
}


@pytest.fixture
def session(tmp_path, cached_sfpi):
    def call(tests):
        (tmp_path / "ttnn.py").write_text(TTNN)
        (tmp_path / "test_it.py").write_text(tests)
        command = [sys.executable, "-m", "pytest", "-rs", "--tb=short", "-pno:xdist", "test_it.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return call


def test_the_fabrics_tensix_setting_reaches_the_dispatch_configuration(session):
    assert "= 7 passed" in (output := session(OPENING)), output


def test_what_would_have_no_effect_is_refused(session):
    tests = (f"{marker}\ndef test_{n}(device): pass\n" for n, marker in enumerate(REFUSALS))
    output = session("import pytest\n" + "".join(tests))
    assert "passed" not in output
    assert [message for message in REFUSALS.values() if message not in output] == []
