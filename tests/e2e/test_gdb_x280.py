"""The real gdb-multiarch on the X280 harts: beside the kernels, and with paging."""

import re
from pathlib import Path

import pytest
from gdb_session import debug_session

EXAMPLE = Path(__file__).parents[2] / "examples" / "x280"
PAGED = Path(__file__).with_name("programs") / "x280" / "paged.c"
NO_HISTORY = "An X280 hart keeps no history"


def line_in(source, text):
    return 1 + next(n for n, line in enumerate(source.read_text().splitlines()) if text in line)


def paged_line(comment):
    return line_in(PAGED, f"// {comment}")


def test_one_session_shows_the_harts_and_the_kernels(ttcpu):
    fills = f"preprocess.c:{line_in(EXAMPLE / 'preprocess.c', 'ring->filled =')}"
    pushes = line_in(EXAMPLE / "reader.cpp", "cb_push_back(kPictures")
    reads = line_in(EXAMPLE / "reader.cpp", "noc_semaphore_wait_min")
    gdb = debug_session(
        [EXAMPLE / "main.py"],
        f"""
        tbreak reader.cpp:{reads}; continue; set $filled = &ring->filled; tbreak reader.cpp:{pushes}; continue
        break {fills} if n == 4 && $mhartid == 1; continue; print n; backtrace
        print sizeof $sp; info threads; tt buffers; reverse-continue; reverse-step
        break reader.cpp:{pushes} if n == 4 && $logical_x == 1; continue; print n; backtrace; print sizeof $sp
        tt buffers; next; reverse-next; delete; watch -l *(int *) $filled; reverse-continue; continue; delete
        tbreak {fills} if n == 7 && $mhartid == 1; continue; next
        inferior 1; reverse-stepi; stepi; continue
        """,
    )
    assert all("NCRISC reader.cpp" in gdb["continue"] for _ in range(2))
    assert re.search(rf'"chip 0 cluster 0 hart 1" hit Breakpoint 3, x280_main .*{fills}', gdb["continue"])
    assert "= 4" in gdb["print n"]
    assert re.search(r"#0 +x280_main .*\n#1 .* in _start .*start.S", gdb["backtrace"])
    assert "= 8" in gdb["print sizeof $sp"]
    threads = gdb["info threads"]
    assert len(re.findall(r'2\.\d .*"chip 0 cluster 0 hart \d" .*preprocess.c', threads)) == 4
    assert len(re.findall(r'1\.\d+ .*NCRISC reader.cpp" .* at ', threads)) == 4
    assert "Stop in a kernel" in gdb["tt buffers"]
    assert NO_HISTORY in gdb["reverse-continue"] and NO_HISTORY in gdb["reverse-step"]

    assert re.search(r'"chip 0 core \(2,2\) NCRISC reader.cpp" hit Breakpoint 4, kernel_main', gdb["continue"])
    assert "= 4" in gdb["print n"]
    assert re.search(r"#0 +kernel_main .*\n#1 +_start .*ncrisck.cc", gdb["backtrace"])
    assert "= 4" in gdb["print sizeof $sp"]
    assert "(4 pushed" in gdb["tt buffers"]
    assert gdb.line_after("next") != pushes
    assert gdb.line_after("reverse-next") == pushes
    change = r"Old value = (\d)\nNew value = (\d)\n.*An X280 hart wrote this: chip 0 cluster 0 hart 1"
    back, forth = (re.search(change, gdb[each], re.DOTALL).groups() for each in ("reverse-continue", "continue"))
    assert back in (("5", "4"), ("6", "5")) and forth == back[::-1]

    assert '"chip 0 cluster 0 hart 1" hit Temporary breakpoint 6' in gdb["continue"]
    assert NO_HISTORY not in gdb["reverse-stepi"]  # a kernel goes back from a hart's stop too
    assert "32 pictures are right" in gdb["continue"] and gdb.result.returncode == 0


def test_addresses_are_virtual_and_only_a_trap_that_nothing_serves_stops(ttcpu):
    at_top = "*(long *) ((long) &counter + to_top)"
    gdb = debug_session(
        [PAGED.with_suffix(".py")],
        f"""
        tbreak x280_main; continue; print $priv; print {at_top}; tbreak *((long) doubled + to_top)
        tbreak paged.c:{paged_line("begins")}; continue; print $priv; print $satp >> 60 & 15; watch -l {at_top}
        continue; delete $bpnum; tbreak paged.c:{paged_line("faults")}; continue; next; print faults; print $scause
        tbreak serve_call; continue; print $priv; set var {at_top} += 10; print counter
        continue; print $a0; continue; print $priv; print counter; continue
        """,
        "--x280",
    )
    assert "= 3" in gdb["print $priv"]
    assert "Cannot access memory at address 0xffffff80" in gdb[f"print {at_top}"]
    assert "= 1" in gdb["print $priv"]
    assert "= 9" in gdb["print $satp >> 60 & 15"]
    assert re.search(r"Old value = 0\nNew value = 1\n", gdb["continue"])
    assert gdb.line_after("next") == paged_line("calls")  # past the handler
    assert "= 1" in gdb["print faults"] and "= 15" in gdb["print $scause"]
    assert "= 3" in gdb["print $priv"] and "= 13" in gdb["print counter"]
    assert "hit Temporary breakpoint 2, 0xffffff80" in gdb["continue"]
    assert "= 13" in gdb["print $a0"]
    assert re.search(rf"SIGBUS.*paged.c:{paged_line('misaligned')}", gdb["continue"], re.DOTALL)
    assert "= 1" in gdb["print $priv"] and "= 26" in gdb["print counter"]
    assert "loads from the misaligned address" in gdb["continue"] and gdb.result.returncode == 0


@pytest.mark.sweep
def test_the_hang_report_of_a_hart_that_translates(ttcpu):
    result = ttcpu("run", "--patience=0.3", PAGED.with_suffix(".py"), "hang")
    assert result.returncode == 70 and f"paged.c:{paged_line('polls')}" in result.stderr, result.stderr
    text = " ".join(result.stderr.split())
    assert re.search(
        r"polls physical address 0x4000\w+ \(DRAM bank .*\), which holds 0. It is in supervisor mode", text
    )
