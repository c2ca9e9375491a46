"""The real gdb-multiarch, in batch mode, on the kernels of tests/faults."""

import os
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from gdb_session import TTCPU, debug_session

FAULTS = Path(__file__).parents[1] / "faults"
LAUNCHES = FAULTS / "three_launches.py"
FIRST_ROW = " 0:   1   8  15  22  29"  # of the first tile that the kernels copy
FIRST_WORD = 0x41003F80


def twin(name):
    return [FAULTS / "run.py", name, "--fixed"]


@pytest.fixture
def debug(ttcpu, each_chip):
    return lambda program, script, *options: debug_session(program, script, each_chip, *options)


@pytest.fixture(scope="module")
def digest(ttcpu, each_chip):
    return ttcpu("run", each_chip, LAUNCHES).stdout.splitlines()[-1]


def test_a_data_movement_kernel(debug, digest, each_chip):
    gdb = debug(
        [LAUNCHES],
        """
        break push_three.cpp:11 if i == 3; continue; info threads; info locals; backtrace; tt noc; next; tt noc
        tt registers rd_resp; tt buffers; step; finish; tt buffers; tt tile cb0+3; info registers pc; tt waits
        reverse-next; tt buffers; delete; break push_three.cpp:12 if i < 3; reverse-continue; print i; tt tile cb0
        delete; reverse-continue; break push_three.cpp:12 if i == 21; continue; continue; print i; continue
        """,
    )
    assert "pending" in gdb["break push_three.cpp:11 if i == 3"]
    assert gdb.line_after("continue") == 11
    names = re.findall(r'"chip 0 core \(\d+,\d+\) (\w+ \S+)"', gdb["info threads"])
    assert {"NCRISC push_three.cpp", "TRISC1 good_compute.cpp", "BRISC good_writer.cpp"} <= set(names)
    assert "i = 3" in gdb["info locals"]
    entry = "kernel_launch" if "n150" in each_chip else "_start"  # Wormhole's NCRISC starts in assembly
    assert re.search(rf"#0 +kernel_main .*push_three.cpp:11\n#1 +{entry}", gdb["backtrace"])
    assert len(re.findall(r"read of 2048 bytes from DRAM .*push_three.cpp:10", gdb["tt noc"])) == 3
    assert gdb.line_after("next") == 12
    assert "No request" in gdb["tt noc"]
    assert "0xffb20208 NIU_MST_RD_RESP_RECEIVED on NoC 0: " in gdb["tt registers rd_resp"]
    assert "cb 0: holds 3 of 6 pages (3 pushed, 0 popped), Float16_b" in gdb["tt buffers"]
    assert "cb_push_back (operand=0, num_pages=3)" in gdb["step"]
    assert "kernel_main" in gdb["finish"]
    assert "cb 0: holds 6 of 6 pages (6 pushed, 0 popped)" in gdb["tt buffers"]
    assert f" 0: {3 * 32 * 7 % 251 + 1:3} " in gdb["tt tile cb0+3"]
    assert f"<{entry}" in gdb["info registers pc"]
    assert re.search(r"BRISC good_writer.cpp, at \S+:5, waits for 1 page in circular buffer 16", gdb["tt waits"])
    assert gdb.line_after("reverse-next") == 12
    assert "(3 pushed, 0 popped)" in gdb["tt buffers"]
    assert gdb.line_after("reverse-continue") == 12
    assert "= 0" in gdb["print i"]
    assert FIRST_ROW in gdb["tt tile cb0"]
    assert "No more reverse-execution history" in gdb["reverse-continue"]
    assert [gdb.line_after("continue") for _ in range(2)] == [12, 12]  # the second is in the third launch
    assert "= 21" in gdb["print i"]
    assert digest in gdb["continue"] and gdb.result.returncode == 0


