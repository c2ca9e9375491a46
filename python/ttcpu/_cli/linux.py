"""`ttcpu linux`: a shell in the user's terminal, or one command."""

import argparse
import contextlib
import errno
import math
import os
import select
import signal
from collections.abc import Callable

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._base.progress import notice
from ttcpu._base.sizes import bytes_of
from ttcpu._cards.cluster import BLACKHOLE
from ttcpu._cli.terminal import KEYBOARD, is_in_background, leave_a_keeper, raw_keys
from ttcpu._config.settings import Settings
from ttcpu._launch import switch
from ttcpu._launch.in_process import prepare_for_virtual_card, start_watchers
from ttcpu.resident._linux.layout import DEFAULT_MEMORY
from ttcpu.resident._linux.link import CHUNK_BYTES
from ttcpu.resident._linux.process import Process
from ttcpu.resident._linux.system import BOOT_SECONDS, Linux, ShutDown
from ttcpu.resident._x280_boot import usable_clusters
from ttcpu.resident._x280_claim import UnopenedCard

STDOUT, STDERR = 1, 2
WAY_OUT, WAY_OUT_NAME = b"\x1d", "Ctrl-]"
PROMPT = r"x280:\w\$ "


def linux(settings: Settings, command: list[str], options: argparse.Namespace) -> int:
    memory = DEFAULT_MEMORY if options.memory is None else bytes_of(options.memory)
    if memory is None:
        raise UsageError(f"--memory must be a size with its unit, such as 256M or 2G, not {options.memory!r}")
    if not switch.is_real(settings) and settings.card.chip != BLACKHOLE:
        raise UsageError(f"only Blackhole has X280 cores, and {settings.card.name} is a Wormhole; try --card p150")
    _open_closed_streams()
    is_interactive = not command and os.isatty(KEYBOARD)
    if is_interactive:
        leave_a_keeper()
    # A command's standard error is its own.
    if not switch.enter(settings, quietly=not is_interactive and not switch.is_real(settings)):
        prepare_for_virtual_card()
    start_watchers()

    with _boot(options, memory) as system:
        if not is_interactive:
            return _run_command(system, system.start(command or ["/bin/sh"]))
        notice(f"Linux runs on X280 cluster {system.number}. {WAY_OUT_NAME} leaves it.")
        with raw_keys(), contextlib.suppress(ShutDown):
            return _run_shell(system) if options.initrd is None else _run_init(system)
        return 0


def _open_closed_streams() -> None:
    """Or a file of the card's would get that number."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= STDERR:
        pass
    os.close(spare)


def _boot(options: argparse.Namespace, memory: int) -> Linux:
    card, number = UnopenedCard(), options.cluster
    if number is None:
        number = min(usable_clusters(options.chip), default=0) if card.has_x280(options.chip) else 0
    return Linux(
        card,
        number,
        memory=memory,
        chip=options.chip,
        copy=options.copy or (),
        firmware=options.firmware,
        kernel=options.kernel,
        symbols=options.symbols,
        initrd=options.initrd,
        append=options.append,
        boot_timeout=BOOT_SECONDS if options.boot_timeout is None else options.boot_timeout,
    )


def _run_command(system: Linux, process: Process) -> int:
    has_input = not is_in_background()
    if not has_input:
        process.close_input()
    while process.returncode is None:
        try:
            is_readable = system.serve(math.inf, [KEYBOARD] * (has_input and process.unsent_bytes < CHUNK_BYTES))
        finally:  # what came before a panic is still the command's
            _pass_on(process.stdout, STDOUT)
            _pass_on(process.stderr, STDERR)
        if is_readable:
            if data := _read_input():
                process.write(data)
            else:
                process.close_input()
                has_input = False
    return _status(process.returncode)


def _run_shell(system: Linux) -> int:
    size = os.get_terminal_size(KEYBOARD)
    env = {"TERM": variables.Variable("TERM").text() or "vt100", "PS1": PROMPT}
    shell = system.start(["/bin/sh", "-l"], env=env, terminal=size)

    def goes_on() -> bool:
        nonlocal size
        _pass_on(shell.stdout, STDOUT)
        with contextlib.suppress(OSError):  # it has hung up, which the next read tells
            if size != (size := os.get_terminal_size(KEYBOARD)):
                shell.resize(size)
        return shell.returncode is None

    _converse(system, shell.write, goes_on)
    return _status(shell.returncode or 0)


def _run_init(system: Linux) -> int:
    system.run_init()
    _converse(system, system.type, lambda: True)
    return 0


def _converse(system: Linux, type_keys: Callable[[bytes], None], goes_on: Callable[[], bool]) -> None:
    """Shows the console too, as the kernel's own terminal would."""
    keeper, shown = os.getppid(), 0
    while goes_on():
        if system.serve(math.inf, [KEYBOARD]) and goes_on():  # a new size comes before the keys that follow it
            keys = _read_input()
            if not keys or WAY_OUT in keys:
                _pass_on(bytearray(b"\n" * bool(keys)), STDOUT)
                return
            type_keys(keys)
        news, shown = system.console[shown:], len(system.console)
        _pass_on(news, STDOUT)
        if os.getppid() != keeper:  # it has been killed, and the terminal is another's
            os.kill(os.getpid(), signal.SIGHUP)


def _read_input() -> bytes:
    try:
        return os.read(KEYBOARD, CHUNK_BYTES)
    except OSError as error:
        if error.errno == errno.EIO:  # the terminal has hung up
            return b""
        raise UsageError(f"cannot read standard input: {error.strerror}") from error


def _pass_on(data: bytearray, file: int) -> None:
    while data:
        try:
            del data[: os.write(file, data)]
        except BlockingIOError:
            select.select([], [file], [])
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"cannot write the command's output: {error.strerror}") from error


def _status(returncode: int) -> int:
    """As a shell gives it."""
    return 128 - returncode if returncode < 0 else returncode
