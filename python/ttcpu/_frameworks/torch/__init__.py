"""`torch.compile(model, backend="ttcpu")`: ATen's operations in TT-NN, and the rest on the CPU."""
