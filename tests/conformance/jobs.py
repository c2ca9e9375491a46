"""What the command, the supervisor and the test processes tell each other."""

import json
from dataclasses import asdict, dataclass
from enum import Enum
from pathlib import Path


class Outcome(str, Enum):
    STARTED = "started"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass
class Result:
    test: str
    outcome: Outcome
    detail: str = ""


@dataclass
class Job:
    file: str
    only: list[str] | None = None  # None is the seeded sample


@dataclass
class Plan:
    jobs: list[Job]
    seed: int
    per_file: int
    kernel_seconds: int
    output_folder: str
    kernel_cache: str

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Plan":
        fields = json.loads(text)
        return Plan(**{**fields, "jobs": [Job(**job) for job in fields["jobs"]]})


def append_result(path: Path, result: Result) -> None:
    with path.open("a") as file:
        file.write(json.dumps(asdict(result)) + "\n")


def read_results(path: Path) -> list[Result]:
    rows = map(json.loads, path.read_text().splitlines())
    return [Result(row["test"], Outcome(row["outcome"]), row["detail"]) for row in rows]
