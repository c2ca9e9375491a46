"""Mistakes that span two chips: `pytest tests/faults/across_chips.py --check --card p300`."""

import pytest
import ttnn
from run import HERE, row

from ttcpu import kernel_path
from ttcpu._reports import survival

CORE = ttnn.CoreCoord(0, 0)
SHARD = ttnn.ShardSpec(row(1), (32, 32), ttnn.ShardOrientation.ROW_MAJOR)
IN_L1 = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, SHARD)


@pytest.fixture(scope="module")
def mesh():
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    opened = ttnn.open_mesh_device(ttnn.MeshShape(1, 2))
    yield opened
    ttnn.close_mesh_device(opened)


def report_of(mesh, chips, waits_first):
    tile, inbox = (ttnn.empty([32, 32], ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, IN_L1) for _ in range(2))
    arrived = ttnn.create_global_semaphore(mesh, row(1), 0)
    ttnn.synchronize_device(mesh)
    place = mesh.worker_core_from_logical_core(CORE)
    common = [tile.buffer_address(), inbox.buffer_address(), ttnn.get_global_semaphore_address(arrived)]
    places, programs = [ttnn.MeshCoordinate(0, n) for n in range(2)], ttnn.MeshProgramDescriptor()
    for n in chips:
        program, arguments = ttnn.ProgramDescriptor(), ttnn.RuntimeArgs()
        route = ttnn.setup_fabric_connection(*map(mesh.get_fabric_node_id, places), 0, program, CORE) if n == 0 else []
        arguments[0][0] = [int(n == 0), int(waits_first), *common, place.x, place.y, *route]
        source, config = kernel_path(HERE / "chips/send_and_copy.cpp"), ttnn.WriterConfigDescriptor()
        program.kernels = [ttnn.KernelDescriptor(source, core_ranges=row(1), runtime_args=arguments, config=config)]
        programs[ttnn.MeshCoordinateRange(places[n], places[n])] = program
    with survival.survivor.holding():
        ttnn.generic_op([tile, inbox], programs)
        ttnn.synchronize_device(mesh)
        return str(survival.survivor.take()[0] or "")


def test_a_signal_over_the_fabric_orders_the_data(mesh):
    assert report_of(mesh, chips=[0, 1], waits_first=True) == ""


def test_reading_before_the_signal_is_a_race(mesh):
    report = report_of(mesh, chips=[0, 1], waits_first=False)
    assert "error[data-race]" in report and "send_and_copy.cpp:28" in report, report


def test_a_chip_that_never_joins_is_named(mesh):
    report = report_of(mesh, chips=[1], waits_first=True)
    absent = mesh.get_device_id(ttnn.MeshCoordinate(0, 0))
    assert "error[deadlock]" in report and "send_and_copy.cpp:27" in report, report
    assert f"never launched on chip {absent}." in report
