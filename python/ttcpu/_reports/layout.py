"""A finding as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ttcpu._base import post, variables
from ttcpu._base.paths import short_name
from ttcpu._reports.findings import Finding, Site
from ttcpu._reports.ranges import describe_cores
from ttcpu._reports.sources import Owner, line_of
from ttcpu._reports.symbols import Frame


def render(finding: Finding) -> str:
    return _indented([heading(finding), *_body(finding), *_consequences(finding.consequences)])


def render_late(cause: Finding, consequences: Sequence[Finding]) -> str:
    """Those that were found after their cause was shown."""
    return _indented(
        [f"tt-cpu: more on the {cause.kind} above, at {_spot(cause.sites[0])}", *_consequences(consequences)]
    )


def heading(finding: Finding) -> str:
    start = f"tt-cpu: {'error' if finding.is_error else finding.severity}[{finding.kind}]"
    rank = "" if post.rank() is None else f"rank {post.rank()}"
    if not finding.sites or not finding.sites[0].cores:
        return f"{start}: {rank}" if rank else start
    site, core = finding.sites[0], finding.sites[0].cores[0]
    where = f"{start}: {rank and rank + ', '}chip {core.chip} ({finding.architecture}), core ({core.x},{core.y})"
    return f"{where}, {site.processor}" if site.processor else where


def _indented(lines: list[str]) -> str:
    return "\n  ".join(part for line in lines for part in line.splitlines())


def _consequences(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        name_chips = any(core.chip for site in finding.sites for core in site.cores)
        yield f"leads to error[{finding.kind}] at {_spot(finding.sites[0])}: {finding.text}"
        yield from (f"  {_spot(site)}: {_label(site, name_chips)}" for site in finding.sites if site.note)


def _spot(site: Site) -> str:
    frame = site.line()
    if frame and (frame.source.owner != Owner.TT_API or not site.kernel):
        return _line(frame)
    return short_name(site.kernel) or "firmware"


def _body(finding: Finding) -> Iterator[str]:
    name_chips = any(core.chip for site in finding.sites for core in site.cores)
    culprit = finding.sites[0] if finding.sites else None
    if culprit:
        yield from _place(culprit)
    yield finding.text
    if culprit and culprit.note:
        yield _label(culprit, name_chips)
    for site in finding.sites[1:]:
        yield _label(site, name_chips)
        yield from (f"  {line}" for line in _place(site))
    if culprit and culprit.cores and not culprit.note:
        times = f"{finding.times} times, " if finding.times > 1 else ""
        yield f"seen: {times}on {describe_cores(culprit.cores, name_chips)}"
    elif finding.times > 1:
        yield f"seen: {finding.times} times"
    if finding.operation:
        yield f"operation: {finding.operation}"
    if seed := variables.SHUFFLE.text():
        yield f"schedule: --shuffle {seed}"
    if finding.help:
        yield f"help: {finding.help}"


def _label(site: Site, name_chips: bool) -> str:
    """A note is either a title, such as `The earlier write:`, or what the processor does, such as `waits for...`."""
    who = " on ".join(filter(None, [site.processor, describe_cores(site.cores, name_chips)]))
    return (f"{site.note} {who}" if site.note.endswith(":") else f"{who} {site.note}").strip()


def _place(site: Site) -> Iterator[str]:
    pc = "" if site.pc is None else f"pc {site.pc:#x}"
    if site.queued_stack and site._replace(stack=()).place() != site._replace(queued_stack=()).place():
        yield from _stack(site.queued_stack, site.kernel, "")
        if site.stack:
            yield "  That instruction is queued, and the processor has gone on to"
            yield from (f"  {line}" for line in _stack(site.stack, site.kernel, pc))
    elif stack := site.queued_stack or site.stack:
        yield from _stack(stack, site.kernel, pc)
    elif site.kernel or pc:
        yield ", ".join(filter(None, [short_name(site.kernel) or "in firmware", pc, site.problem]))


def _stack(stack: Sequence[Frame], kernel: str, pc: str) -> Iterator[str]:
    own = min(frame.source.owner for frame in stack)
    first = next(index for index, frame in enumerate(stack) if frame.source.owner == own)
    if own == Owner.TT_API and kernel:
        yield f"{short_name(kernel)}, in TT-Metal's code around it"
    for index, (frame, times) in enumerate(Counter(stack[first:]).items()):  # which folds recursion
        code = line_of(frame.source.path, frame.line)
        text = f"{_line(frame)}, in {frame.function}{f' ({times} frames)' * (times > 1)}{f':  {code}' * bool(code)}"
        yield f"  called from {text}" if index else text
    inside = f"inside {stack[first - 1].function} ({_line(stack[first - 1])})" if first else ""
    if inside or pc:
        yield "  " + ", ".join(filter(None, [inside, pc]))


def _line(frame: Frame) -> str:
    return f"{short_name(frame.source.name)}:{frame.line}"
