"""Linux on a cluster, through nothing but the reads and writes that a real card offers."""

import math
import os
import select
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from ttcpu._base import variables
from ttcpu._bridge import library
from ttcpu.resident._linux.console import cause_in, with_last_lines
from ttcpu.resident._linux.harts import Harts
from ttcpu.resident._linux.images import Images, choose_images
from ttcpu.resident._linux.layout import (
    ALIGNMENT,
    DEFAULT_MEMORY,
    LEAST_MEMORY,
    MEBIBYTE,
    MOST_ARGUMENT_BYTES,
    MOST_MEMORY,
    Layout,
    device_tree,
    kernel_arguments,
)
from ttcpu.resident._linux.link import MOST_JOBS, Kind, Link
from ttcpu.resident._linux.process import Command, Process
from ttcpu.resident._x280 import cached
from ttcpu.resident._x280_boot import comes_true
from ttcpu.resident._x280_claim import Claim
from ttcpu.resident._x280_image import Source, X280Error

BOOT_SECONDS = 60.0
LONGEST_NAP_SECONDS, REAL_CARD_NAP_SECONDS = 0.2, 0.001

_running: "set[Linux]" = set()  # a forgotten one still runs, so its memory must not be freed


class ShutDown(X280Error):
    """Linux has powered off or rebooted, as it was told to."""


