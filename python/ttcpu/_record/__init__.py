"""`--record` and `ttcpu diff`."""
