"""Runs the sessions in on_card."""

import re
from pathlib import Path

import pytest

ON_CARD = Path(__file__).with_name("on_card")
WITHOUT_THREADS = ("commands.py", "communication.py", "programs.py", "failures.py")
ALL = (*WITHOUT_THREADS, "threads.py")


@pytest.fixture
def session(python):
    def call(*arguments, card="p150", summary=r"\d+ passed", **variables):
        # Not by its entry point, so that a checkout that is not installed has the plug-in too.
        plugins = ["-p", "no:ttcpu", "-p", "ttcpu._pytest.plugin", "-p", "no:cacheprovider"]
        result = python("-m", "pytest", *plugins, "-q", f"--card={card}", *arguments, cwd=ON_CARD, **variables)
        assert re.search(rf"^{summary}(, \d+ warnings?)? in ", result.stdout, re.MULTILINE), result.stdout
        assert result.returncode == int("failed" in summary), result.stdout
        return result.stdout

    return call


def test_with_the_dispatcher_on_an_x280(session):
    session(*ALL, "-k", "not mistake_of_a_thread", summary=r"\d+ passed, \d+ deselected")  # the sweep has those


@pytest.mark.sweep
@pytest.mark.parametrize("tool", ["--check", "--shuffle=1"])
@pytest.mark.parametrize("dispatcher", ["x280", "tensix"])
def test_under_a_tool(session, dispatcher, tool):
    session(tool, *(ALL if dispatcher == "x280" else WITHOUT_THREADS), DISPATCHER=dispatcher)


@pytest.mark.sweep
@pytest.mark.parametrize("dispatcher", ["x280", "tensix"])
def test_starting_pausing_loading_and_closing(session, dispatcher):
    session("--check", "lifetime.py", DISPATCHER=dispatcher)


@pytest.mark.sweep
def test_what_the_virtual_card_reports(session):
    wanted = {
        "wild": ("illegal-access", "handlers.cpp", "wild"),
        "wild_beside_the_dispatcher": ("illegal-access", "handlers.cpp", "wild"),
        "unordered": ("data-race", "handlers.cpp", "unordered"),
        "unflushed": ("missing-flush", "thread.c", "unflushed"),
        "stale": ("missing-invalidate", "thread.c", "stale"),
        "endless": ("deadlock", "handlers.cpp", "endless"),
    }

    output = session("--check", "--tb=short", "reports.py", summary="6 failed, 1 passed")

    parts = re.split(r"^_+ test_(\w+) _+$", output, flags=re.MULTILINE)
    reports = dict(zip(parts[1::2], parts[2::2], strict=True))
    for name, (kind, file, mark) in wanted.items():
        report = reports[name].partition(f"tt-cpu: error[{kind}]")[2]
        assert re.search(rf"{file}:\d+, in .*// here: {mark}", report), reports[name]


@pytest.mark.sweep
def test_the_size_of_the_image(session):
    session("large_image.py")


@pytest.mark.sweep
@pytest.mark.parametrize(("card", "harvest"), [("p150", "none"), ("p150", "1,16"), ("p100", "3,4")])
def test_other_grids(session, card, harvest):
    session(*ALL, card=card, TTCPU_HARVEST=harvest)


@pytest.mark.sweep
def test_wormhole(session):
    session("--check", *WITHOUT_THREADS, card="n150")