def test_a_compute_kernel(debug, digest):
    gdb = debug(
        [LAUNCHES],
        """
        tbreak good_compute.cpp:9; continue; x/2i $pc; tt dst; tt dst 0 hex; tt srca; tt srcb; tt semaphores
        tbreak good_compute.cpp:10; continue; next; next; next; next; reverse-next; reverse-step; reverse-finish
        tbreak good_compute.cpp:13; continue; tt dst; step; backtrace; finish; print cb_interface
        tbreak eltwise_sfpu_metal2.cpp:47 if $logical_x == 2; continue; tt dst; tt lregs; print $chip; tt dst 99
        continue
        """,
    )
    assert "TRISC1 good_compute.cpp" in gdb["continue"]
    assert "ttsempost" in gdb["x/2i $pc"]
    assert FIRST_ROW in gdb["tt dst"]  # though the reader has not yet started
    assert " 0: 3f80 4100" in gdb["tt dst 0 hex"]
    assert "SrcA bank 1" in gdb["tt srca"] and "SrcB bank 0" in gdb["tt srcb"]
    assert "parts of Dst that are committed): 0 of 2" in gdb["tt semaphores"]
    assert "TRISC0 good_compute.cpp" in gdb["continue"]
    assert [gdb.line_after("next") for _ in range(4)] == [5, 6, 8, 10]
    assert gdb.line_after("reverse-next") == 8
    assert "good_compute.cpp" not in gdb["reverse-step"]
    assert "TRISC2 good_compute.cpp" in gdb["continue"]
    assert "Dst tile" in gdb["tt dst"]
    assert re.search(r"#0 .*pack_tile.*\n#1 +kernel_main .*good_compute.cpp:13", gdb["backtrace"])
    assert gdb.line_after("finish") == 14
    assert "Missing ELF symbol" in gdb["print cb_interface"]
    assert "TRISC1 eltwise_sfpu_metal2.cpp" in gdb["continue"]
    assert " 0: 1.648438 1.648438" in gdb["tt dst"]
    assert re.search(r"enabled lanes: 1{32}\n(.*\n)*.* 1\.64", gdb["tt lregs"])
    assert "= 0" in gdb["print $chip"]
    assert "Dst has tiles 0 to 15" in gdb["tt dst 99"]
    assert digest in gdb["continue"]


def test_a_function_is_found_by_its_file(debug):
    """The writer's kernel_main is loaded first, and the reader's last. All are inlined."""
    relative = os.path.relpath(FAULTS / "common/good_writer.cpp")
    gdb = debug(
        twin("push_three"),
        f"""
        break good_compute.cpp:kernel_main; tbreak reader/push_three.cpp:kernel_main
        break -source compute.h -function start_copying if $chip == 1; break compute.h:kernel_main
        tbreak ./{relative}:6 if i == 2; continue; backtrace; continue; delete 1; continue; continue; print i
        break dataflow_api.h:cb_pop_front; condition $bpnum operand == 16; continue; backtrace; delete; continue
        """,
    )
    assert re.search(r"TRISC0 .* kernel_main \(\) at \S+good_compute.cpp:4\n", gdb["continue"])
    assert re.search(r"#0 +kernel_main .*good_compute.cpp:4\n#1 ", gdb["backtrace"])
    assert re.search(r"TRISC1 .* kernel_main \(\) at \S+good_compute.cpp:4\n", gdb["continue"])
    assert re.search(r"NCRISC .* kernel_main \(\) at \S+push_three.cpp:", gdb["continue"])
    assert gdb.line_after("continue") == 6
    assert "= 2" in gdb["print i"]
    assert re.search(r"#0 .*cb_pop_front .*\n#1 +kernel_main .*good_writer.cpp", gdb["backtrace"])
    assert "output right" in gdb["continue"]


def test_who_wrote_this_was_the_packer(debug):
    gdb = debug(
        [FAULTS / "run.py", "pack_past_end"],
        """
        tbreak good_writer.cpp:6; continue; tt tile cb16+1; watch -l *(int *) ($tt_page(16) + 2048); reverse-continue
        tt tile cb16+1; continue; delete; continue
        """,
    )
    assert FIRST_ROW in gdb["tt tile cb16+1"]
    assert re.search(r"The packer wrote this: .*TRISC2.*pack_past_end.cpp:16", gdb["reverse-continue"])
    assert " 0: 0 0 0" in gdb["tt tile cb16+1"]
    assert f"New value = {FIRST_WORD}" in gdb["continue"]
    assert "output wrong" in gdb["continue"] and gdb.result.returncode == 1


def test_who_wrote_this_was_another_core(debug):
    gdb = debug(
        twin("slot_without_credit"),
        """
        tbreak slot_without_credit.cpp:21 if $core_x > 0 && $logical_x == 1 && i == 2; continue; tt semaphores
        watch -l *(int *) slot; reverse-continue; reverse-continue; continue; continue; continue; delete
        rwatch -l *(int *) $tt_page(16); continue; delete; continue
        """,
    )
    assert re.search(r"semaphore 0 at \w+: 3", gdb["tt semaphores"])
    writer = r"A NoC write wrote this: .*slot_without_credit.cpp:13"
    back = [gdb["reverse-continue"] for _ in range(2)]
    forth = [gdb["continue"] for _ in range(3)]
    assert all(re.search(writer, stop) for stop in back + forth)
    assert f"New value = {FIRST_WORD}" in back[1] and f"Old value = {FIRST_WORD}" in forth[0]
    assert re.search(r"A NoC write read this: .*slot_without_credit.cpp:21", gdb["continue"])
    assert "output right" in gdb["continue"]