class Linux:
    """Boots on cluster `number` of a Blackhole, in `memory` bytes of its DRAM bank. Close it before the device."""

    def __init__(
        self,
        device: Any,
        number: int = 0,
        *,
        memory: int = DEFAULT_MEMORY,
        chip: int | None = None,
        copy: Source | Sequence[Source] = (),
        firmware: Source | None = None,
        kernel: Source | None = None,
        symbols: Source | None = None,
        initrd: Source | None = None,
        append: str = "",
        boot_timeout: float = BOOT_SECONDS,
    ) -> None:
        if not LEAST_MEMORY <= memory <= MOST_MEMORY:
            limits = f"from {LEAST_MEMORY // MEBIBYTE} to {MOST_MEMORY // MEBIBYTE} MiB"
            raise X280Error(f"Linux's memory must be {limits}, not {memory} bytes")
        if len(os.fsencode(append)) > MOST_ARGUMENT_BYTES:
            raise X280Error(f"at most {MOST_ARGUMENT_BYTES} bytes can be added to the kernel's command line")
        if not boot_timeout > 0:
            raise X280Error(f"the boot's time-out must be more than 0 seconds, not {boot_timeout}")
        memory = memory // ALIGNMENT * ALIGNMENT
        self._claim = Claim(device, number, chip)
        self.chip, self.number = self._claim.chip, number
        images = choose_images(
            firmware, kernel, initrd, [copy] if isinstance(copy, str | os.PathLike) else copy, memory, symbols
        )
        self._processes: dict[int, Process] = {}
        self._is_ready = False
        self._failure: X280Error | None = None
        self._lock = threading.RLock()

        layout = Layout(cached(self._claim.take(memory, ALIGNMENT)), memory)
        try:
            self._harts = Harts(self._claim, layout)
        except BaseException:
            self._claim.release()
            raise
        _running.add(self)
        try:
            is_quiet = firmware is None and kernel is None  # what is known to work need not tell its every step
            self._boot(layout, images, append, is_quiet, boot_timeout)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Linux":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the harts, whatever they run, and frees the cluster and the memory."""
        with self._lock:
            if self._claim.is_held:
                library.pace_x280(self.chip, self.number, False)
                self._harts.stop()
                self._claim.release()
                _running.remove(self)

    @property
    def console(self) -> bytearray:
        """All that the firmware and the kernel have printed."""
        return self._link.console

    def start(
        self, command: Command, *, env: Mapping[str, str] | None = None, terminal: os.terminal_size | None = None
    ) -> Process:
        """Starts a list of words, or a line for the shell, in /root. With a `terminal`, it runs on one of that size."""
        with self._lock:
            self.serve()
            job = next((job for job in range(MOST_JOBS) if job not in self._processes), None)
            if job is None:
                raise X280Error(f"at most {MOST_JOBS} commands can run at once")
            process = self._processes[job] = Process(self._link, job, self._wait, command, env or {}, terminal)
            self.serve()
        return process

    def run(
        self,
        command: Command,
        *,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        process = self.start(command, env=env)
        process.write(input)
        return process.wait(timeout)

    def run_init(self) -> None:
        """Makes the initrd's own /init process 1, on the console."""
        with self._lock:
            self._link.send(Kind.RUN_INIT)

    def type(self, keys: bytes) -> None:
        """At the console."""
        with self._lock:
            self._link.keys += keys

    def serve(self, nap: float = 0, files: Sequence[int] = ()) -> list[int]:
        """Polls once. If Linux is idle, sleeps for up to `nap` seconds. Gives those of `files` that can be read."""
        with self._lock:
            seconds = min(self._poll_for_idle_seconds(), nap, LONGEST_NAP_SECONDS)
        return select.select(files, [], [], seconds)[0] if files or seconds else []

    def _boot(self, layout: Layout, images: Images, append: str, is_quiet: bool, timeout: float) -> None:
        tree = device_tree(layout, len(images.initrd), kernel_arguments(is_quiet, append))
        self._harts.load(images, tree, is_quiet)
        self._link = Link(self._claim.tile, layout.link)
        library.pace_x280(self.chip, self.number, True)
        self._harts.start()
        is_debugged = bool(variables.GDB.text())  # breakpoints may slow the boot by any amount
        self._wait(lambda: self._is_ready or self._is_stuck(), None if is_debugged else timeout)
        if cause := cause_in(self.console):
            self._fail(cause)
        if not self._is_ready:
            if trap := self._harts.early_trap():
                self._fail(f"the firmware {trap}; it must be code for 64-bit RISC-V that runs at any address")
            how = "every hart waits, for nothing that can come" if self._is_stuck() else f"it has taken {timeout:g} s"
            self._fail(f"the boot has stalled: {how}; {self._harts.stop_and_place(images.symbols)}")
        self._link.send(Kind.SET_TIME, data=struct.pack("<2q", *divmod(time.time_ns(), 10**9)))

    def _is_stuck(self) -> bool:
        return self._poll_for_idle_seconds() == math.inf

    def _wait(self, condition: Callable[[], object], seconds: float | None) -> bool:
        def has_come() -> object:
            if not condition():
                self.serve(math.inf if seconds is None else seconds)
            return condition()

        return comes_true(has_come, seconds)

    def _poll_for_idle_seconds(self) -> float:
        """A virtual card runs after each read. So a read has seen all only if the harts were idle before it."""
        if self._failure:
            raise self._failure
        if not self._claim.is_held:
            raise X280Error(f"Linux on X280 cluster {self.number} is closed")
        before = library.x280_idle_seconds(self.chip)
        if self._poll() or before == 0:
            return 0
        return REAL_CARD_NAP_SECONDS if before is None else min(before, library.x280_idle_seconds(self.chip) or 0)

    def _poll(self) -> bool:
        has_moved = self._link.poll()
        while self._link.heard:
            message = self._link.heard.popleft()
            self._is_ready |= message.kind == Kind.READY
            if process := self._processes.get(message.job):
                process.hear(message)
                if process.returncode is not None:
                    del self._processes[message.job]
        if self._link.has_reset:
            if cause := cause_in(self.console):
                self._fail(cause)
            self._fail("Linux has shut down", ShutDown if self._is_ready else X280Error)
        return has_moved

    def _fail(self, cause: str, kind: Callable[[str], X280Error] = X280Error) -> NoReturn:
        self._failure = kind(with_last_lines(cause, self.console))
        raise self._failure
