"""What every other package may use: errors, the cache, progress and paths."""
