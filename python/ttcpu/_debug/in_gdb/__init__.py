"""Runs inside GDB."""
