"""Kernels that stay on the grid and take commands. docs/resident.md is the manual."""

from ttcpu.resident._explain import ResidentError
from ttcpu.resident._jobs import Job
from ttcpu.resident._programs import Graph, Stream
from ttcpu.resident._registers import Register
from ttcpu.resident._runtime import Runtime

__all__ = ["Graph", "Job", "Register", "ResidentError", "Runtime", "Stream"]
