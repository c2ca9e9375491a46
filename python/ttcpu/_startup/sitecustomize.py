"""Runs at the start of every Python under `ttcpu run`, through PYTHONPATH, and guards Ctrl-C in those that use ttnn."""

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(__file__)


class GuardBeforeTtnn:
    """An import finder that finds nothing: it only notices ttnn."""

    def __init__(self) -> None:
        self.waiting = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "ttnn" and self.waiting:
            self.waiting = False
            # By its path, because this Python need not be the one that ttcpu is installed for.
            spec = importlib.util.spec_from_file_location("ttcpu_interrupt", os.path.join(HERE, "..", "_interrupt.py"))
            if spec and spec.loader:
                module = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(module)
                module.guard_interrupts()


def run_hidden_sitecustomize() -> None:
    """This file hides any other of its name, which must still run."""
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, GuardBeforeTtnn())
sys.path[:] = [folder for folder in sys.path if folder != HERE]  # so that no copy of this file finds this one
run_hidden_sitecustomize()
