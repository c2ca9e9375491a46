"""Each way for a kernel to fail a test, on one device. After each, the card must compute as before."""

import pytest
import ttnn
from custom import first_value, kernel, launch, tile_on

pytestmark = pytest.mark.use_module_device


@pytest.mark.parametrize(
    ("name", "processor"),
    [
        pytest.param(name, processor, id=name)
        for bad in [
            ("unset_argument", "BRISC"),
            ("endless", "BRISC"),
            ("breakpoint", "BRISC"),
            ("wild_load", "NCRISC"),
            ("illegal_instruction_in_math", "TRISC"),
        ]
        for name, processor in (bad, ("add", None))
    ],
)
def test(device, name, processor):
    tile = tile_on(device, values=[3] * 1024, dtype=ttnn.bfloat16)
    if processor:
        launch(tile, kernel(name, processor, arguments=[0]))
    else:
        assert first_value(ttnn.add(tile, tile)) == 6
