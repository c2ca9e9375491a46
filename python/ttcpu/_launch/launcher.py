"""Runs the script tt-run as it is. That imports ttnn, which would import torch and take seconds longer."""

import runpy
import sys

from ttcpu._bridge.tracer import defer_tracer

if __name__ == "__main__":
    del sys.argv[0], sys.path[0]  # the user's folder is no place for tt-run's modules
    defer_tracer()
    runpy.run_path(sys.argv[0], run_name="__main__")
