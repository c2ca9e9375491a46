"""The errors that a user can mend."""


class TtcpuError(RuntimeError):
    """Its message names the cause, so the command prints it without a traceback."""

    exit_status = 1


class UsageError(TtcpuError, ValueError):
    """An argument or a setting is wrong."""

    exit_status = 2


class UnreachableError(TtcpuError):
    """A download could not be had, so another source is worth a try."""
