"""C on the X280 harts, through ttnn, and what the tools make of it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCENES = Path(__file__).with_name("programs") / "x280" / "scenes.py"
EXAMPLE = Path(__file__).parents[2] / "examples" / "x280" / "main.py"


def line_of(comment):
    lines = SCENES.with_suffix(".c").read_text().splitlines()
    return "scenes.c:" + str(1 + next(n for n, line in enumerate(lines) if line.endswith(f"// {comment}")))


def seen_in(result):
    assert "observed " in result.stdout, result.stdout + result.stderr
    return json.loads(result.stdout.partition("observed ")[2].splitlines()[0])


def reports_in(result):
    return re.findall(r"^tt-cpu: \w+\[([\w-]+)\](.*\n(?:  .*\n)*)", result.stderr, re.MULTILINE)


@pytest.fixture(scope="module")
def checked(ttcpu):
    return ttcpu("run", "--check", "--patience=0.3", SCENES, "hang")


@pytest.fixture(scope="module")
def seen(checked):
    return seen_in(checked)


def assert_is_right(seen, clusters=(0, 1, 2, 3)):
    assert seen["clusters"] == list(clusters)
    for number in clusters:
        assert seen[f"reach {number}"] == [[0, -1, -2, -3], True, [100, 101, 102, 103], [200, 201, 202, 203]]
    assert seen["tickets taken"] == 12000
    assert (seen["causes"], seen["message"]) == ([7, 3, 11], [6, 77])
    assert 1000 <= seen["microseconds"] <= 1020
    assert seen["careful"] == [7, 8, 9]


def test_every_cluster_reaches_dram_and_l1_and_takes_interrupts(seen):
    assert_is_right(seen)


def test_a_trap_and_a_time_out_name_the_line_and_leave_the_cluster_usable(seen):
    assert re.search(rf"hart 0 .* misaligned address .*{line_of('misaligned')}, in misalign", seen["misaligned"])
    assert re.search(rf"jumps to 0x1000.*{line_of('calls nothing')}", seen["wild call"])
    assert re.search(rf"hart 2 is at .*{line_of('counts')}", seen["late"])


def test_the_caches_are_not_coherent(seen):
    assert seen["careless"] == [0, 0, 0]


def test_each_mistake_is_reported_at_its_line_and_nothing_else_is(checked):
    found = [(kind, re.findall(r"scenes\.c:\d+", text)[:1]) for kind, text in reports_in(checked)]
    assert found == [
        ("missing-flush", [line_of("stores")]),
        ("missing-invalidate", [line_of("loads")]),
        ("missing-flush", [line_of("shares a line")]),
        ("x280-reset", []),
        ("missing-invalidate", [line_of("polls")]),
        ("deadlock", [line_of("polls")]),
    ]


def test_the_hang_report_gives_the_hart_its_calls_and_the_stale_word(checked):
    text = dict(reports_in(checked))["deadlock"]
    assert checked.returncode == 70
    assert "core (8,3), X280 hart 3" in text
    assert re.search(rf"called from .*{line_of('awaits')}, in poll.*\n.*called from .*in x280_main", text)
    assert "holds 0 in the cache, but 1 in memory" in text


def run_example(ttcpu, *options, each=8):
    result = ttcpu("run", *options, EXAMPLE, f"--each={each}")
    assert result.returncode == 0 and f"{4 * each} pictures are right" in result.stdout, result.stdout + result.stderr
    return result


@pytest.mark.sweep
@pytest.mark.parametrize("options", ["--threads=1", "--check", "--check --shuffle=3", "--slow-dispatch", "--card=p300"])
def test_the_example(ttcpu, options):
    run_example(ttcpu, *options.split())


@pytest.mark.sweep
def test_the_examples_loops_are_vectorised():
    from ttcpu.resident._x280_image import _run, compile_image

    listing = _run("objdump", "-d", compile_image(EXAMPLE.with_name("preprocess.c"), flags=["-O3"]).objects[-1])
    assert all(mnemonic in listing for mnemonic in (b"vlseg3e8", b"vlseg2e8", b"vredsum", b"vfmul"))


@pytest.mark.sweep
def test_a_kernel_that_waits_for_the_harts_is_timed_by_them(ttcpu, tmp_path):
    def microseconds(each, threads):
        result = run_example(ttcpu, f"--profile={tmp_path}", f"--threads={threads}", each=each)
        return float(re.search(r"([\d.]+) us in kernels", result.stderr)[1])

    fills = 64 * 64 * 3 / 64 * 0.05  # for one picture
    longer = microseconds(16, 1)
    assert fills < (longer - microseconds(8, 1)) / 8 < 3 * fills
    assert microseconds(16, 4) == longer


@pytest.mark.sweep
def test_only_a_seed_changes_the_schedule(ttcpu):
    def tickets(*options):
        result = ttcpu("run", *options, SCENES)
        assert result.returncode == 0, result.stderr
        assert_is_right(seen_in(result))
        return seen_in(result)["tickets"]

    shuffled = tickets("--shuffle=1", "--threads=1")
    assert shuffled == tickets("--shuffle=1", "--threads=4") != tickets("--shuffle=2", "--check")
    assert tickets("--threads=1") == tickets("--threads=4") != shuffled


@pytest.mark.sweep
def test_the_harts_run_under_the_timing_model(ttcpu, tmp_path):
    assert_is_right(seen_in(ttcpu("run", f"--profile={tmp_path}", SCENES)))


@pytest.mark.sweep
def test_the_clusters_of_a_disabled_bank_are_not_offered(ttcpu, tmp_path):
    card = tmp_path / "card.yaml"
    harvest = {"harvest_mask": 3, "dram_harvesting_mask": 1 << 5}
    card.write_text(f"arch: {{0: blackhole}}\nchips_with_mmio: [0]\nharvesting: {{0: {harvest}}}\n")
    assert_is_right(seen_in(ttcpu("run", f"--card={card}", SCENES)), clusters=(1, 2, 3))


@pytest.mark.sweep
def test_a_hang_is_reported_without_check(ttcpu):
    reports = reports_in(ttcpu("run", SCENES, "hang"))
    assert [kind for kind, _ in reports] == ["x280-reset", "deadlock"]
    assert "call x280_invalidate" in reports[1][1]


@pytest.mark.sweep
def test_a_missing_flush_names_its_reader(ttcpu):
    result = ttcpu("run", "--check", SCENES, "readers")
    assert [kind for kind, _ in reports_in(result)] == ["missing-flush"]  # the later readers are folded under it
    reports = [text for text in result.stderr.split("\n\n") if "error[missing-flush]" in text]
    assert all(line_of("stores") in text for text in reports)
    readers = ("when the host reads", "The read: NCRISC", f"{line_of('loads')}.*The read: X280 hart 0 on core .8,7")
    assert all(re.search(reader, text) for reader, text in zip(readers, reports, strict=True)), reports


@pytest.mark.sweep
def test_a_hart_that_does_not_wait_for_a_kernel_races_with_it(ttcpu, tmp_path):
    source = shutil.copytree(EXAMPLE.parent, tmp_path / "a copy") / "preprocess.c"
    source.write_text(source.read_text().replace("n - ring->taken == RING_SLOTS", "0"))
    reports = reports_in(ttcpu("run", "--check", source.with_name("main.py"), "--each=200"))
    races = [text for kind, text in reports if kind == "data-race"]
    assert any("reader.cpp" in text and "preprocess.c" in text for text in races), reports


@pytest.mark.sweep
def test_gdb_follows_the_harts():
    script = f"""
        break take_tickets if hart == 2; continue; info threads; backtrace; print $v0.w; delete
        watch -l *data; continue; delete; continue; continue
        break {line_of("stores")}; continue; delete; print args[0]; next
        continue; continue; backtrace; kill
    """
    commands = [f"--ex={command.strip()}" for command in script.strip().replace(";", "\n").splitlines()]
    command = [sys.executable, "-m", "ttcpu", "debug", "--x280", "--check", "--batch", *commands, SCENES, "hang"]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900).stdout
    expected = [
        '"chip 0 cluster 0 hart 2" hit Breakpoint 1, take_tickets \\(hart=2',
        "#1 .* in x280_main",
        r"\$1 = {",
        "Old value = \\d+\nNew value",
        f"SIGBUS.*{line_of('misaligned')}",
        "SIGSEGV",
        r"\$2 = 7",
        r"error\[missing-flush\]: What.*SIGABRT",
        rf"error\[missing-invalidate\]: This loads.*SIGABRT.*#0 .*read .*{line_of('loads')}",
    ]
    assert re.search(".*".join(expected), output, re.DOTALL), output
