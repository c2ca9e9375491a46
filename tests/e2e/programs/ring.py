"""Two processors of one core share a ring, and order it with nothing but two words that they poll."""

import ttnn
from custom import first_value, kernel, launch, tile_on

device = ttnn.open_device(device_id=0)
tile = tile_on(device)
launch(tile, *(kernel("ring", each, arguments=[tile.buffer_address()]) for each in ("BRISC", "NCRISC")))
print("sum", first_value(tile))
ttnn.close_device(device)
