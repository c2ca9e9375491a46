"""The parts of the tuner that need no card."""

import math
import resource

import numpy as np
import pytest

import ttcpu
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._cli.main import main
from ttcpu._tune.command import find_target
from ttcpu._tune.job import Job
from ttcpu._tune.journal import open_journal
from ttcpu._tune.judge import Judge
from ttcpu._tune.messages import Run
from ttcpu._tune.outcome import Candidate
from ttcpu._tune.proposals import Proposals
from ttcpu._tune.space import as_code, space_of

GRID = (11, 10)


def work(device, depth):
    raise AssertionError("nothing here has a card")


def search(space, trials, time_of):
    proposals, found = Proposals(space_of(space), GRID, trials), []
    while len(found) < proposals.total and (proposal := proposals.next()):
        proposals.learn(proposal, Candidate({}, time_of(proposal.point)))
        found.append(proposal)
    return found


def test_a_small_space_is_run_whole_with_the_usual_configuration_first():
    points = [each.point for each in search({"a": [2, 1, 4], "b": ["x", None]}, 40, lambda point: 1)]
    assert points[0] == {"a": 2, "b": "x"}
    assert len(points) == len({str(point) for point in points}) == 6


def test_a_large_space_is_searched_towards_its_best():
    def distance(point):
        return 1 + math.dist(point.values(), (700, 200))

    points = [each.point for each in search({"a": range(1000), "b": range(1000)}, 60, distance)]
    assert len({str(point) for point in points}) == 60
    assert np.median([*map(distance, points[-20:])]) < 200  # of points drawn blindly, it is about 470


def test_the_matmul_space_starts_with_ttnns_choice_and_then_the_published_one():
    usual, first, *rest = (as_code(each.arguments) for each in search(ttcpu.spaces.matmul(640, 704, 704), 12, len))
    assert usual["program_config"] == usual["compute_kernel_config"] == "None"
    assert "size=(11, 10), in0_block_w=2," in first["program_config"]
    assert "per_core_M=2, per_core_N=2" in first["program_config"] and "BLOCK_SHARDED" in first["a_memory_config"]
    assert len({str(each) for each in (usual, first, *rest)}) == 12


def test_the_core_space_has_each_rectangle_in_each_corner_once():
    proposals = Proposals(ttcpu.spaces.sub_core_grids(), (3, 2), 100)
    assert proposals.total == (2 * 2 + 1) * (2 * 1 + 1)
    assert proposals.next().arguments == {"sub_core_grids": None}


def verdicts(*outputs, expected=None, max_error=None):
    judge = Judge(Job(work, space_of({"depth": [1]}), 1, expected, max_error, 1, None, None, None, None))
    return [judge.verdict({}, Run(1, [np.array(output)])).dropped for output in outputs]


def test_without_a_bound_an_output_must_equal_the_first():
    first, same, other, short, infinite = verdicts([1, 2], [1, 2], [1, 2.01], [1], [1, math.inf])
    assert first is same is None
    assert "relative error" in other and "[1] values, not [2]" in short and "finite" in infinite


def test_the_bound_is_the_users_or_a_little_over_the_first_error():
    assert [bool(x) for x in verdicts([1.1], [1.12], [1.13], expected=[1])] == [False, False, True]
    assert [bool(x) for x in verdicts([1.1], [1.01], expected=[1], max_error=0.05)] == [True, False]
    assert [bool(x) for x in verdicts([0], [1], expected=[1])] == [True, False]


KEPT = Candidate({"depth": "2"}, 5.0, 0.0)


def extend(path, *places, outcome=KEPT):
    with open_journal(path, "name") as journal:
        journal.resume("search")
        for place in places:
            journal.add((place,), outcome)
        return journal.entries


def test_a_journal_that_is_cut_anywhere_keeps_its_whole_lines(tmp_path):
    extend(path := tmp_path / "journal", 0, 1)
    text = path.read_bytes()
    for size in range(text.index(b"\n"), len(text), 7):
        path.write_bytes(text[:size])
        whole = (text[:size] + b"\n").count(b"null}\n")
        extend(path, 2)
        assert list(extend(path)) == [*[(0,), (1,)][:whole], (2,)]


