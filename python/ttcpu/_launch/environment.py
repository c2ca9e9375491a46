"""The environment variables that put TT-Metal on the virtual card, or make it ready for a real one."""

import os
from pathlib import Path

from ttcpu import _driver
from ttcpu._base import variables
from ttcpu._base.cache import builds_folder, cache_folder, folder_of_links
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.plain_path import is_plain, plain_path
from ttcpu._cards.catalogue import Card
from ttcpu._config.settings import Settings
from ttcpu._debug.toolchain import unoptimising
from ttcpu._install import host, upkeep
from ttcpu._install.metal_layout import metal_layout
from ttcpu._install.sfpi import ensure_sfpi
from ttcpu._install.toolchains import NEWEST_TTNN, WITHOUT_DISCOVERY
from ttcpu._launch import mpi
from ttcpu._launch.configuration import configuration
from ttcpu._launch.host_limits import check_folders, warn_of_limits
from ttcpu._profile.zones import header_links

STARTUP_FOLDER = Path(__file__).parents[1] / "_startup"


def card_environment(settings: Settings) -> dict[str, str]:
    """The variables to set. Does whatever set-up is still missing."""
    if settings.card.cluster.hosts > 1 and not settings.share:
        raise UsageError(
            f"{settings.card.name} has {settings.card.cluster.hosts} hosts, and each needs a process of its own: "
            "start the program with `ttcpu run --card NAME tt-run PROGRAM`"
        )
    host.check_platform()
    host.check_python()
    warn_of_limits()
    settings = _within_reach_of_ttnn(settings)
    ttnn, library = host.find_ttnn(), host.find_library()
    sfpi, unoptimised = ensure_sfpi(ttnn).folder, settings.checks.unoptimised
    if settings.driver:
        settings = settings._replace(threads=settings.threads or _driver.default_threads())
        way_in = _driver.way_to_card(settings.card, library)
    else:
        way_in = {variables.SIMULATOR: str(_simulator(library, ttnn, settings.card))}
    root = runtime_root(ttnn, unoptimising(sfpi) if unoptimised else sfpi)
    present = variables.environment()
    changes = {
        **{name: present.get(name, value) for name, value in _defaults(settings).items()},
        **mpi.transports(present),
        **way_in,
        **settings.as_variables(),
        **_builds_in(root, unoptimised),
        variables.RUNTIME_ROOT: str(root),
        "PYTHONPATH": first_in_search_path("PYTHONPATH", STARTUP_FOLDER),
    }
    upkeep.keep_within_limit()
    check_folders(present | changes)
    layout = metal_layout(ttnn, sfpi, settings.card.chip.name)
    return changes | {variables.CONFIG: configuration(settings, layout, present | changes)}


def present_configuration(settings: Settings) -> str:
    """The library's, for a process whose environment stays as it is."""
    if metal := _driver.plugin_root():
        sfpi = metal / "runtime/sfpi"
    else:
        metal = host.find_ttnn()
        sfpi = ensure_sfpi(metal).folder
    layout = metal_layout(metal, sfpi, settings.card.chip.name)
    return configuration(_within_reach_of_ttnn(settings), layout, variables.environment())


def real_card_environment(settings: Settings) -> dict[str, str]:
    """As little as will do: TT-Metal's own choices stand, but a machine that lacks the kernel compiler gets it."""
    changes = {**settings.variables_for_any_card(), "PYTHONPATH": first_in_search_path("PYTHONPATH", STARTUP_FOLDER)}
    try:
        ttnn = host.find_ttnn()
    except TtcpuError:  # a real card runs any ttnn, such as one built from source
        return changes
    if not variables.RUNTIME_ROOT.exists():
        sfpi = ensure_sfpi(ttnn)
        if sfpi.origin != "installed" or not is_plain(ttnn):
            changes[variables.RUNTIME_ROOT] = str(runtime_root(ttnn, sfpi.folder))
    return changes | _kernel_cache()


def first_in_search_path(variable: str, folder: Path) -> str:
    return os.pathsep.join(dict.fromkeys([str(folder), *variables.Variable(variable).entries()]))


def _within_reach_of_ttnn(settings: Settings) -> Settings:
    if (version := host.ttnn_version()) not in WITHOUT_DISCOVERY or settings.driver:
        return settings
    if settings.card.name not in ("p150", "n150") or settings.harvest:
        raise UsageError(
            f"ttnn {version} takes a virtual card for one chip with nothing disabled, so it runs only p150 and n150, "
            f"with `--harvest none`. For other cards and harvests, install ttnn=={NEWEST_TTNN}."
        )
    return settings._replace(harvest=())


def _defaults(settings: Settings) -> dict[str, str]:
    """What the user's own environment may overrule."""
    return {
        "TT_METAL_INSPECTOR_RPC": "0",  # else every process tries to listen on one port
        "TT_METAL_LOGS_PATH": str(cache_folder() / "logs"),  # else `generated` appears in the working folder
        # The watcher names a tripped assert's core and line in a warning, and TT-Metal tells of lost chips in one.
        "TT_LOGGER_LEVEL": "warn" if variables.WATCHER.exists() or settings.links_down else "error",
        "LOGURU_LEVEL": "INFO",  # hides ttnn's debug lines, and not the program's own loguru output
    }


def _kernel_cache() -> dict[str, str]:
    """TT-Metal's own choice stands, unless it is a path that TT-Metal cannot compile in."""
    if chosen := variables.METAL_CACHE.text():
        return {variables.METAL_CACHE: str(plain_path(Path(chosen).absolute()))}
    if is_plain(Path.home()):
        return {}
    return {variables.METAL_CACHE: str(plain_path(cache_folder() / "kernels"))}


def _builds_in(root: Path, unoptimised: bool) -> dict[str, str]:
    """A folder for each root, which ttcpu may prune, and in which no other environment's firmware replaces this one's.

    The user's choice stands, but not for unoptimised kernels, which TT-Metal cannot tell from its own builds.
    """
    if not unoptimised and variables.METAL_CACHE.text() not in (None, variables.BUILDS.text()):
        return _kernel_cache()
    return dict.fromkeys((variables.METAL_CACHE, variables.BUILDS), str(plain_path(builds_folder() / root.name)))


def runtime_root(ttnn: Path, sfpi: Path) -> Path:
    """No variable names the compiler, so TT-Metal gets a root that has it and the wheel stays unchanged."""
    links = {name: ttnn / name for name in ("tt_metal", "ttnn", "runtime/hw")}
    return plain_path(folder_of_links("runtime", {**links, **header_links(ttnn), "runtime/sfpi": sfpi}))


def _simulator(library: Path, ttnn: Path, card: Card) -> Path:
    """UMD reads soc_descriptor.yaml beside the path that it is given, without following links."""
    descriptor = ttnn / "tt_metal" / "soc_descriptors" / card.chip.descriptor
    return folder_of_links("card", {"libttcpu.so": library, "soc_descriptor.yaml": descriptor}) / "libttcpu.so"
