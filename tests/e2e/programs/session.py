"""A test session with a hanging kernel and a faulting one, and good tests after them."""

import pytest
import ttnn
from custom import first_value, kernel, launch, tile_on


def kernels_run(device):
    flag = tile_on(device, values=[1] * 1024)
    launch(flag, kernel("wait_for_flag", "BRISC", arguments=[flag.buffer_address()]))
    return first_value(flag) == 2


def test_hang(device):
    tile = tile_on(device, dtype=ttnn.bfloat16)
    launch(tile, kernel("wait_for_page", "BRISC"))
    first_value(tile)
    print("went on after the hang")


def test_good_after_the_hang(device):
    assert kernels_run(device)


@pytest.mark.use_module_device
@pytest.mark.parametrize("name", ["wild_store", "healthy"], ids=["bad one", "good one"])
def test_never_waits(device, name):
    launch(tile_on(device, dtype=ttnn.bfloat16), kernel(name, "BRISC"))


@pytest.mark.use_module_device
def test_good_on_the_device_that_faulted(device):
    assert kernels_run(device)
