import ttcpu

ttcpu.use()  # first: it picks the real card or the virtual one, and on a Mac or Windows moves into a container

import numpy as np
import ttnn

from scaled_relu import scaled_relu, to_device, to_host

device = ttnn.open_device(device_id=0)
x = np.tile(np.arange(-4, 4, dtype=np.float32), (64, 8))
y = to_host(scaled_relu(to_device(x, device)))
ttnn.close_device(device)

print("x =", x[0, :8])
print("y =", y[0, :8])
