"""C on Blackhole's X280 cores. See docs/x280.md."""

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

__all__ = ["Cluster", "Image", "X280Error", "cached", "compile_image", "dram_offset", "uncached", "usable_clusters"]