def test_calls_that_are_not_inlined_and_a_change_by_hand(debug):
    gdb = debug(
        twin("deep_recursion"),
        """
        tbreak deep_recursion.cpp:copy_words if count == 3; continue; backtrace; finish; info args
        watch -l to[3]; continue; delete; set var to[3] = 7; print to[3]; reverse-step; reverse-step
        set var to[3] = 8; continue
        """,
    )
    assert re.findall(r"count@entry=(\d+)", gdb["backtrace"]) == [str(3 << n) for n in range(13)]
    assert gdb.line_after("finish") == 11
    assert "count = 6" in gdb["info args"]
    assert re.search(r"A store wrote this: .*deep_recursion.cpp:12", gdb["continue"])
    assert "= 7" in gdb["print to[3]"]
    assert "Cannot access memory" in gdb["set var to[3] = 8"]
    assert "output wrong" in gdb["continue"]


@pytest.mark.parametrize(
    ("case", "kind", "line"),
    [
        ("push_three", "cb-overflow", 10),
        ("wild_pointer", "illegal-access", 11),
        ("one_tile_too_many", "deadlock", 9),
        pytest.param("pack_past_end", "cb-out-of-bounds", 16, marks=pytest.mark.sweep),
        pytest.param("no_release", "dest-protocol", 8, marks=pytest.mark.sweep),
    ],
)
def test_a_finding_stops_at_its_line(debug, case, kind, line):
    gdb = debug([FAULTS / "run.py", case], "continue; frame", "--check", "--patience=0.5")
    assert f"error[{kind}]" in gdb["continue"]
    assert f"{case}.cpp:{line}\n" in gdb["frame"]
    assert gdb.result.returncode != 0


@pytest.mark.sweep
def test_unoptimised_kernels_keep_their_variables(debug):
    gdb = debug(
        twin("push_three"), "tbreak good_compute.cpp:10 if i == 2; continue; print i; continue", "--unoptimised"
    )
    assert "= 2" in gdb["print i"]
    assert "output right" in gdb["continue"]


@pytest.fixture
def waiting(ttcpu):
    """Starts a program under --gdb, and gives it and the command that it prints."""
    started = []

    def start(*program):
        command = [*TTCPU, "run", "--gdb=0", *map(str, program)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1], shlex.split(next(line for line in started[-1].stdout if "target remote" in line))

    yield start
    for program in started:
        program.kill()
        program.communicate()


def test_a_debugger_that_dies_lets_the_program_go_on(waiting):
    program, attach = waiting(*twin("push_three"))
    host, port = attach[-1].split()[-1].split(":")
    assert host == "127.0.0.1"
    with socket.create_connection((host, int(port))) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
    commands = ("break push_three.cpp:12", "continue", "reverse-next", "python import os; os._exit(9)")
    gdb = subprocess.run([*attach, "--batch", *(f"--ex={each}" for each in commands)], capture_output=True, timeout=900)
    assert gdb.returncode == 9
    assert "output right" in program.communicate(timeout=900)[0] and program.returncode == 0


def test_an_editor_interrupts_and_kills_through_gdbs_machine_interface(waiting, programs):
    program, attach = waiting(programs / "one_kernel.py", "endless", "BRISC")
    command = ["timeout", "--foreground", "--signal=KILL", "300", *attach, "--interpreter=mi"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as gdb:

        def answer(request, wanted):
            print(request, file=gdb.stdin)
            return next(line for line in gdb.stdout if re.match(wanted, line))

        answer("-break-insert -f -t kernel_main", r"\^done")
        answer("-exec-continue", r'\*stopped,reason="breakpoint-hit"')
        answer("-exec-continue", r"\*running")
        gdb.send_signal(signal.SIGINT)
        assert re.search(r'"SIGINT".*func="kernel_main"', answer("", r"\*stopped"))
        gdb.communicate("kill\n", timeout=900)
    assert program.wait(timeout=900) == -signal.SIGKILL
