"""The `ttcpu` command. Each subcommand imports what it needs, so that `run` starts quickly."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence

from ttcpu import __version__
from ttcpu._cards import CARDS, DEFAULT_CARD
from ttcpu._errors import TtcpuError, UsageError
from ttcpu._settings import MAX_THREADS, Settings, choose_settings

DEFAULT_PROMPT = "Once upon a time, a small computer"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        status: int = options.action(options)
    except TtcpuError as error:
        print(f"ttcpu: error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return _die_of(signal.SIGINT)
    except BrokenPipeError:
        return _die_of(signal.SIGPIPE)
    return status


def _die_of(number: signal.Signals) -> int:
    """With no traceback, and so that a calling shell sees the signal."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ttcpu", description="A virtual Tenstorrent card.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"ttcpu {__version__}")
    subcommands = parser.add_subparsers(required=True, metavar="SUBCOMMAND")

    def subcommand(name: str, action: Callable[[argparse.Namespace], int], text: str) -> argparse.ArgumentParser:
        added = subcommands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(action=action)
        return added

    run = _with_card_options(subcommand("run", _run, "run a script or a command on a real or the virtual card"))
    run.usage = "ttcpu run [OPTIONS] SCRIPT.py|COMMAND [ARGS...]"
    run.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT.py|COMMAND", help="with its own arguments")
    demo = _with_card_options(subcommand("demo", _demo, "stream text from distilgpt2 on the virtual card"))
    demo.add_argument("prompt", nargs="?", default=DEFAULT_PROMPT, metavar="PROMPT", help="the text to continue")
    subcommand("setup", _setup, "fetch the kernel compiler, if this machine lacks it")
    subcommand("doctor", _doctor, "check the installation")
    subcommand("cards", _cards, "list the cards")
    _with_card_options(subcommand("env", _env, "print the card's environment, for a shell to eval"))
    return parser


def _with_card_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("--card", metavar="NAME", help=f"one of `ttcpu cards` (default: {DEFAULT_CARD.name})")
    add(
        "--harvest",
        metavar="none|N[,N]",
        help="the disabled Tensix columns (Blackhole) or rows (Wormhole), in NoC 0 coordinates (default: as sold)",
    )
    add("--threads", metavar="N", help=f"host threads, 1 to {MAX_THREADS} (default: every usable core)")
    add("--slow-dispatch", action="store_true", help="the host launches kernels, not the card's dispatch firmware")
    return parser


def _settings(options: argparse.Namespace) -> Settings:
    settings = choose_settings(options.card, options.harvest, options.threads, options.slow_dispatch)
    given = (name for name in ("card", "harvest", "threads") if getattr(options, name) is not None)
    return settings._replace(card_flags=tuple(f"--{name}" for name in given))


def _run(options: argparse.Namespace) -> int:
    from ttcpu._run import run

    command = options.command
    run(_settings(options), command[1:] if command[:1] == ["--"] else command)


def _demo(options: argparse.Namespace) -> int:
    from ttcpu._demo.command import demo

    demo(_settings(options), options.prompt)
    return 0


def _setup(_options: argparse.Namespace) -> int:
    from ttcpu import _host
    from ttcpu._sfpi import ensure_sfpi

    _host.check_platform()
    _host.check_python()
    print(f"ready: {ensure_sfpi(_host.find_ttnn())}")
    return 0


def _doctor(_options: argparse.Namespace) -> int:
    from ttcpu._doctor import doctor

    return doctor()


def _cards(_options: argparse.Namespace) -> int:
    for card in CARDS:
        columns, rows = card.grid
        default = " (default)" if card is DEFAULT_CARD else ""
        print(f"{card.name:8} {card.chip.name:10} {columns}x{rows} Tensix cores, {card.description}{default}")
    return 0


def _env(options: argparse.Namespace) -> int:
    from ttcpu._environment import card_environment

    settings = _settings(options)
    if settings.device == "real":
        raise UsageError("TTCPU_DEVICE=real forbids the virtual card, which `ttcpu env` sets up")
    for name, value in card_environment(settings).items():
        print(f"export {name}={shlex.quote(value)}")
    return 0
