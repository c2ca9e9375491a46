"""The `ttcpu` command. Each subcommand imports what it needs, so that `run` starts quickly."""

import argparse
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ttcpu import _container
from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.version import __version__
from ttcpu._cards.catalogue import CARDS, DEFAULT_CARD, PAIRS, find_card
from ttcpu._cli.output import checked_output, give_up_on
from ttcpu._config.checks import Checks, choose_checks
from ttcpu._config.settings import MAX_THREADS, Settings, choose_settings, record_file
from ttcpu._estimate import DEFAULT_CONTEXT
from ttcpu._tune import DEFAULT_TIMEOUT, DEFAULT_TRIALS


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with checked_output():
            words = list(sys.argv[1:] if arguments is None else arguments)
            is_diff = words[:1] == ["diff"]  # `--fail-over 5 %`, without quotes
            parser = _parser()
            options, others = parser.parse_known_args([word for word in words if not (is_diff and word == "%")])
            if others and options.action is not _serve:
                parser.error(f"unrecognized arguments: {' '.join(others)}")
            options.for_vllm = others
            options.arguments = words
            status: int = options.action(options)
    except TtcpuError as error:
        try:
            print(f"ttcpu: error: {error}", file=sys.stderr)
        except OSError:  # as with `>full 2>&1`
            give_up_on(sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return _die_of(signal.SIGINT)
    except BrokenPipeError:
        return _die_of(signal.SIGPIPE) if os.name == "posix" else 1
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
    run.add_argument("--gdb", metavar="PORT", help="wait for GDB on this port of loopback; 0 is any free one")
    run.add_argument("--watch", action="store_true", help="run again when a kernel, header or Python file is saved")
    run.add_argument("--save-mlir", metavar="DIR", help="save each stage of each program that JAX compiles, in DIR")
    debug = _with_card_options(subcommand("debug", _debug, "run a script or a command, with GDB on its kernels"))
    debug.add_argument("--ex", metavar="COMMAND", action="append", help="a command for GDB to run; may be repeated")
    debug.add_argument("--batch", action="store_true", help="quit GDB after those commands")
    for runs in (run, debug):
        runs.add_argument("--profile", metavar="DIR", help="estimate the time on a card, and write a report in DIR")
        runs.add_argument("--driver", action="store_true", help="stand in for the kernel driver, and hide real cards")
        _add_check_options(runs)
        runs.usage = f"{runs.prog} [OPTIONS] SCRIPT.py|COMMAND [ARGS...]"
        runs.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT.py|COMMAND", help="with its arguments")
    demo = _with_card_options(subcommand("demo", _demo, "run distilgpt2, or another model, on the virtual card"))
    demo.add_argument(
        "--model",
        metavar="NAME|FOLDER",
        help="gpt2, llama, bert, resnet, vit, whisper, ddpm, OWNER/NAME on Hugging Face, or a folder",
    )
    demo.add_argument(
        "inputs", nargs="*", metavar="PROMPT", help="the text; for bert, sentences; else image or audio files"
    )
    picture = demo.add_argument_group("for --model ddpm")
    picture.add_argument("--output", "-o", metavar="FILE", help="default: ddpm.png, or the next free name")
    picture.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    picture.add_argument("--steps", metavar="N", type=int, help="of denoising; default: 20")
    picture.add_argument("--seed", metavar="N", type=int, help="of the noise; default: 0")
    for recorded in (run, demo):
        recorded.add_argument("--record", metavar="FILE", help="store each operation's shapes and digest, for `diff`")
    _add_estimate_options(subcommand("estimate", _estimate, "tell from its config if a model fits, and how fast it is"))
    serve = _with_card_options(subcommand("serve", _serve, "serve a model with vLLM, behind OpenAI's API"))
    serve.usage = f"{serve.prog} [OPTIONS] MODEL [OPTIONS OF VLLM]"
    serve.epilog = "MODEL is llama, gpt2, OWNER/NAME on Hugging Face, or a folder. After it come such as --port N."
    serve.epilog += " vLLM's manual lists those, under `vllm serve`."
    _add_linux_options(_with_card_options(subcommand("linux", _linux, "boot Linux on Blackhole's X280 cores")))
    _add_tune_options(_with_card_options(subcommand("tune", _tune, "search for a program's fastest configuration")))
    diff = subcommand("diff", _diff, "say where two records part, or what is faster or slower in a second profile")
    diff.add_argument("paths", nargs=2, type=Path, metavar="PATH", help="a file of --record, or a folder of --profile")
    diff.add_argument(
        "--fail-over", metavar="PERCENT", help="for profiles: exit with 1 if the second is so much slower"
    )
    init = subcommand("init", _init, "write a small uv project with a custom kernel")
    init.add_argument("folder", type=Path, metavar="DIR")
    editor = subcommand("compile-commands", _compile_commands, "write compile_commands.json for a project's kernels")
    editor.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: this folder")
    copy = subcommand("copy-kernel", _copy_kernel, "copy a kernel of JAX's plug-in, to edit it")
    copy.add_argument("kernel", metavar="KERNEL", help="the end of its path, such as writer_unary.cpp")
    copy.add_argument("folder", type=Path, metavar="DIR", help="for TT_METAL_KERNEL_PATH")
    setup = subcommand("setup", _setup, "fetch the kernel compiler, if this machine lacks it")
    setup.add_argument("--serve", action="store_true", help="install vLLM too, for `ttcpu serve`")
    cache = subcommand("cache", _cache, "show, prune or clear the compiled kernels")
    cache.add_argument("task", nargs="?", type=str.lower, choices=("show", "prune", "clear"), default="show")
    cache.add_argument(
        "--limit", metavar="SIZE", help="prune to this, such as 500M (default: TTCPU_CACHE_LIMIT, or 4G)"
    )
    subcommand("doctor", _doctor, "check the installation")
    listing = subcommand("cards", _cards, "list the cards and their topologies")
    listing.add_argument("--write", metavar="DIR", help="write the card's mesh graphs and rank bindings, for tt-run")
    cards = listing.add_mutually_exclusive_group()
    cards.add_argument("card", nargs="?", metavar="NAME|FILE", help="show each chip's links, for this card alone")
    cards.add_argument(
        "--capture", nargs="?", const="-", metavar="FILE", help="save this machine's real cards, for --card FILE"
    )
    _with_card_options(subcommand("env", _env, "print the card's environment, for a shell to eval"))
    return parser


def _with_card_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add(
        "--card",
        metavar="NAME|FILE",
        help=f"one of `ttcpu cards`, or a cluster descriptor for each host (default: {DEFAULT_CARD.name})",
    )
    add(
        "--harvest",
        metavar="none|N[,N]",
        help="the disabled Tensix columns (Blackhole) or rows (Wormhole), in NoC 0 coordinates (default: as sold)",
    )
    add(
        "--link-down",
        action="append",
        metavar="A-B|A:N",
        help="unplug the Ethernet links between chips A and B, or the one at chip A's channel N; may be repeated",
    )
    add("--threads", metavar="N", help=f"host threads, 1 to {MAX_THREADS} (default: every usable core)")
    add("--slow-dispatch", action="store_true", help="the host launches kernels, not the card's dispatch firmware")
    return parser


def _add_check_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("finding mistakes").add_argument
    add("--check", action="store_true", help="look for races, missing barriers and bad accesses in kernels")
    add("--check-all", action="store_true", help="the same, and what is found in TT-NN's own kernels is an error too")
    add("--check-numerics", action="store_true", help="place the first NaN or infinity, and each operation's error")
    add("--shuffle", metavar="SEED", help="run an unusual but legal schedule; a seed repeats exactly")
    add("--timeout", metavar="S", help="after S seconds, print where every processor stands and exit with 124")
    add("--patience", metavar="S|off", help="how long the host may wait on a quiet card before that is a deadlock")
    add("--suppress", metavar="FILE", action="append", help="leave out the findings that FILE names; may be repeated")
    add("--report", metavar="FILE", help="write the findings to FILE too, as JSON")
    add("--coverage", metavar="FILE", help="write the lines of your kernels that ran to FILE, in lcov's format")
    add("--unoptimised", "--unoptimized", action="store_true", help="build kernels for debugging, where they still fit")
    add("--x280", action="store_true", help="have GDB follow only the X280 harts, and not the kernels")


def _add_estimate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="OWNER/NAME on Hugging Face, a folder, or a config.json")
    add("--batch", metavar="B", help="sequences or inputs at once (default: 1)")
    add("--context", metavar="N", help=f"tokens in each sequence, such as 2048 or 8k (default: {DEFAULT_CONTEXT})")
    add(
        "--weights",
        action="append",
        metavar="FORMAT",
        help="bfloat16 (the default), bfloat8_b or bfloat4_b; for some modules, as in bfloat8_b,mlp=bfloat4_b",
    )
    add("--fidelity", action="append", metavar="FIDELITY", help="LoFi, HiFi2, HiFi3 or HiFi4; by modules likewise")
    add("--json", action="store_true", help="print the answer as JSON")
    _with_card_options(parser)


