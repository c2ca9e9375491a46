"""The choice between a real card and the virtual one, and the line that tells the user of it."""

import math
import sys
import time

from ttcpu import _container
from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._config.checks import Checks
from ttcpu._config.settings import Settings
from ttcpu._install import host
from ttcpu._launch.environment import card_environment, real_card_environment


def is_real(settings: Settings) -> bool:
    """A real card is used if there is one, unless a setting needs the virtual one. TTCPU_DEVICE overrules, or fails."""
    if settings.device != "real":
        return settings.device is None and not settings.needs_virtual() and bool(host.real_cards())
    if reasons := settings.needs_virtual():
        raise UsageError(f"TTCPU_DEVICE=real forbids the virtual card, which {reasons[0]} needs")
    if not host.real_cards():
        raise TtcpuError(
            f"TTCPU_DEVICE=real, but there is no card in {host.DRIVER_DEVICES}. "
            "Check that Tenstorrent's driver is loaded and, in a container, that the device is passed in."
        )
    return True


def needs_container(settings: Settings) -> bool:
    return not is_real(settings) and _container.is_needed()


def make_folders_for_container(settings: Settings) -> None:
    """Only a folder that exists is mounted."""
    if settings.profile:
        from ttcpu._profile.folder import prepare

        prepare(settings.profile)
    if settings.save_mlir:
        from ttcpu._driver.mlir import check_folder

        check_folder(settings.save_mlir)


def enter(settings: Settings, *, quietly: bool = False) -> bool:
    """Set this process's environment for the chosen card, and say which it is. True if it is real."""
    real = is_real(settings)
    if real:
        variables.update(real_card_environment(settings))
    else:
        _start_checks(settings.checks)
        variables.update(card_environment(settings))
    if settings.profile:
        from ttcpu._profile.folder import start_run

        start_run(settings.profile)
    if settings.save_mlir:
        from ttcpu._driver.mlir import check_folder

        check_folder(settings.save_mlir)
    if settings.driver:
        variables.SIMULATOR.set(None)
    start_record(settings)
    if not quietly:
        announce(settings)
    variables.ANNOUNCED.set(_choice(settings))
    return real


def _start_checks(checks: Checks) -> None:
    variables.update(checks.as_variables())  # which removes such as TTCPU_CHECK=no
    if checks.timeout is not None:  # a program that another has started gets no more time than that has
        deadline = min(time.time() + checks.timeout, float(variables.DEADLINE.text() or math.inf))
        variables.DEADLINE.set(f"{deadline:.3f}")
    if checks.gdb is not None:
        variables.OPERATION_TIMEOUT.set(None)  # the card may be held for any time
    for path in checks.suppress:
        from ttcpu._reports.suppressions import read_suppressions

        read_suppressions(path)  # so that a bad line is told now
    if checks.report:
        from ttcpu._reports.report_file import start_file

        start_file(checks.report)
    if checks.coverage:
        from ttcpu._reports import coverage

        coverage.start_file(checks.coverage)


def start_record(settings: Settings) -> None:
    if settings.record:
        from ttcpu._record.recorder import start_file

        start_file(settings.record, _choice(settings))


def announce(settings: Settings) -> None:
    if variables.ANNOUNCED.text() != _choice(settings):
        print(f"ttcpu: {describe(settings)}", file=sys.stderr, flush=True)


def describe(settings: Settings) -> str:
    if is_real(settings) or not host.real_cards():
        return _choice(settings)
    reason = "TTCPU_DEVICE=virtual" if settings.device else settings.needs_virtual()[0]
    return f"{_choice(settings)}, not the real one, because of {reason}"


def _choice(settings: Settings) -> str:
    if is_real(settings):
        return f"real card ({', '.join(map(str, host.real_cards()))})"
    return f"virtual card ({settings.card.name})"
