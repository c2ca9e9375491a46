"""Operations keep to the cores that they are given, judged by where the card saw kernels start."""

import pytest

OPERATIONS = ("reshape tiled", "reshape row-major", "neg", "add", "typecast", "slice row-major")


def cores_in(rectangles):
    return {
        (x, y)
        for left, top, right, bottom in rectangles
        for x in range(left, right + 1)
        for y in range(top, bottom + 1)
    }


def ran_on(observation):
    return set(map(tuple, observation["ran on"]))


@pytest.fixture(scope="module")
def restricted(observe, each_chip):
    return observe("sub_core_grids.py", each_chip)


@pytest.mark.parametrize("grid", ["one range", "disjoint ranges"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_operation_keeps_to_its_sub_core_grids(restricted, operation, grid):
    seen, unrestricted = restricted[operation][grid], restricted[operation]["unrestricted"]
    allowed = cores_in(seen["given"])
    assert seen["right"]
    assert ran_on(seen) <= allowed
    assert all(ran_on(seen) & cores_in([rectangle]) for rectangle in seen["given"])
    assert ran_on(unrestricted) - allowed, "it would have kept to those cores anyway"


@pytest.fixture(scope="module")
def sub_devices(observe, each_chip):
    return observe("sub_devices.py", each_chip)


def test_each_sub_device_runs_its_operation_on_its_own_cores(sub_devices):
    alone, together = sub_devices["alone"], sub_devices["together"]
    assert [seen["right"] for seen in (*alone.values(), together)] == [True] * 3
    assert ran_on(alone["matmul"]) == cores_in([(0, 0, 3, 0)])
    assert ran_on(alone["multiply"]) == cores_in([(0, 2, 3, 2)])
    assert ran_on(together) == cores_in([(0, 0, 3, 0), (0, 2, 3, 2)])


def test_each_sub_device_runs_its_operation_while_the_other_is_busy(sub_devices):
    assert sub_devices["overlapped"] == [{"right": True, "flag": 2}] * 2


def test_large_kernel_needs_a_smaller_worker_l1_size(observe, each_chip):
    seen = observe("large_kernel.py", each_chip)
    assert "too large for kernel config buffer" in seen["default"]["refusal"]
    assert (seen["default"]["value"], seen["default"]["ran on"]) == (0, [])
    assert seen["smaller"] == {"refusal": None, "value": 25000, "ran on": [[0, 0]]}
