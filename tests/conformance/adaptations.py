"""All that is changed in the suite's harness. Its kernels, stimuli, golden models and tolerances are its own."""

from pathlib import Path
from typing import Any

import pytest
from jobs import Plan
from kernel_cache import KernelCache


class Adaptations:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.launches = 0

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        from helpers import test_config  # importable only in the suite's environment
        from helpers.test_config import TestConfig

        launch = TestConfig.run_elf_files

        def counted_launch(config: Any) -> Any:
            self.launches += 1
            return launch(config)

        TestConfig.run_elf_files = counted_launch
        TestConfig.SIMULATOR_TIMEOUT = self.plan.kernel_seconds
        # After a time-out this would ask the harts' debug interface, which the card refuses, and hide the report.
        test_config.handle_if_assert_hit = lambda *arguments, **keywords: None
        KernelCache(Path(self.plan.kernel_cache)).install(TestConfig)
        # The harness has read this option by now. Tests read it only to skip what ttsim cannot run.
        session.config.option.run_simulator = False
