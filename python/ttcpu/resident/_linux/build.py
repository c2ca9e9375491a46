"""The default images, built from the distribution's sources on first use, and programs for them."""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ttcpu._base import variables
from ttcpu._base.cache import cache_folder, cached
from ttcpu._base.plain_path import is_plain
from ttcpu._base.progress import step
from ttcpu.resident._x280_image import RUNTIME, Source, X280Error

HERE = Path(__file__).parent
CROSS = "riscv64-linux-gnu-"
LIBRARIES = Path("/usr/riscv64-linux-gnu/lib")
FIRMWARE = Path("/usr/lib/riscv64-linux-gnu/opensbi/generic/fw_dynamic.bin")
SOURCES = Path("/usr/src")

# Debian's packages, each with a command or a file that shows it to be there.
PACKAGES: dict[str, str | Path] = {
    "gcc-riscv64-linux-gnu": f"{CROSS}gcc",
    "libc6-dev-riscv64-cross": LIBRARIES / "libc.a",
    "device-tree-compiler": "dtc",
    "opensbi": FIRMWARE,
    "linux-source-6.12": SOURCES / "linux-source-6.12.tar.xz",
    "make": "make",
    "gcc": "gcc",
    "libc6-dev": Path("/usr/include/stdio.h"),
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "xz-utils": "xz",
    "dpkg-dev": "dpkg-source",
}
FOR_PROGRAMS = ("gcc-riscv64-linux-gnu", "libc6-dev-riscv64-cross")
FOR_MAKE = (*FOR_PROGRAMS, "make", "gcc", "libc6-dev")
FOR_KERNEL = (*FOR_MAKE, "linux-source-6.12", "flex", "bison", "bc", "xz-utils")
FOR_BUSYBOX = (*FOR_MAKE, "dpkg-dev")

# Half of the kernel's source, of which the configuration needs nothing.
UNUSED_SOURCES = (
    *(f"*/{folder}/*.[ch]" for folder in ("drivers/gpu", "drivers/media", "drivers/net", "sound/soc")),
    *("*/boot/dts/*/*.dts*", "*/Documentation/*.rst", "*/Documentation/*.yaml", "*/tools/perf", "*/tools/testing"),
)
# BusyBox's defaults, less the folders that serve a network, disks, modules or a system of users and daemons.
UNUSED_APPLETS = ("networking", "mailutils", "printutils", "runit", "sysklogd", "loginutils", "modutils", "e2fsprogs")
BUSYBOX_SETTINGS = {"STATIC": "y", "HOSTNAME": "y"}
KERNEL_STEPS, BUSYBOX_STEPS = 1105, 520  # about as many lines as `make` prints


def require(*packages: str) -> None:
    """Names all that are missing at once."""
    marks = {name: PACKAGES[name] for name in packages}
    missing = [
        name for name, mark in marks.items() if not (mark.exists() if isinstance(mark, Path) else shutil.which(mark))
    ]
    if missing:
        cause = f"the cross compiler {CROSS}gcc" if set(missing) & set(FOR_PROGRAMS) else str(marks[missing[0]])
        raise X280Error(
            f"Linux on the X280 needs {cause}, which is not installed. On Debian 12:\n"
            f"  sudo apt-get install --no-install-recommends {' '.join(missing)}"
        )


def require_for_defaults(*, firmware: bool, kernel: bool, initrd: bool) -> None:
    """Before any build, so that nobody waits for one only to learn of the next missing package."""
    require(
        *FOR_PROGRAMS,
        "device-tree-compiler",
        *["opensbi"] * firmware,
        *FOR_KERNEL * (kernel and not (cache_folder() / _kernel_entry()).exists()),
        *FOR_BUSYBOX * (initrd and not (cache_folder() / _busybox_entry()).exists()),
    )


def default_kernel() -> Path:
    """A folder with Image, vmlinux, System.map and config."""
    return cached(_kernel_entry(), _build_kernel)


def busybox() -> Path:
    """A folder with busybox, and the paths of its applets in busybox.links."""
    return cached(_busybox_entry(), _build_busybox)


def agent() -> Path:
    return compile_program(HERE / "agent.c", flags=["-Os", "-static", "-s"])


