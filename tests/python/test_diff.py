"""Records written by hand. tests/e2e/test_record.py makes them on the card."""

import json
import os
import subprocess
import sys

import pytest

from ttcpu._cli.main import main
from ttcpu._record.parts import start_parts, take_part

FACTS = {"card": "virtual card (p150)", "ttnn": "0.81.1"}


def operation(name="ttnn.add", shape=(32, 32), digest="aa", **more):
    tensor = {"shape": list(shape), "dtype": "bfloat16"}
    outputs = [tensor | {"digest": digest, "values": "0 to 1, mean 0.5"}]
    return {"name": name, "where": "main.py:3", "inputs": [tensor], "outputs": outputs} | more


def add_part(path, operations, is_worker):
    writer = take_part(path, is_worker)
    for each in operations:
        writer.begin(each["name"], each["where"])
        writer.finish(each)
    return writer


@pytest.fixture
def record(tmp_path):
    def write(name, *operations, unfinished=None, workers=()):
        """Each worker is a string, with a letter for each operation's digest."""
        start_parts(tmp_path / name, FACTS)
        if operations:
            writer = add_part(tmp_path / name, operations, is_worker=False)
            if unfinished:
                writer.begin(unfinished, "main.py:9")
        for digests in workers:
            add_part(tmp_path / name, [operation(digest=each, where=f"{each}.py:1") for each in digests], True)
        return tmp_path / name

    return write


@pytest.fixture
def diff(capsys):
    def call(*files):
        status = main(["diff", *map(str, files)])
        return status, "".join(capsys.readouterr())

    return call


def test_equal_runs_agree_whatever_their_lines_and_line_ends(record, diff):
    a, b = record("a", operation(), operation()), record("b", operation(), operation(where="other.py:1"))
    b.write_bytes(b"\xef\xbb\xbf" + b.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert diff(a, b) == (0, "all 2 operations agree\n")


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (operation(digest="bb"), "gives other values"),
        (operation(name="ttnn.exp"), "is another operation in each run"),
        (operation(shape=(64, 32)), "has inputs of other shapes or types"),
        (operation(outputs=[]), "has outputs of other shapes or types"),
        (operation(outputs=[], raised="RuntimeError"), "fails in one run, or fails differently"),
    ],
)
def test_the_first_difference_is_shown_and_the_next_is_named(record, diff, second, said):
    a = record("a", operation(), operation(), operation())
    status, text = diff(a, record("b", operation(), second, operation(digest="cc")))
    assert (status, text.splitlines()[0]) == (1, f"operation 2, ttnn.add at main.py:3, {said}")
    assert text.splitlines()[-1] == "The next to differ is ttnn.add at main.py:3."


def test_a_run_that_ends_early_or_dies_differs(record, diff):
    whole = record("whole", operation(), operation("ttnn.exp"))
    short, dead = record("short", operation()), record("dead", operation(), unfinished="ttnn.exp")
    for files in ((whole, short), (short, whole)):
        status, text = diff(*files)
        assert status == 1 and "operation 2, ttnn.exp" in text and "ended after 1 operations" in text
    for other in (whole, short, dead):
        status, text = diff(other, dead)
        assert status == 1 and "ttnn.exp began and never returned" in text


