"""Includes point one way, in the order that docs/architecture.md gives."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"


def documented_folders():
    page = (ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("### The library")[2].partition("###")[0]
    return re.findall(r"^\| `([\w/]+)` \|", table, re.MULTILINE)


def folder_of(path):
    return path.parent.relative_to(SOURCE).as_posix()


def sources():
    return [*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")]


def test_the_page_lists_every_folder():
    assert sorted(documented_folders()) == sorted(set(map(folder_of, sources())))


def test_a_folder_includes_only_those_above_it():
    rank = {folder: number for number, folder in enumerate(documented_folders())}
    includes = [
        (folder_of(path), path.name, folder)
        for path in sources()
        for folder in re.findall(r'^#include "([\w/]+)/[\w.]+"', path.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [(own, name, other) for own, name, other in includes if rank[other] > rank[own]] == []
