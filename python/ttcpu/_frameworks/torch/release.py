"""The releases of ttnn that the lowerings are checked with. They differ in which operations keep a float32."""

import importlib.metadata

from torch.torch_version import TorchVersion

LEAST_TTNN = "0.81"


def installed_ttnn() -> TorchVersion:
    return TorchVersion(importlib.metadata.version("ttnn"))
