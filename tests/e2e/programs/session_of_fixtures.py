"""The fixtures, used as TT-Metal's own tests use them."""

import os

import pytest
import ttnn


@pytest.mark.parametrize("device_params", [{"l1_small_size": 16384}], indirect=True)
def test_device(device, silicon_arch_name, silicon_arch_blackhole, reset_seeds):
    assert ttnn.get_memory_view(device, ttnn.BufferType.L1_SMALL).total_bytes_per_bank == 16384
    assert ttnn.GetDefaultDevice().id() == device.id()
    assert int(os.environ["TTCPU_THREADS"]) == max(len(os.sched_getaffinity(0)) // 2, 1)


@pytest.mark.parametrize("mesh_device", [(1, 1), 2], indirect=True)
def test_mesh(mesh_device):
    assert tuple(mesh_device.shape) == (1, 1)


def test_other_chip(silicon_arch_name, silicon_arch_wormhole_b0):
    raise AssertionError
