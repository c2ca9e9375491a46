"""The findings of all ranks, as `ttcpu run` hears them: each is shown once, and all have one summary."""

from collections.abc import Callable

from ttcpu._base.post import Letter
from ttcpu._reports.findings import Finding
from ttcpu._reports.ranges import describe_cores
from ttcpu._reports.summary import Totals, summary

# These say where one rank's processors stand, so each rank's is shown. They are one event all the same.
OF_ALL_RANKS = ("deadlock", "timeout", "interrupted")


class RanksFindings:
    def __init__(self, ranks: int, show: Callable[[str], None]) -> None:
        self.shows_interruptions = True  # not if they only follow from another rank's failure
        self._ranks, self._show = ranks, show
        self._kept: dict[str, Finding] = {}
        self._suppressed: set[str] = set()
        self._totals: dict[tuple[int, int], Totals] = {}
        self._shown_by: dict[str, list[int]] = {}
        self._held: list[tuple[Letter, Finding, str]] = []

    def take(self, letter: Letter) -> None:
        if letter.topic == "reviewed":
            self._count(*letter.fields)
        elif letter.topic == "totals":
            self._totals[letter.rank, letter.fields[0]] = letter.fields[1]
        elif letter.topic == "held":
            self._held += [(letter, finding, text) for finding, text in letter.fields[0]]
        else:
            for finding, text in letter.fields[0]:
                self._show_once(letter, finding, text)

    def finish(self, cut_short: set[int]) -> None:
        """A test session shows its failures as it ends, so one that was ended has not."""
        for letter, finding, text in self._held:
            if letter.rank in cut_short:
                self._show_once(letter, finding, text)
        if line := summary(list(self._kept.values()), len(self._suppressed), self._sum_of_totals()):
            self._show(f"{line}\n")

    def _count(self, kept: list[Finding], suppressed: list[Finding]) -> None:
        for finding in kept:
            self._kept.setdefault(finding.kind if finding.kind in OF_ALL_RANKS else finding.identity(), finding)
            for consequence in finding.consequences:  # it may have been told before its cause was known
                self._kept.pop(consequence.identity(), None)
        self._suppressed.update(finding.identity() for finding in suppressed)

    def _show_once(self, letter: Letter, finding: Finding, text: str) -> None:
        if finding.kind == "interrupted" and not self.shows_interruptions:
            return
        ranks = self._shown_by.setdefault(ascii((finding.identity(), _consequences_of(finding))), [])
        if ranks and letter.rank not in ranks and finding.kind not in OF_ALL_RANKS:
            text = _repeat(finding, letter.rank, ranks[0])
        ranks.append(letter.rank)
        self._show(letter.tagged(f"{text}\n"))

    def _sum_of_totals(self) -> Totals | None:
        if not (totals := self._totals.values()):
            return None
        heard = len({rank for rank, _ in self._totals})
        return {
            "launches": sum(each["launches"] for each in totals),
            "kernels": len({source for each in totals for source in each["sources"]}),
            "unchecked": sorted({what for each in totals for what in each["unchecked"]}),
            "ranks": str(heard) if heard == self._ranks else f"{heard} of {self._ranks}",
        }


def _consequences_of(finding: Finding) -> list[str]:
    return sorted(each.identity() for each in finding.consequences)


def _repeat(finding: Finding, rank: int, first: int) -> str:
    cores = f", on {describe_cores(finding.sites[0].cores, True)}" if finding.sites and finding.sites[0].cores else ""
    return f"tt-cpu: rank {rank} has the {finding.kind} of rank {first} too{cores}"