def _add_linux_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"{parser.prog} [OPTIONS] [-- COMMAND [ARGS...]]"
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="default: a shell")
    add = parser.add_argument_group("the boot").add_argument
    add("--copy", metavar="DIR", action="append", help="copy a folder or a file into /root; may be repeated")
    add("--firmware", metavar="FILE", help="such as OpenSBI's fw_dynamic.bin")
    add("--kernel", metavar="FILE", help="an uncompressed Image")
    add("--symbols", metavar="FILE", help="that kernel's vmlinux, for GDB")
    add("--initrd", metavar="FILE", help="a cpio archive, which may be compressed")
    add("--append", metavar="TEXT", default="", help="more for the kernel's command line")
    add("--memory", metavar="SIZE", help="such as 2G (default: 512M)")
    add("--cluster", metavar="N", type=int, help="0 to 3 (default: the first that works)")
    add("--chip", metavar="N", type=int, default=0, help="of a card with several (default: 0)")
    add("--boot-timeout", metavar="S", type=float, help="a longer boot has stalled (default: 60)")
    add("--gdb", metavar="PORT", help="first wait for GDB on this port of loopback; 0 is any free one")


def _add_tune_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        f"{parser.prog} [OPTIONS] FILE.py:FUNCTION [NAME=A,B,... ...|sub_core_grids]\n"
        f"       {parser.prog} [OPTIONS] matmul MxKxN [DTYPE] [dram]"
    )
    parser.add_argument("words", nargs="+", metavar="WORD", help="what to tune, and each argument's values")
    add = parser.add_argument_group("the search").add_argument
    add("--trials", type=int, default=DEFAULT_TRIALS, metavar="N", help="the most candidates (default: %(default)s)")
    add("--max-error", type=float, metavar="E", help="the largest relative error of a candidate's output")
    add("--timeout", default=DEFAULT_TIMEOUT, metavar="S", help="seconds for each candidate (default: %(default)g)")
    add("--workers", type=int, metavar="N", help="candidates at once on this machine (default: one for two cores)")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler, such as tcp://HOST:8786, whose workers run them")
    add("--journal", metavar="FILE", help="keep the outcomes in FILE, and go on from those that it has")


