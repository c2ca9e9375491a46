"""Puts the test session on a card, as late as can be: when an option asks for one, or else when ttnn is imported."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

import pytest

from ttcpu import _container
from ttcpu._base.errors import TtcpuError
from ttcpu._pytest import options

# With one of these, the user has chosen what ttnn runs on.
CHOSEN_ELSEWHERE = ("TT_METAL_SIMULATOR", "TT_METAL_MOCK_CLUSTER_DESC_PATH")


class Card:
    """Also an import finder, which only notices ttnn."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.options: dict[str, Any] = {}
        self.problem: TtcpuError | None = None  # why there is none; it fails only the tests that ask for a device
        self.timeout: float | None = None
        self._entered = self._started = self._finding = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name != "ttnn" or self._finding or self._started:
            return None
        self._finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec is None and _container.is_needed():
            self.before_ttnn()
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):  # looking for it is not using it
            execute = spec.loader.exec_module

            def prepare_and_execute(module: ModuleType) -> None:
                self.before_ttnn()
                execute(module)

            spec.loader.exec_module = prepare_and_execute  # type: ignore[method-assign]
        return spec

    def configure(self) -> None:
        """Before pytest-xdist starts its workers, which inherit the environment."""
        self.options = options.chosen(self.config)
        if "ttnn" in sys.modules and not self._started:
            if self.options and "TT_METAL_SIMULATOR" not in os.environ:
                raise pytest.UsageError("ttcpu: ttnn was imported before pytest's plug-ins; use `ttcpu run pytest`")
            self.before_ttnn()
        elif self.options:
            self._enter()

    def before_ttnn(self) -> None:
        if self._started:
            return
        self._started = True
        _share_cores()
        if self.options or not ("ttnn" in sys.modules and hasattr(sys.modules["ttnn"], "Tensor")):
            self._enter()
        if "TTCPU_REPORTER" in os.environ:
            from ttcpu._bridge.host_channels import allow_remote_chips
            from ttcpu._bridge.interrupt import guard_interrupts
            from ttcpu._pytest.verdicts import Verdicts

            with self.uncaptured():  # the watchdog inherits standard error
                guard_interrupts()
            allow_remote_chips()
            Verdicts.install(self)
        if not self.problem:
            from ttcpu._bridge.operations import start_features
            from ttcpu._pytest.replay import Replay

            start_features()
            self.config.pluginmanager.register(Replay(self), "ttcpu-replay")

    def _enter(self) -> None:
        if self._entered or (not self.options and any(map(os.environ.get, CHOSEN_ELSEWHERE))):
            return
        self._entered = True
        try:
            self._enter_with_options()
        except TtcpuError as error:
            if self.options or "TTCPU_DEVICE" in os.environ:
                raise pytest.UsageError(f"ttcpu: {error}") from None
            self.problem = error

    def _enter_with_options(self) -> None:
        from ttcpu._config.checks import choose_checks, seconds
        from ttcpu._config.settings import choose_settings
        from ttcpu._launch import switch

        given = self.options.get
        if given("--card-timeout") is not None:
            self.timeout = seconds(self.options["--card-timeout"], "--card-timeout")
        checks = choose_checks(
            check=given("--check", False), check_numerics=given("--check-numerics", False), shuffle=given("--shuffle")
        )
        flags = tuple(flag for flag in ("--card", "--card-timeout") if flag in self.options)
        settings = choose_settings(given("--card"), checks=checks)._replace(card_flags=flags)
        if switch.needs_container(settings):
            self._move_to_container()
        # The line that says which card it is, and the progress of a first set-up, are shown once.
        is_first_worker = os.environ.get("PYTEST_XDIST_WORKER", "gw0") == "gw0"
        with self.uncaptured() if is_first_worker else contextlib.nullcontext():
            switch.enter(settings)

    def _move_to_container(self) -> None:
        from ttcpu._container.carry import carry_this_program

        if "PYTEST_XDIST_WORKER" in os.environ:
            raise TtcpuError("a worker cannot move into the Linux container; give --card, or use `ttcpu run pytest`")
        if capture := self.config.pluginmanager.get_plugin("capturemanager"):
            capture.stop_global_capturing()
        carry_this_program()

    def uncaptured(self) -> Any:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else contextlib.nullcontext()


def _share_cores() -> None:
    """Between pytest-xdist's workers, each of which has a card of its own."""
    if (workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT")) and hasattr(os, "sched_getaffinity"):
        from ttcpu._config.settings import MAX_THREADS

        share = len(os.sched_getaffinity(0)) // int(workers)
        os.environ["TTCPU_THREADS"] = os.environ.get("TTCPU_THREADS") or str(min(max(share, 1), MAX_THREADS))


CARD = pytest.StashKey[Card]()