def test_a_journal_is_for_one_search_at_a_time(tmp_path):
    extend(path := tmp_path / "journal", 0)
    before = path.read_bytes()
    with open_journal(path, "name") as journal, pytest.raises(UsageError, match="is of another search"):
        journal.resume("another")
    assert path.read_bytes() == before
    with open_journal(path, "name") as journal:
        journal.resume("search")
        journal.add((0,), KEPT._replace(dropped="why"))  # which puts another file in its place
        with pytest.raises(UsageError, match="running already"):
            extend(path)
    assert extend(path) == {(0,): KEPT._replace(dropped="why")}


@pytest.mark.parametrize("place", [0, 2], ids=["changed", "added"])
def test_a_full_disk_leaves_the_journal_as_it_was(tmp_path, place):
    (folder := tmp_path / "disk").mkdir()
    extend(path := folder / "my journal", 0, 1)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(TtcpuError, match=r"cannot write the journal .*my journal"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10, limits[1]))
            extend(path, place, outcome=KEPT._replace(dropped="a long reason" * 9))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), list(folder.iterdir())) == (before, [path])


@pytest.mark.parametrize("text", ["notes\n", "no line end", '{"format": "ttcpu-tuning", "version": 2}\n'])
def test_a_file_that_is_no_journal_is_left_alone(tmp_path, text):
    (path := tmp_path / "file").write_text(text)
    with pytest.raises(UsageError, match="is not a journal"), open_journal(path, "name"):
        pass
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({}, {}, "a space is like"),
        ({"depth": 2}, {}, "depth needs a list of values"),
        ({"depth": []}, {}, "from 1 to 10000 values"),
        ({"depth": range(10**12)}, {}, "from 1 to 10000 values"),
        ({"width": [1]}, {}, r"cannot call work\(device, width=...\)"),
        ({"depth": [1]}, {"trials": 0}, "trials must be"),
        ({"depth": [1]}, {"timeout": -1}, "timeout must be"),
        ({"depth": [1]}, {"max_error": math.nan}, "the largest error must be"),
        ({"depth": [1]}, {"workers": 2, "cluster": "tcp://127.0.0.1:1"}, "not both"),
        ({"depth": [1]}, {"expected": "text"}, "expected must be"),
        ({"depth": [(n for n in "ab")]}, {}, "a value of the space cannot be sent"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(space, options, message):
    with pytest.raises(ValueError, match=message):
        ttcpu.tune(work, space, **options)


def test_a_commands_values_are_read_as_users_type_them(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [])
    (script := tmp_path / "my script.py").write_text("def work(device): pass\nSPACE = {'a': [1]}\nEXPECTED = 3\n")
    words = ["a = 2, 1,4", "b=TRUE,false,none,fast", "c=(1,2),(3,4)", "d=0"]
    expected = {"a": [2, 1, 4], "b": [True, False, None, "fast"], "c": [(1, 2), (3, 4)], "d": [0]}
    assert find_target([f"{script}:work", *words]).space == expected
    assert find_target([f"{script}:work"])[1:] == ({"a": [1]}, 3)
    assert find_target(["MatMul", "64X32x96", "BFLOAT8_B"]).expected.shape == (64, 96)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model.py"], "give FILE.py:FUNCTION"),
        (["missing.py:work"], "no such script"),
        (["matmul", "64x64"], "give `matmul MxKxN"),
        (["matmul", "0x64x64"], "sides are whole numbers"),
        (["matmul", "99999x99999x32"], "at most 268435456 values"),
        (["--trials=0", "matmul", "32x32x32"], "trials must be"),
    ],
)
def test_a_bad_command_is_refused(words, message, capsys, monkeypatch):
    monkeypatch.setattr("ttcpu._launch.switch.enter", lambda settings: False)
    assert main(["tune", *words]) == 2
    assert message in capsys.readouterr().err