def compile_program(sources: Source | Sequence[Source], *, flags: Sequence[str] = ()) -> Path:
    """Compile C files into a Linux program, named after the first. `flags` follow them, as `-lm` must."""
    require(*FOR_PROGRAMS)
    paths = [Path(path).absolute() for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if absent := [path for path in paths if not path.is_file()]:
        raise X280Error(f"there is no source file {absent[0]}")
    if not paths:
        raise X280Error("a program needs a source file")
    command = [f"{CROSS}gcc", "-O2", "-g", "-Wall", f"-I{RUNTIME}", *map(str, paths), *flags]
    # The key holds the preprocessed text, and the bytes of objects and archives, so a change to any is seen.
    text = _output([*command, "-E", "-fno-working-directory"], paths[0].name)
    files = [Path(word).read_bytes() for word in command[1:] if os.path.isfile(word)]

    def make(folder: Path) -> Path:
        _output([*command, "-o", str(folder / paths[0].stem)], paths[0].name)
        return folder

    return cached(f"linux/program-{_key(command, text, files)}", make) / paths[0].stem


# The keys leave out the sources' revisions, or each update of the system would cost minutes.
def _kernel_entry() -> str:
    return f"linux/kernel-{_key(PACKAGES['linux-source-6.12'], _kernel_settings())}"


def _busybox_entry() -> str:
    return f"linux/busybox-{_key(UNUSED_APPLETS, BUSYBOX_SETTINGS)}"


def _kernel_settings() -> list[str]:
    return [line for line in (HERE / "kernel.config").read_text().splitlines() if line.startswith("CONFIG_")]


def _build_kernel(entry: Path) -> Path:
    require(*FOR_KERNEL)
    with step("building Linux, once") as report, _workshop() as folder:
        unused = [f"--exclude={pattern}" for pattern in UNUSED_SOURCES]
        _output(["tar", "-xf", str(PACKAGES["linux-source-6.12"]), "--wildcards", *unused], "Linux", folder)
        (tree,) = folder.iterdir()
        shutil.copy(HERE / "kernel.config", folder / "wanted")
        _make(tree, "Linux", ["ARCH=riscv", "KCONFIG_ALLCONFIG=../wanted", "allnoconfig"])
        if lost := sorted(set(_kernel_settings()) - set((tree / ".config").read_text().splitlines())):
            raise X280Error(f"cannot build Linux: this source or cross compiler does not allow {', '.join(lost)}")
        paths = f"-fdebug-prefix-map={tree}={tree.name}"
        options = ["KBUILD_BUILD_USER=ttcpu", "KBUILD_BUILD_HOST=ttcpu", f"KCFLAGS=-g1 {paths}", f"KAFLAGS=-g {paths}"]
        _make(tree, "Linux", ["ARCH=riscv", *options, "Image"], lambda done: report(done, max(done + 1, KERNEL_STEPS)))
        for path in ("arch/riscv/boot/Image", "vmlinux", "System.map", ".config"):
            shutil.copy(tree / path, entry / Path(path).name.lstrip("."))
    return entry


def _build_busybox(entry: Path) -> Path:
    require(*FOR_BUSYBOX)
    with step("building BusyBox, once") as report, _workshop() as folder:
        tree = _fetch_source("busybox", folder)
        _make(tree, "BusyBox", ["defconfig"])
        menus = (menu.read_text() for name in UNUSED_APPLETS for menu in (tree / name).rglob("Config.in"))
        unused = [name for menu in menus for name in re.findall(r"^config (\w+)\n\s+bool", menu, re.MULTILINE)]
        settings = dict.fromkeys(unused, "n") | BUSYBOX_SETTINGS
        lines = (tree / ".config").read_text().splitlines()
        kept = [line for line in lines if not (found := re.search(r"CONFIG_(\w+)", line)) or found[1] not in settings]
        (tree / ".config").write_text("\n".join([*kept, *(f"CONFIG_{name}={to}" for name, to in settings.items()), ""]))
        _make(tree, "BusyBox", ["oldconfig"])
        _make(tree, "BusyBox", ["busybox", "busybox.links"], lambda done: report(done, max(done + 1, BUSYBOX_STEPS)))
        for name in ("busybox", "busybox.links"):
            shutil.copy(tree / name, entry)
    return entry


def _fetch_source(package: str, folder: Path) -> Path:
    """From the user's own mirror, with the signatures checked. Lists of its own spare root and a `deb-src` line."""
    offers = _output(["apt-cache", "madison", package], package).decode()
    if not (found := re.search(r"\| (\S+) (\S+)/(\S+) \S+ Packages", offers)):
        raise X280Error(f"apt knows no mirror that has the source of {package}; run `sudo apt-get update` first")
    (folder / "sources.list").write_text(f"deb-src {found[1]} {found[2]} {found[3]}\n")
    (folder / "lists" / "partial").mkdir(parents=True)
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "."}
    apt = ["apt-get", "--quiet", *(f"-oDir::{name}={folder / place}" for name, place in places.items())]
    _output([*apt, "--error-on=any", "update"], package, folder)
    _output([*apt, "source", package], package, folder)
    return next(path for path in folder.glob(f"{package}-*") if path.is_dir())


@contextlib.contextmanager
def _workshop() -> Iterator[Path]:
    """Not in the cache, whose path may have a space, which Kbuild refuses."""
    parent = tempfile.gettempdir() if is_plain(Path(tempfile.gettempdir())) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ttcpu-linux-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _make(tree: Path, what: str, arguments: list[str], report: Callable[[int], None] = lambda _: None) -> None:
    command = ["make", f"-j{len(os.sched_getaffinity(0))}", f"CROSS_COMPILE={CROSS}", *arguments]
    # A user's CFLAGS, KBUILD_OUTPUT or MAKEFLAGS are meant for other builds.
    kept = {name: text for name, text in variables.environment().items() if re.match(r"(PATH|HOME)$|CCACHE_", name)}
    lines = []
    with subprocess.Popen(
        command, cwd=tree, env=kept, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as make:
        for line in make.stdout or ():
            lines.append(line)
            report(len(lines))
    if make.returncode != 0:
        raise _failure(what, b"".join(lines[-20:]))


def _output(command: list[str], what: str, folder: Path | None = None) -> bytes:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0:
        raise _failure(what, done.stderr)
    return done.stdout


def _failure(what: str, log: bytes) -> X280Error:
    return X280Error(f"cannot build {what}:\n{log.decode(errors='replace').rstrip()}")


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