def _checks(options: argparse.Namespace) -> Checks:
    return choose_checks(
        check=options.check,
        check_all=options.check_all,
        coverage=options.coverage,
        check_numerics=options.check_numerics,
        shuffle=options.shuffle,
        timeout=options.timeout,
        patience=options.patience,
        suppress=options.suppress or (),
        report=options.report,
        gdb=options.gdb,
        unoptimised=options.unoptimised,
        x280=options.x280,
    )


def _settings(options: argparse.Namespace) -> Settings:
    link_down = options.link_down and ",".join(options.link_down)
    checks = _checks(options) if options.action in (_run, _debug) else None
    settings = choose_settings(
        options.card,
        options.harvest,
        options.threads,
        options.slow_dispatch,
        link_down,
        checks=checks,
        profile=getattr(options, "profile", None),
        driver=getattr(options, "driver", False),
        save_mlir=getattr(options, "save_mlir", None),
    )
    given = (name for name in ("card", "harvest", "threads", "link_down") if getattr(options, name) is not None)
    record = record_file(getattr(options, "record", None)) or settings.record
    return settings._replace(card_flags=tuple(f"--{name}".replace("_", "-") for name in given), record=record)


def _move_to_container(
    options: argparse.Namespace, settings: Settings | None = None, start: Path | None = None
) -> None:
    """Where one is needed, the same command runs in there, and this does not return."""
    from ttcpu._launch.switch import make_folders_for_container, needs_container

    if needs_container(settings) if settings else _container.is_needed():
        from ttcpu._container.carry import carry_subcommand

        if settings:
            make_folders_for_container(settings)
        carry_subcommand(_with_home_spelt_out(options), start)


