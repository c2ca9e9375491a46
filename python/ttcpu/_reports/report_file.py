"""`--report`: the findings of a program and of those that it starts, as one JSON file."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ttcpu._base import post, variables
from ttcpu._base.errors import UsageError
from ttcpu._base.whole_file import check_room, locked, write_whole
from ttcpu._reports.run_file import start_once

if TYPE_CHECKING:
    from ttcpu._reports.findings import Finding, Site
    from ttcpu._reports.suppressions import Suppression
    from ttcpu._reports.symbols import Frame

FORMAT, VERSION = "ttcpu-report", 2

Record = dict[str, Any]


def start_file(path: Path) -> None:
    """Write a report with no findings, once for a program and those that it starts."""

    def start(earlier: bytes, run: str) -> bool:
        if earlier and f'"{FORMAT}"'.encode() not in earlier[:64]:
            return False
        if not (run and f'"run": {json.dumps(run)}'.encode() in earlier):
            check_room(path, len(earlier))  # so that it is not given up for a report that will not fit
            write_whole(path, _text(_empty() | ({"run": run} if run else {})))
        return True

    start_once(path, variables.REPORTING, "report", "is not a report", start)


def add(section: str, process: int, records: list[Record], *, replacing: bool = False) -> None:
    """To the report, if one was asked for. With `replacing`, a record takes the place of the process's with its ids."""
    if not (records and (name := variables.REPORT.text())):
        return
    if not post.send("report", name, process, section, records, replacing):
        add_to(Path(name), {"process": process}, section, records, replacing)


def add_to(path: Path, whose: dict[str, int], section: str, records: list[Record], replacing: bool) -> None:
    """`whose` names the process, and its rank if it has one."""
    try:
        with locked(path) as file:
            report = json.loads(file.read() or _text(_empty()))
            if report["format"] != FORMAT:
                raise ValueError
            report = _upgraded(report)
            parts = [part for record in records for part in (record, *record.get("consequences", ()))]
            outdated = {_key(whose | part) for part in parts} if replacing else set()
            kept = [record for record in report[section] if _key(record) not in outdated]
            report[section] = kept + [whose | record for record in records]
            report["errors"] = sum(map(_counts_as_error, report["findings"]))
            write_whole(path, _text(report))
    except OSError as error:
        raise UsageError(f"cannot write the report {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not a report, so it is left as it is") from error


def record_of(finding: "Finding", suppression: "Suppression | None") -> Record:
    import hashlib

    return {
        "id": hashlib.sha256(finding.identity().encode()).hexdigest()[:16],
        "kind": finding.kind,
        "rule": finding.rule,
        "severity": finding.severity,
        "suppressed_by": suppression.origin if suppression else None,
        "text": finding.text,
        "help": finding.help,
        "count": finding.times,
        "operation": finding.operation,
        "architecture": finding.architecture,
        "stock": finding.is_stock,
        "sites": list(map(_site, finding.sites)),
        "consequences": [record_of(each, None) for each in finding.consequences],
    }


def _key(record: Record) -> object:
    return record.get("rank"), record["process"], record.get("id")


def _site(site: "Site") -> Record:
    blamed = site.line()
    return {
        "note": site.note,
        "processor": site.processor,
        "cores": [core._asdict() for core in site.cores],
        "kernel": site.kernel,
        "file": blamed.source.name if blamed else site.kernel or None,
        "line": blamed.line if blamed else None,
        "pc": site.pc,
        "stack": list(map(_frame, site.stack)),
        "queued_stack": list(map(_frame, site.queued_stack)),
    }


def _frame(frame: "Frame") -> Record:
    return {"file": frame.source.name, "line": frame.line, "function": frame.function}


def _counts_as_error(record: Record) -> bool:
    return record["severity"] in ("fatal", "error") and not record["suppressed_by"]


def _empty() -> Record:
    return {"format": FORMAT, "version": VERSION, "errors": 0, "findings": [], "checked": [], "accuracy": []}


def _upgraded(report: Record) -> Record:
    """Version 1 folds nothing."""
    if report["version"] > VERSION:
        raise ValueError
    findings = [{"stock": False, "consequences": []} | record for record in report["findings"]]
    return _empty() | report | {"version": VERSION, "findings": findings}


def _text(report: Record) -> bytes:
    return json.dumps(report, indent=1).encode() + b"\n"
