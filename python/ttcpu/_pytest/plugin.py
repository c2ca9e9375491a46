"""The entry point."""

from collections.abc import Generator

import pytest

from ttcpu import _container
from ttcpu._bridge import imports
from ttcpu._pytest import fixtures, options
from ttcpu._pytest.card import CARD, Card


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    card = _card_of(early_config)
    card.options = options.peek(args)
    paths = early_config.known_args_namespace.file_or_dir  # it has taken the `p150` of `--card p150` for one
    for flag, value in card.options.items():
        if flag in args and value in paths:
            paths.remove(value)
    try:
        yield
    finally:
        options.add_the_free_ones(parser, args)


@pytest.hookimpl(tryfirst=True)  # so that a conftest.py's `ttcpu.use()` finds the options' card already chosen
def pytest_configure(config: pytest.Config) -> None:
    for marker in fixtures.MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(fixtures, "ttcpu-fixtures")
    _card_of(config).configure()


def _card_of(config: pytest.Config) -> Card:
    if CARD not in config.stash:
        card = config.stash[CARD] = Card(config)
        imports.before("ttnn", card.before_ttnn)
        if _container.is_needed():
            imports.if_missing("ttnn", card.before_ttnn)
        config.add_cleanup(lambda: imports.forget(card.before_ttnn))
    return config.stash[CARD]
