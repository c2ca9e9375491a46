import numpy as np
import pytest

from scaled_relu import scaled_relu, to_device, to_host

pytestmark = pytest.mark.use_module_device  # ttcpu's `device` fixture, opened once for this file


# One tile; part of a tile; and more tiles than the card has cores.
@pytest.mark.parametrize("shape", [(32, 32), (5, 70), (416, 416)])
def test_scaled_relu(device, shape):
    x = np.random.default_rng(0).integers(-100, 100, shape).astype(np.float32)  # bfloat16 holds these exactly

    y = to_host(scaled_relu(to_device(x, device)))

    np.testing.assert_array_equal(y, 2 * np.maximum(x, 0))
