"""One profile of several ranks. Each sends its launches to `ttcpu run`, with what they need of its kernels' files."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ttcpu._base import post
from ttcpu._profile import folder as folders
from ttcpu._profile.analysis import Analysis
from ttcpu._profile.collection import Collection
from ttcpu._profile.lines import places_in
from ttcpu._profile.summary import EMPTY, summary
from ttcpu._profile.zones import zone_names


def send_profile(collection: Collection, folder: Path) -> None:
    collection.places = places_in(collection.operations(), {})
    with_zones = {elf for each in collection.timeline.launches if len(each.tables.zones) for _, elf in each.kernels}
    collection.zones = {elf: zone_names(elf) for elf in with_zones}
    post.send("profile", str(folder), collection)


def write_profile(collections: Mapping[int, Collection], ranks: int, folder: Path, show: Callable[[str], None]) -> None:
    if missing := [str(rank) for rank in range(ranks) if rank not in collections]:
        show(f"ttcpu: no profile has come from rank{'s' * (len(missing) > 1)} {', '.join(missing)}\n")
    if not (parts := [collections[rank] for rank in sorted(collections) if collections[rank].rows]):
        show(f"{EMPTY}\n" * bool(collections))
        return
    from ttcpu._profile.outputs import save, where

    analysis = Analysis(joined(parts))
    show(f"{summary(analysis)}\n")
    show(f"{where(save(analysis, folder, folders.start_run(folder)))}\n")


def joined(parts: list[Collection]) -> Collection:
    """The host's times and the memory are those of the busiest chip's rank."""
    busiest = max(parts, key=lambda part: max(each.cycles + each.dispatch for each in part.chips().values()))
    whole = Collection()
    whole.chip, whole.program = parts[0].chip, parts[0].program
    whole.calls, whole.memory_history, whole.own_chips = busiest.calls, busiest.memory_history, set(busiest.chips())
    for part in parts:
        whole.take_launches_of(part)
    return whole
