"""Keeps compiled kernels from one process to the next: the suite deletes its own each time that it starts."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any


class KernelCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def install(self, test_config: Any) -> None:
        compile_part, build_shared = test_config._compile_kernel_part, test_config.build_shared_artefacts

        def cached_part(config: Any, name: str, command: list[str], source: str) -> None:
            if not config.requires_device_print:  # only that reads types; line tables suffice to place a fault
                command = ["-g1" if argument == "-g" else argument for argument in command]
            elf = Path(command[-1])
            variant, tests = elf.parents[1], config.TESTS_WORKING_DIR
            header = text_of(variant / "build.h")
            driver = text_of(tests / (config.test_source_path or config.test_name))  # some tests write their own
            inputs = [" ".join(command).replace(str(variant), ""), source, header, driver]
            self.provide(elf, inputs, lambda: compile_part(config, name, command, source))

        def cached_shared(config: Any) -> None:
            elf = config.SHARED_ELF_DIR / "brisc.elf"
            if not elf.exists():
                self.provide(elf, ["brisc", *config.resolve_shared_compile_options()], lambda: build_shared(config))

        test_config._compile_kernel_part, test_config.build_shared_artefacts = cached_part, cached_shared

    def provide(self, target: Path, inputs: list[str], build: Callable[[], None]) -> None:
        entry = self.folder / hashlib.sha256("\0".join(inputs).encode()).hexdigest()
        if entry.exists():
            shutil.copyfile(entry, target)
            return
        build()
        shutil.copyfile(target, entry.with_suffix(".partial")).rename(entry)


def text_of(path: Path) -> str:
    return path.read_text() if path.exists() else ""