def _with_home_spelt_out(options: argparse.Namespace) -> list[str]:
    """A shell leaves the `~` of `--record=~/a`, and the container has another home. A program's own arguments stay."""
    ours = len(options.arguments) - len(getattr(options, "command", ()))
    words = list(options.arguments)
    for n, word in enumerate(words[:ours]):
        if found := re.fullmatch(r"(--[\w-]+=|)(~[/\\].*)", word):
            words[n] = found[1] + os.path.expanduser(found[2])
    return words


def _check_gdb_can_attach(settings: Settings) -> None:
    if settings.checks.gdb is not None and _container.is_needed():
        raise UsageError(
            "--gdb listens on loopback, which GDB cannot reach from outside the container. "
            "Use `ttcpu debug`, which starts GDB in there, or open the project in its dev container."
        )


def _run(options: argparse.Namespace) -> int:
    from ttcpu._launch import tt_run
    from ttcpu._launch.run import run, script_of

    command, settings = _command(options), _settings(options)
    _check_gdb_can_attach(settings)
    _move_to_container(options, settings, script_of(command))
    if options.watch:
        if tt_run.is_called(command):
            raise UsageError("--watch follows one process, so it cannot run tt-run")
        from ttcpu._watch.loop import watch

        watch(settings, command)
    run(settings, command)


def _debug(options: argparse.Namespace) -> int:
    from ttcpu._debug.session import debug, find_gdb, free_port
    from ttcpu._launch.run import prepare, script_of

    port = free_port()
    options.gdb = str(port)
    command, settings = _command(options), _settings(options)
    _move_to_container(options, settings, script_of(command))
    gdb = [find_gdb(), *(f"--eval-command={each}" for each in options.ex or ()), *["--batch"] * options.batch]
    variables.GDB_STARTED.set(1)
    executable, arguments = prepare(settings, command)
    return debug(gdb, port, [executable, *arguments[1:]])


def _command(options: argparse.Namespace) -> list[str]:
    return list(options.command[1:] if options.command[:1] == ["--"] else options.command)


def _demo(options: argparse.Namespace) -> int:
    settings = _settings(options)
    _move_to_container(options, settings)
    from ttcpu._zoo.command import demo  # its packages are installed only on Linux
    from ttcpu._zoo.diffusion import Picture

    picture = Picture(options.output, options.overwrite, options.steps, options.seed)
    demo(settings, options.inputs, options.model, picture)
    return 0


def _estimate(options: argparse.Namespace) -> int:
    from ttcpu._estimate.request import read_request

    request = read_request(options.batch, options.context, options.weights, options.fidelity)
    settings = _settings(options)
    settings = settings._replace(card_flags=("ttcpu estimate", *settings.card_flags))  # it needs the timing model
    _move_to_container(options, settings)
    from ttcpu._estimate.command import estimate  # its packages are installed only on Linux

    estimate(settings, options.model, request, options.json)
    return 0


def _serve(options: argparse.Namespace) -> int:
    if _container.is_needed():
        raise UsageError(
            "the server listens on loopback, which cannot be reached from outside the container. "
            "Run `ttcpu serve` on Linux x86-64, or open the project in its dev container."
        )
    from ttcpu._serve.command import serve

    serve(_settings(options), options.for_vllm)


