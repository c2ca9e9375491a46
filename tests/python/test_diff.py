"""Records written by hand. tests/e2e/test_record.py makes them on the card."""

import json

import pytest

from ttcpu._cli.main import main
from ttcpu._record.file import Writer


def operation(name="ttnn.add", shape=(32, 32), digest="aa", **more):
    tensor = {"shape": list(shape), "dtype": "bfloat16"}
    outputs = [tensor | {"digest": digest, "values": "0 to 1, mean 0.5"}]
    return {"name": name, "where": "main.py:3", "inputs": [tensor], "outputs": outputs} | more


@pytest.fixture
def record(tmp_path):
    def write(name, *operations, unfinished=None):
        with (tmp_path / name).open("wb") as file:
            writer = Writer(file, "virtual card (p150)", "0.81.1")
            for each in operations:
                writer.begin(each["name"], each["where"])
                writer.finish(each)
            if unfinished:
                writer.begin(unfinished, "main.py:9")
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
def test_only_the_first_difference_is_named(record, diff, second, said):
    a = record("a", operation(), operation(), operation())
    status, text = diff(a, record("b", operation(), second, operation(digest="cc")))
    assert (status, text.splitlines()[0]) == (1, f"operation 2, ttnn.add at main.py:3, {said}")


def test_a_run_that_ends_early_or_dies_differs(record, diff):
    whole = record("whole", operation(), operation("ttnn.exp"))
    short, dead = record("short", operation()), record("dead", operation(), unfinished="ttnn.exp")
    for files in ((whole, short), (short, whole)):
        status, text = diff(*files)
        assert status == 1 and "operation 2, ttnn.exp" in text and "ended after 1 operations" in text
    for other in (whole, short, dead):
        status, text = diff(other, dead)
        assert status == 1 and "ttnn.exp began and never returned" in text


def test_a_file_cut_anywhere_is_refused(record, diff):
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
