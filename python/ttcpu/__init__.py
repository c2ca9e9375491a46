"""A virtual Tenstorrent card. Call `ttcpu.use()` before `import ttnn`."""

from ttcpu._use import use

__all__ = ["__version__", "use"]
__version__ = "0.1.0"