def _linux(options: argparse.Namespace) -> int:
    if port := variables.GDB.overruled_by(options.gdb):
        variables.update({variables.GDB: port, variables.GDB_X280: 1})
    settings = _settings(options)
    _check_gdb_can_attach(settings)
    _move_to_container(options, settings)
    from ttcpu._cli.linux import linux

    return linux(settings, _command(options), options)


def _tune(options: argparse.Namespace) -> int:
    from ttcpu._tune.command import script_of, tune_command

    settings = _settings(options)
    _move_to_container(options, settings, script_of(options.words))
    names = ("trials", "max_error", "timeout", "workers", "cluster", "journal")
    tune_command(settings, options.words, **{name: getattr(options, name) for name in names})
    return 0


def _diff(options: argparse.Namespace) -> int:
    from ttcpu._cli.diff import diff

    first, second = (path.expanduser() for path in options.paths)
    return diff(first, second, options.fail_over)


def _init(options: argparse.Namespace) -> int:
    from ttcpu._cli.init import init

    init(options.folder.expanduser())
    return 0


def _compile_commands(options: argparse.Namespace) -> int:
    from ttcpu._cli.compile_commands import compile_commands

    if not options.folder.is_dir():
        raise UsageError(f"no such folder: {options.folder}")
    _move_to_container(options, start=options.folder)
    compile_commands(options.folder)
    return 0


def _copy_kernel(options: argparse.Namespace) -> int:
    _move_to_container(options)
    from ttcpu._base.paths import absolute, short_name
    from ttcpu._driver import kernel_copies, plugin

    root = plugin.unpack()
    assert root
    print(short_name(str(kernel_copies.copy_kernel(root, options.kernel, absolute(options.folder)))))
    print(f"ttcpu: to use it, set {variables.KERNEL_PATH}={shlex.quote(str(options.folder))}", file=sys.stderr)
    return 0


def _setup(options: argparse.Namespace) -> int:
    from ttcpu._install import host
    from ttcpu._install.sfpi import ensure_sfpi

    _move_to_container(options)
    host.check_python()
    host.find_library()
    print(f"ready: {ensure_sfpi(host.find_ttnn())}")
    if options.serve:
        from ttcpu._serve.installation import install

        print(f"ready: vLLM, in {install()}")
    return 0


def _cache(options: argparse.Namespace) -> int:
    _move_to_container(options)
    from ttcpu._cli.cache import cache

    cache(options.task, options.limit)
    return 0


def _doctor(options: argparse.Namespace) -> int:
    from ttcpu._cli.doctor import container_is_ready, doctor

    if _container.is_needed() and not container_is_ready():
        return 1
    _move_to_container(options)
    return doctor()


def _cards(options: argparse.Namespace) -> int:
    if options.write is not None:
        from ttcpu._cards.mesh_graph import write_for_tt_run

        if options.card is None or not options.write.strip():
            raise UsageError("--write needs a card and a folder, as in `ttcpu cards dual-galaxy --write graphs`")
        print(*write_for_tt_run(find_card(options.card), Path(options.write).expanduser()), sep="\n")
        return 0
    if options.capture is not None:
        from ttcpu._cli.capture import capture

        settings = choose_settings()
        if settings.device:
            _move_to_container(options, settings)
        capture(settings, None if options.capture == "-" else Path(options.capture).expanduser())
        return 0
    from ttcpu._cards.topology import summary, topology

    if options.card is None:
        print(*map(summary, CARDS + PAIRS), sep="\n")
    else:
        card = find_card(options.card)
        print(summary(card), topology(card), sep="\n", end="")
    return 0


def _env(options: argparse.Namespace) -> int:
    from ttcpu._launch.environment import card_environment

    settings = _settings(options)
    if settings.device == "real":
        raise UsageError("TTCPU_DEVICE=real forbids the virtual card, which `ttcpu env` sets up")
    for name, value in card_environment(settings).items():
        print(f"export {name}={shlex.quote(value)}")
    return 0
