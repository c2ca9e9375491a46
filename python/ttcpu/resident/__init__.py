"""Kernels that stay on the grid and take commands, and C or Linux on Blackhole's X280 cores. See docs/resident.md."""

from ttcpu.resident._explain import ResidentError
from ttcpu.resident._jobs import Job
from ttcpu.resident._linux.build import compile_program
from ttcpu.resident._linux.process import Process
from ttcpu.resident._linux.system import Linux
from ttcpu.resident._programs import Graph, Stream
from ttcpu.resident._regions import Region
from ttcpu.resident._registers import Register
from ttcpu.resident._runtime import Runtime
from ttcpu.resident._x280 import (
    Cluster,
    Image,
    X280Error,
    cached,
    compile_image,
    dram_offset,
    uncached,
    usable_clusters,
)

__all__ = [
    "Cluster",
    "Graph",
    "Image",
    "Job",
    "Linux",
    "Process",
    "Region",
    "Register",
    "ResidentError",
    "Runtime",
    "Stream",
    "X280Error",
    "cached",
    "compile_image",
    "compile_program",
    "dram_offset",
    "uncached",
    "usable_clusters",
]
