"""Makes one machine of several hosts' cluster descriptors, by the links that they name to each other's chips."""

from collections.abc import Sequence
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._cards.cluster import MAX_CHIPS_IN_ALL, Chip, Cluster, Die, Link, Port
from ttcpu._cards.descriptor import Host, read_descriptor


def join_descriptors(paths: Sequence[Path]) -> tuple[Chip, Cluster]:
    hosts: list[Host] = []
    for path in paths:
        hosts.append(read_descriptor(path))
        if sum(len(host.cluster.dies) for host in hosts) > MAX_CHIPS_IN_ALL:
            raise _flaw(path, f"it takes the hosts past the limit of {MAX_CHIPS_IN_ALL} chips in all")
        if hosts[-1].chip is not hosts[0].chip:
            raise _flaw(path, f"its chips are {hosts[-1].chip.name}s, and those of {paths[0]} are not")

    # All that face a host come first.
    chips = [(n, chip) for n, host in enumerate(hosts) for chip in range(len(host.cluster.dies))]
    chips.sort(key=lambda each: each[1] >= hosts[each[0]].cluster.on_pcie)
    numbers = {each: number for number, each in enumerate(chips)}
    links = [
        Link(*(Port(numbers[n, port.chip], port.channel) for port in link))
        for n, host in enumerate(hosts)
        for link in host.cluster.links
    ]
    links += _links_between(hosts, paths, numbers)
    dies = _on_boards_of_their_own(hosts)
    on_pcie = sum(host.cluster.on_pcie for host in hosts)
    return hosts[0].chip, Cluster(tuple(dies[n][chip] for n, chip in chips), on_pcie, tuple(links))


def _flaw(path: Path, cause: str) -> UsageError:
    return UsageError(f"bad cluster descriptor {path}: {cause}")


def _on_boards_of_their_own(hosts: Sequence[Host]) -> list[list[Die]]:
    """UMD would take a link to a board with an id of its own host's for a link within the host."""
    taken: set[int] = set()
    dies = []
    for n, host in enumerate(hosts):
        boards: dict[int, int] = {}
        for die in host.cluster.dies:
            if die.board not in boards:
                boards[die.board] = next(free for free in range(die.board, 1 << 64) if free not in taken)
                taken.add(boards[die.board])
        dies.append([die._replace(board=boards[die.board], host=n) for die in host.cluster.dies])
    return dies


def _links_between(hosts: Sequence[Host], paths: Sequence[Path], numbers: dict[tuple[int, int], int]) -> list[Link]:
    """A link to a host that is not given is left unplugged."""
    owners: dict[int, int] = {}
    for n, host in enumerate(hosts):
        if host.far_ends and len(host.chips_by_id) != len(host.cluster.dies):
            raise _flaw(paths[n], "it has links to other hosts, so each chip needs its own id in `chip_unique_ids`")
        for unique in host.chips_by_id:
            if owners.setdefault(unique, n) != n:
                raise _flaw(paths[n], f"{unique} in `chip_unique_ids` is also a chip of {paths[owners[unique]]}")

    links = []
    for n, host in enumerate(hosts):
        ids = {chip: unique for unique, chip in host.chips_by_id.items()}
        for near, (unique, channel) in sorted(host.far_ends.items()):
            if (other := owners.get(unique)) is None:
                continue
            end = f"channel {near.channel} of the chip with the id {ids[near.chip]}"
            far = Port(hosts[other].chips_by_id[unique], channel)
            if other == n:
                raise _flaw(paths[n], f"{end} is said to lead to another host, but {unique} is a chip of this one")
            if near.channel >= host.chip.ethernet_tiles - host.cluster.dies[near.chip].disabled_ethernet.bit_count():
                raise _flaw(paths[n], f"{end} has a link to another host, but there is no such channel")
            if near in host.cluster.peers():
                raise _flaw(paths[n], f"{end} has two links")
            if hosts[other].far_ends.get(far) != (ids[near.chip], near.channel):
                cause = f"{end} leads to channel {channel} of {unique}, but {paths[other]} has no link back from there"
                raise _flaw(paths[n], cause)
            if n < other:
                links.append(Link(Port(numbers[n, near.chip], near.channel), Port(numbers[other, far.chip], channel)))
    return links
