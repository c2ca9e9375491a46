"""What a run needs on this machine: ttnn, the kernel compiler and the card's library."""
