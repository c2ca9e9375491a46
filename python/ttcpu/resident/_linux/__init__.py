"""Linux on a cluster of X280 harts. See docs/linux.md."""
