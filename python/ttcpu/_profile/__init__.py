"""Estimated times: `ttcpu run --profile` and `ttcpu.profile()`."""
