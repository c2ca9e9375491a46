"""What the user chose, from arguments and the environment, checked before anything starts."""

import os
from pathlib import Path
from typing import NamedTuple

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._base.paths import absolute
from ttcpu._cards.catalogue import DEFAULT_CARD, Card, find_card
from ttcpu._cards.cluster import Port
from ttcpu._cards.harvest import parse_harvest
from ttcpu._cards.link_down import parse_link_down
from ttcpu._cards.share import Share, parse_share
from ttcpu._config.checks import Checks, choose_checks

MAX_THREADS = 256
SIMD_PATHS = ("scalar", "sse", "avx2", "avx512")


class Settings(NamedTuple):
    card: Card
    harvest: tuple[int, ...] | None  # the disabled lines; None is the real card's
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
    riscv: str | None = None  # "compile" or "interpret"; None is "compile"
    share: Share | None = None  # in a rank of tt-run

    def needs_virtual(self) -> list[str]:
        """The settings in force that no real card can honour, as the user spells them. Add each such one here."""
        in_force = {
            **dict.fromkeys(self.card_flags, True),
            variables.LINK_DOWN: bool(self.links_down),
            "--driver": self.driver,
            **self.checks.needs_virtual(),
            "--profile": self.profile is not None,
            variables.SIMULATOR: bool(variables.SIMULATOR.text()),  # as under `ttcpu run` or `ttcpu env`
        }
        return [name for name, is_on in in_force.items() if is_on]

    def variables_for_any_card(self) -> dict[str, str]:
        """The settings that hold on a real card too."""
        slow_dispatch = 1 if self.slow_dispatch else None
        return _as_text({variables.SLOW_DISPATCH: slow_dispatch, variables.SAVE_MLIR: self.save_mlir})

    def as_variables(self) -> dict[str, str]:
        """In their clean form, for the processes that the program starts."""
        values: dict[str, object] = {
            variables.CARD: self.card.name,
            variables.LINK_DOWN: ",".join(f"{chip}:{channel}" for chip, channel in self.links_down) or None,
            variables.HARVEST: None if self.harvest is None else ",".join(map(str, self.harvest)) or "none",
            variables.THREADS: self.threads,
            variables.SIMD: self.simd,
            variables.CLOCK: self.clock,
            variables.PROFILE: self.profile,
            variables.SHARE: self.share and self.share.as_text(),
        }
        return _as_text(values | self.checks.as_variables()) | self.variables_for_any_card()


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
    card = variables.CARD.overruled_by(card)
    chosen_card = DEFAULT_CARD if card is None else find_card(card)
    harvest = variables.HARVEST.overruled_by(harvest)
    link_down = variables.LINK_DOWN.overruled_by(link_down)
    checks = checks or choose_checks()
    if (save_mlir := variables.SAVE_MLIR.overruled_by(save_mlir)) == "":
        raise UsageError("--save-mlir needs the name of a folder")
    return Settings(
        card=chosen_card,
        harvest=None if harvest is None else parse_harvest(harvest, chosen_card),
        threads=_thread_count(variables.THREADS.overruled_by(threads)),
        simd=_one_of(variables.SIMD, SIMD_PATHS),
        slow_dispatch=slow_dispatch or variables.SLOW_DISPATCH.exists(),
        device=_one_of(variables.DEVICE, ("real", "virtual")),
        checks=checks,
        profile=_choose_profile(profile, checks),
        clock=_one_of(variables.CLOCK, ("host", "free")),
        record=record_file(variables.RECORD.text()),
        links_down=() if link_down is None else parse_link_down(link_down, chosen_card),
        driver=driver or variables.DRIVER_ROOT.text() is not None,
        save_mlir=record_file(save_mlir),
        riscv=_one_of(variables.RISCV, ("compile", "interpret")),
        share=parse_share(variables.SHARE.text(), chosen_card),
    )


def record_file(name: str | None) -> Path | None:
    return None if name is None else absolute(name)


def profile_folder(name: str | os.PathLike[str]) -> Path:
    if not os.fspath(name).strip():
        raise UsageError("a profile needs the name of a folder")
    return absolute(name)


def _choose_profile(argument: str | None, checks: Checks) -> Path | None:
    name = variables.PROFILE.text() if argument is None else argument
    if name is None:
        return None
    if checks.shuffle is not None:
        raise UsageError(
            "--profile (TTCPU_PROFILE) cannot run with --shuffle, because each sets the card's schedule; "
            "run the program once for each"
        )
    return profile_folder(name)


def _as_text(values: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}


def _one_of(variable: variables.Variable, choices: tuple[str, ...]) -> str | None:
    if (text := variable.text()) is None:
        return None
    if text.lower() not in choices:
        raise UsageError(f"{variable} must be {' or '.join(map(repr, choices))}, or left out, not {text!r}")
    return text.lower()


def _thread_count(text: str | None) -> int | None:
    if text is None:
        return None
    if not text.isdecimal() or not 1 <= int(text) <= MAX_THREADS:
        raise UsageError(f"threads (TTCPU_THREADS) must be a whole number from 1 to {MAX_THREADS}, not {text!r}")
    return int(text)
