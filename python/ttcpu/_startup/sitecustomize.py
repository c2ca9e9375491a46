"""Runs at the start of every Python under `ttcpu run`, through PYTHONPATH, and prepares those that use ttnn."""

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(__file__)
NEED_DRIVER = ("jax_plugins.libtt", "tt_smi", "tt_check")  # as in _driver/imports.py


class PrepareForTtnn:
    """An import finder that finds nothing: it only notices ttnn, and the packages that need the driver."""

    def __init__(self) -> None:
        self.waiting = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "ttnn" and self.waiting:
            self.waiting = False
            import_ttcpu()
            if os.environ.get("TT_METAL_SIMULATOR") or os.environ.get("TTCPU_DRIVER_ROOT"):
                importlib.import_module("ttcpu._bridge.interrupt").guard_interrupts()
                importlib.import_module("ttcpu._bridge.host_channels").allow_remote_chips()
            importlib.import_module("ttcpu._bridge.operations").start_features()
        elif name in NEED_DRIVER:
            import_ttcpu()
            importlib.import_module("ttcpu._driver.imports").prepare_for(name)


def import_ttcpu() -> None:
    """By its path if need be, because this Python need not be the one that ttcpu is installed for."""
    if importlib.util.find_spec("ttcpu") is None:
        spec = importlib.util.spec_from_file_location("ttcpu", os.path.join(os.path.dirname(HERE), "__init__.py"))
        if spec and spec.loader:
            sys.modules["ttcpu"] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)


def run_hidden_sitecustomize() -> None:
    """This file hides any other of its name, which must still run."""
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, PrepareForTtnn())
sys.path[:] = [folder for folder in sys.path if folder != HERE]  # so that no copy of this file finds this one
run_hidden_sitecustomize()
