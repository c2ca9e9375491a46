"""The handlers' files, and the source that makes one set of three kernels of them."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._base.plain_path import kernel_path
from ttcpu.resident._protocol import INCLUDE, RT

BODIES = ("reader", "writer", "compute")
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
HANDLER = re.compile(r"^\s*HANDLER\s*\(\s*(\w+)\s*\)", re.MULTILINE)

FilePath = str | os.PathLike[str]


def digest_of(files: Iterable[Path]) -> str:
    """Within a process TT-Metal knows a kernel by its text alone, so the text must change with what it includes."""
    contents = (file.read_bytes() for file in (*files, *sorted(INCLUDE.rglob("*.h"))))
    return hashlib.sha256(b"".join(contents)).hexdigest()


@dataclass(frozen=True)
class Image:
    """A handler keeps its number when its file is loaded again."""

    numbers: Mapping[str, int] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)  # by handler

    def plus(self, path: FilePath) -> "Image":
        file = Path(kernel_path(path))
        if not file.is_file():
            raise UsageError(f"{path} is not a file of handlers")
        names = dict.fromkeys(HANDLER.findall(COMMENT.sub("", file.read_text(errors="replace"))), file)
        if not names:
            raise UsageError(f"{path} has no HANDLER(name)")
        for name in names:
            if self.files.get(name, file) != file:
                raise UsageError(f"{path} and {self.files[name]} both have a handler {name!r}")
        numbers = {name: number for number, name in enumerate({**self.numbers, **names}, 1)}
        if len(numbers) > RT.MOST_HANDLERS:
            raise UsageError(f"an image has at most {RT.MOST_HANDLERS} handlers, and {path} makes {len(numbers)}")
        kept = {name: each for name, each in self.files.items() if each != file or name in names}
        return Image(numbers, kept | names)

    def handlers(self) -> dict[str, int]:
        return {name: self.numbers[name] for name in self.files}

    def name_of(self, number: int) -> str:
        return next((name for name, each in self.numbers.items() if each == number), f"handler {number}")

    def source(self, body: str, buffer_pages: Mapping[int, int]) -> str:
        files = list(dict.fromkeys(self.files.values()))
        pages = [buffer_pages.get(index, 0) for index in range(max(buffer_pages, default=0) + 1)]
        lines = [
            f"// {digest_of(files)}",
            "#include <array>",
            "#include <cstdint>",
            *(f"#define ON_{each.upper()} {int(each == body)}" for each in BODIES),
            "namespace resident {",
            f"constexpr std::array<uint8_t, {len(buffer_pages)}> kBuffers{{{', '.join(map(str, buffer_pages))}}};",
            f"constexpr uint16_t kBufferPages[] = {{{', '.join(map(str, pages))}}};",
            "}",
            '#include "resident/kernel.h"',
        ]
        lines.append("using namespace resident;")
        # A template stands in for a missing body, since a function is preferred to it.
        lines += [f"template <class = void> void handle_{name}(const Command&) {{}}" for name in self.files]
        lines += [f'#include "{file}"' for file in files]
        lines.append(f'#line 1 "{kernel_path(INCLUDE)}/generated"')  # so that reports take the rest for the runtime's
        lines += ["static bool run_handler(uint32_t number, const Command& command) {", "switch (number) {"]
        lines += [f"case {self.numbers[name]}: handle_{name}(command); return true;" for name in self.files]
        return "\n".join([*lines, "default: return number == 0;", "}", "}", '#include "resident/loops.h"', ""])
