"""What the user chose, from arguments and the environment, checked before anything starts."""

import os
from pathlib import Path
from typing import NamedTuple

from ttcpu import _driver
from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import DEFAULT_CARD, Card, find_card
from ttcpu._cards.cluster import Port, wiring
from ttcpu._cards.harvest import parse_harvest
from ttcpu._cards.link_down import parse_link_down
from ttcpu._config.checks import Checks, choose_checks
from ttcpu._profile.option import choose_profile

MAX_THREADS = 256
SIMD_PATHS = ("scalar", "sse", "avx2", "avx512")


class Settings(NamedTuple):
    card: Card
    harvest: str | None  # None is the real card's
    threads: int | None  # None is every usable core
    simd: str | None  # None is the best that the processor has
    slow_dispatch: bool
    device: str | None = None  # "real" or "virtual"; None is a real card if there is one
    card_flags: tuple[str, ...] = ()  # those on the command line that describe the virtual card
    record: Path | None = None
    links_down: tuple[Port, ...] = ()  # one end of each
    checks: Checks = Checks()
    clock: str | None = None  # "host" or "free"; None is "host"
    profile: Path | None = None  # the folder
    driver: bool = False  # the card is reached through a stand-in for the kernel driver
    save_mlir: Path | None = None

    def needs_virtual(self) -> list[str]:
        """The settings in force that no real card can honour, as the user spells them. Add each such one here."""
        in_force = {
            **dict.fromkeys(self.card_flags, True),
            "TTCPU_LINK_DOWN": bool(self.links_down),
            "--driver": self.driver,
            **self.checks.needs_virtual(),
            "--profile": self.profile is not None,
            "TT_METAL_SIMULATOR": bool(os.environ.get("TT_METAL_SIMULATOR")),  # as under `ttcpu run` or `ttcpu env`
        }
        return [name for name, is_on in in_force.items() if is_on]

    def variables_for_any_card(self) -> dict[str, str]:
        """The settings that hold on a real card too."""
        slow_dispatch = 1 if self.slow_dispatch else None
        return _as_text({"TT_METAL_SLOW_DISPATCH_MODE": slow_dispatch, "TTCPU_SAVE_MLIR": self.save_mlir})

    def variables(self) -> dict[str, str]:
        """The settings as the library and TT-Metal read them."""
        values: dict[str, object] = {
            "TTCPU_CARD": self.card.name,
            "TTCPU_WIRING": self.card.cluster and wiring(self.card.chip, self.card.cluster, self.links_down),
            "TTCPU_LINK_DOWN": ",".join(f"{chip}:{channel}" for chip, channel in self.links_down) or None,
            "TTCPU_HARVEST": self.harvest,
            "TTCPU_THREADS": self.threads,
            "TTCPU_SIMD": self.simd,
            "TTCPU_CLOCK": self.clock,
            "TTCPU_PROFILE": self.profile,
        }
        return _as_text(values | self.checks.variables()) | self.variables_for_any_card()


def choose_settings(
    card: str | os.PathLike[str] | None = None,
    harvest: str | None = None,
    threads: int | str | None = None,
    slow_dispatch: bool = False,
    link_down: str | None = None,
    checks: Checks | None = None,
    profile: str | None = None,
    driver: bool = False,
    save_mlir: str | os.PathLike[str] | None = None,
) -> Settings:
    """An argument wins over its environment variable."""
    card = _argument_or_variable(card, "TTCPU_CARD")
    chosen_card = DEFAULT_CARD if card is None else find_card(card)
    harvest = _argument_or_variable(harvest, "TTCPU_HARVEST")
    link_down = _argument_or_variable(link_down, "TTCPU_LINK_DOWN")
    checks = checks or choose_checks()
    if (save_mlir := _argument_or_variable(save_mlir, "TTCPU_SAVE_MLIR")) == "":
        raise UsageError("--save-mlir needs the name of a folder")
    return Settings(
        card=chosen_card,
        harvest=None if harvest is None else parse_harvest(harvest, chosen_card),
        threads=_thread_count(_argument_or_variable(threads, "TTCPU_THREADS")),
        simd=_one_of(_argument_or_variable(None, "TTCPU_SIMD"), SIMD_PATHS, "TTCPU_SIMD"),
        slow_dispatch=slow_dispatch or "TT_METAL_SLOW_DISPATCH_MODE" in os.environ,
        device=_one_of(_argument_or_variable(None, "TTCPU_DEVICE"), ("real", "virtual"), "TTCPU_DEVICE"),
        checks=checks,
        profile=choose_profile(profile, checks),
        clock=_one_of(_argument_or_variable(None, "TTCPU_CLOCK"), ("host", "free"), "TTCPU_CLOCK"),
        record=record_file(os.environ.get("TTCPU_RECORD") or None),
        links_down=() if link_down is None else parse_link_down(link_down, chosen_card),
        driver=driver or _driver.root_folder() is not None,
        save_mlir=record_file(save_mlir),
    )


def record_file(name: str | None) -> Path | None:
    return None if name is None else Path(os.path.abspath(os.path.expanduser(name)))


def _as_text(values: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}


def _argument_or_variable(argument: object, variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None if argument is None else str(argument).strip()


def _one_of(text: str | None, choices: tuple[str, ...], what: str) -> str | None:
    if text is None:
        return None
    if text.lower() not in choices:
        raise UsageError(f"{what} must be {' or '.join(map(repr, choices))}, or left out, not {text!r}")
    return text.lower()


def _thread_count(text: str | None) -> int | None:
    if text is None:
        return None
    if not text.isdecimal() or not 1 <= int(text) <= MAX_THREADS:
        raise UsageError(f"threads (TTCPU_THREADS) must be a whole number from 1 to {MAX_THREADS}, not {text!r}")
    return int(text)
