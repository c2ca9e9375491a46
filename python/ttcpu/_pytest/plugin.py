"""The entry point."""

import sys
from collections.abc import Generator

import pytest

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
        sys.meta_path.insert(0, card)
        config.add_cleanup(lambda: sys.meta_path.remove(card) if card in sys.meta_path else None)
    return config.stash[CARD]
