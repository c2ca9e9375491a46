"""The words for a command or a run that failed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from ttcpu._base.errors import TtcpuError
from ttcpu.resident._protocol import RT

BODIES = ("the reader", "the writer", "compute")

CAUSES = {
    RT.PAGES: "gave up waiting for pages in buffer {}",
    RT.ROOM: "gave up waiting for room in buffer {}",
    RT.READS: "gave up waiting at a read barrier",
    RT.WRITES: "gave up waiting for acknowledgements from the NoC",
    RT.ARRIVALS: "gave up waiting for arrivals on channel {}",
    RT.CREDIT: "gave up waiting for a credit",
    RT.MARKS: "gave up waiting for the receivers of a broadcast to buffer {}",
    RT.BLOCK: "gave up waiting for a broadcast to buffer {}",
    RT.MESSAGES: "gave up waiting for routed messages",
    RT.RECEIVER: "gave up waiting for rank {} to take routed messages",
    RT.FLOWS: "gave up waiting for a flow to be ready",
    RT.CONDITION: "gave up waiting for its condition",
    RT.USER: "called fail({})",
    RT.STRADDLES: "asked for pages that run past the end of buffer {}",
    RT.NO_SUCH_RANK: "named rank {}, which the group lacks",
    RT.NO_SUCH_SLOT: "named slot {}, which lies outside the buffer of arrivals",
    RT.NO_SUCH_CHANNEL: f"named channel {{}}, but there are {RT.CHANNELS}",
    RT.MESSAGES_LOST: "lost routed messages: {} of a packet were neither forwarded nor consumed",
    RT.SETTLED_TWICE: "forwarded or consumed more messages than its packet has",
    RT.NO_ROUTING: "routes messages of {} bytes, which needs the runtime's max_live and message_bytes",
    RT.ROUTING_LEFT: "misused its Router: make one, and take packets until there is none",
    RT.NO_SUCH_HANDLER: "was given handler {}, which the image lacks",
    RT.BAD_PATTERN: "has a flow whose pattern is not 1 to 24 letters A and B",
}

RUN_MISTAKES = {
    RT.TOO_MANY_STEPS: "{kind} used up its max_steps at {place}",
    RT.MODULO_ZERO: "{kind} took a remainder by 0 at {place}",
    RT.TOO_MANY_RUNS: "{kind} would run more than max_runs times",
}

THREAD_MISTAKES = {
    RT.USER: "called rt_fail({})",
    RT.STUCK: "is stuck: it has run for deadline_seconds with no wait for a command or a hart",
    RT.NOT_MAIN: "called what only thread_main's hart may",
    RT.NO_SUCH_HART: "named hart {}, but only 1, 2 and 3 can be given work",
    RT.HART_IS_BUSY: "gave work to hart {}, which still has some",
    RT.TOO_MANY_WORDS: "returned more than {} words",
    RT.TOO_MANY_ARGUMENTS: "gave a command more than {} arguments",
    RT.LONG_CALL: f"gave rt_parallel_all {{}} bytes, but {4 * RT.CALL_WORDS} are the most",
    RT.NO_SUCH_TICKET: f"named ticket {{}}, which is not one of its last {RT.RING}",
    RT.PUSH_TO_SELF: "pushed to a region of its own cluster",
    RT.PUSH_OF_PARTS: "pushed what is not whole, aligned lines",
    RT.PUSH_PAST_END: "pushed past the end of a region of {} bytes",
    RT.COMMAND_FAILED: "submitted a command that failed",
}


class ResidentError(TtcpuError):
    """A command, a stream, a graph or a thread failed on the card."""


def name_cores(cores: Iterable[int]) -> str:
    runs = [[core for _, core in run] for _, run in groupby(enumerate(sorted(cores)), lambda pair: pair[1] - pair[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"core {text}" if text.isdigit() else f"cores {text}"


def place_in_run(is_graph: bool, place: int) -> dict[str, str]:
    return {"kind": "the graph" if is_graph else "the stream", "place": f"{'node' if is_graph else 'step'} {place}"}


def run_mistake(is_graph: bool, status: int, place: int) -> str:
    return RUN_MISTAKES[status].format(**place_in_run(is_graph, place))


def unfinished_bodies(state: Any) -> list[str]:
    """From an rt_core."""
    is_busy = state["finished"]["value"] != state["command"]["tag"]
    return [body for body, busy in zip(BODIES, (*is_busy[:2], is_busy[2:].any()), strict=True) if busy]


def what_cores_say(states: Mapping[int, Any], sequence: int, source: str) -> str:
    """A line for each thing that some cores did. Mistakes come first, as waits follow from them."""
    cores: dict[tuple[int, str], list[int]] = defaultdict(list)
    for core, state in states.items():
        for body, (when, cause, detail, line) in zip(BODIES, state["faults"].tolist(), strict=True):
            if when == sequence:
                where = f", at {source}:{line}" if line else ""
                cores[1 if cause >= RT.USER else 2, f"{body} {CAUSES[cause].format(detail)}{where}"].append(core)
        if state["command"]["tag"] == sequence:
            for body in unfinished_bodies(state):
                cores[0, f"{body} has not returned"].append(core)
    return "".join(f"\n  {name_cores(cores[key])}: {key[1]}" for key in sorted(cores, key=lambda key: key[0]))


def command_failure(event: Any, handler: str, details: str) -> str:
    status, first, count = (int(event[name]) for name in ("status", "first", "count"))
    if status == RT.NO_SUCH_CORES:
        return f"{handler} was refused: there is no group of {count} cores from core {first}"
    if status == RT.CORES_STUCK:
        return f"{handler} was refused: a command that missed its deadline still holds cores that it needs"
    outcomes = {
        RT.FAILED: "failed",
        RT.LATE: "missed its deadline",
        RT.UNRECEIVED: "lost a message: an emit, a credit or a broadcast's mark was sent and never awaited",
    }
    return f"{handler} on {name_cores(range(first, first + count))} {outcomes[status]}{details}"