def test_a_file_cut_anywhere_does_not_pass(record, diff):
    a = record("a", operation(), operation())
    cut = a.with_name("cut")
    for length in range(1, a.stat().st_size - 1):
        cut.write_bytes(a.read_bytes()[:length])
        status, text = diff(a, cut)
        assert status == 2 and f"{cut} is cut short" in text, length


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda lines: [], "is empty"),
        (lambda lines: [b"\x89PNG\xff\0"], "is not a record"),
        (lambda lines: [b'{"format": "other", "version": 1}'], "is not a record"),
        (lambda lines: [b"[" * 100_000], "is not a record"),
        (lambda lines: [lines[0].replace(b'"version": 1', b'"version": 2'), *lines[1:]], "record of version 2"),
        (lambda lines: [lines[0], *lines[2:]], "it has 1 of its 2 operations"),
        (lambda lines: [lines[0], b"{", *lines[2:]], "the line of operation 1 cannot be read"),
        (lambda lines: [lines[0], json.dumps(operation(outputs=[3])).encode(), *lines[2:]], "operation 1 cannot"),
        (lambda lines: [*lines[:3], b'{"operations": 2, "unfinished": 1}'], "its ending cannot be read"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused(record, diff, change, said):
    a, b = record("a", operation(), operation()), record("b")
    b.write_bytes(b"\n".join(change(a.read_bytes().splitlines())))
    status, text = diff(a, b)
    assert status == 2 and said in text and str(b) in text


def test_a_missing_file_is_named(record, diff, tmp_path):
    assert diff(record("a"), tmp_path / "b") == (
        2,
        f"ttcpu: error: cannot read {tmp_path}/b: No such file or directory\n",
    )


def test_a_records_text_stays_text(record, diff):
    assert "\x1b" not in diff(record("a", operation("\x1b[2J")), record("b", operation()))[1]


def test_recording_overwrites_only_a_record(ttcpu, tmp_path):
    (tmp_path / "main.py").write_text("pass")
    result = ttcpu("run", "--record", "main.py", "true")
    assert (result.returncode, (tmp_path / "main.py").read_text()) == (2, "pass")
    assert "will not overwrite" in result.stderr
    assert "cannot record to" in ttcpu("run", "--record", "absent/a.jsonl", "true").stderr
    assert [ttcpu("run", "--record", "my run", "true").returncode for _ in range(2)] == [0, 0]


def test_two_runs_that_did_nothing_do_not_pass(record, diff):
    status, text = diff(record("a"), record("b"))
    assert status == 2 and "nothing to compare" in text


def test_the_whole_operations_of_a_cut_file_are_compared(record, diff):
    cut = record("cut", operation(), operation(), operation())
    cut.write_bytes(cut.read_bytes()[:-60])
    status, text = diff(cut, record("other", operation(), operation(digest="bb"), operation()))
    assert (status, text.splitlines()[0]) == (1, "operation 2, ttnn.add at main.py:3, gives other values")
    status, text = diff(cut, record("same", operation(), operation(), operation()))
    assert status == 2 and "after 2 whole operations" in text and "agree" in text


def test_a_record_that_fills_the_disk_keeps_its_whole_operations_and_never_passes(record, diff, full_disk):
    whole = record("whole", *[operation()] * 3)
    for room in range(record("cut").stat().st_size, whole.stat().st_size, 7):
        cut = record("cut")
        with full_disk(room), pytest.raises(OSError, match=r"File too large.*cut"):
            add_part(cut, [operation()] * 3, is_worker=False)
        kept = cut.read_text().count("digest")
        status, text = diff(whole, cut)
        assert status == 1 and f"could not be written past {kept} operations" in text, room
        assert diff(cut, cut)[0] == 1
    assert kept == 2


@pytest.mark.parametrize("own", [[operation()], []])
@pytest.mark.parametrize(
    ("ours", "theirs", "status", "said"),
    [
        (["a"], ["b"], 1, "operation 1 of a worker, ttnn.add at a.py:1, gives other values"),
        (["ab"], ["ba"], 1, "operation 1 of a worker, ttnn.add at a.py:1, gives other values"),
        (["a", "b"], ["a"], 1, "operation 1 of a worker, ttnn.add at b.py:1, was completed by only one run"),
        (["a"], ["a", "b"], 1, "operation 1 of a worker, ttnn.add at b.py:1, was completed by only one run"),
        (["a", "bc"], ["bc", "a"], 0, "operations agree"),
        (["ab", "c"], ["a", "cb"], 0, "shared them out differently"),
        (["ab", "cd"], ["a", "cxb"], 1, "operation 2 of a worker, ttnn.add at d.py:1, gives other values"),
        (["aa", "b"], ["a", "bb"], 1, "ttnn.add at a.py:1, gives other values"),
    ],
)
def test_workers_are_compared_however_they_shared_the_work(record, diff, own, ours, theirs, status, said):
    found, text = diff(record("a.jsonl", *own, workers=ours), record("b.jsonl", *own, workers=theirs))
    assert found == status and said in text


def test_a_rerun_removes_its_earlier_parts_and_no_other_file(record, diff, tmp_path):
    own = record("a.3.jsonl", operation(digest="mine")).read_bytes()
    (tmp_path / "a.4.jsonl").write_text("notes")
    record("a.jsonl", operation(), workers="xyz")
    assert sorted(os.listdir(tmp_path)) == [*(f"a.{n}.jsonl" for n in range(2, 7)), "a.jsonl", "stand in.so"]
    a = record("a.jsonl", operation())
    assert sorted(os.listdir(tmp_path)) == ["a.3.jsonl", "a.4.jsonl", "a.jsonl", "stand in.so"]
    assert (tmp_path / "a.3.jsonl").read_bytes() == own
    assert diff(a, record("b.jsonl", operation())) == (0, "all 1 operations agree\n")


def test_a_record_that_was_copied_without_its_parts_does_not_pass(record, diff, tmp_path):
    a, b = record("a.jsonl", operation(), workers="x"), record("b.jsonl", operation(), workers="y")
    assert diff(tmp_path / "a.2.jsonl", tmp_path / "b.2.jsonl")[0] == 1
    for name in ("a.2.jsonl", "b.2.jsonl"):
        (tmp_path / name).unlink()
    status, text = diff(a, b)
    assert status == 2 and "a record of 2 processes" in text and "a.2.jsonl" in text


def test_records_of_the_first_release_are_compared_with_their_parts(record, diff, tmp_path):
    for name, digest in {"old": "aa", "old.2": "x", "other": "aa", "other.2": "y"}.items():
        lines = {"format": "ttcpu-record", "version": 1, **FACTS}, operation(digest=digest), {"operations": 1}
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    old = tmp_path / "old.jsonl"
    assert diff(old, record("new.jsonl", operation(), workers="x")) == (0, "all 2 operations agree\n")
    assert diff(old, tmp_path / "other.jsonl")[0] == 1
    assert diff(record("old.jsonl", operation()), record("new.jsonl", operation()))[0] == 0


@pytest.mark.parametrize("words", ["diff a a", "diff a b", "cards", "--version", "-u cards"])
def test_output_that_is_lost_is_an_error(record, tmp_path, words):
    record("a", operation()), record("b", operation(digest="bb"))
    unbuffered = ["-u"] * words.startswith("-u")
    command = [sys.executable, *unbuffered, "-m", "ttcpu", *words.removeprefix("-u").split()]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    said = "ttcpu: error: cannot write to standard output: No space left on device\n"
    assert (result.returncode, result.stderr) == (2, said)


def test_no_lost_output_gives_the_status_of_a_verdict(record):
    command = [sys.executable, "-m", "ttcpu", "diff", *[record("a", operation())] * 2]
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (-13, b"")
    for redirection in (">/dev/full 2>&1", ">&-"):
        assert subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *command]).returncode == 2
