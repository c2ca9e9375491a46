"""The real gdb-multiarch on the Linux kernel."""

import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from gdb_session import TTCPU, debug_session

from ttcpu.resident._linux import build

pytestmark = pytest.mark.linux

EXAMPLE = Path(__file__).parents[2] / "examples" / "linux" / "main.py"


def test_the_boot_and_a_system_call(ttcpu):
    gdb = debug_session(
        [*TTCPU, "linux", "--boot-timeout=1", "--", "uname", "-m"],
        """
        tbreak start_kernel; continue; backtrace; print $priv; next; shell sleep 1.5
        thread 3; print $priv; x/s &linux_banner; watch -l *(char *) &early_boot_irqs_disabled; continue; delete
        break __riscv_sys_newuname; continue; backtrace; print $scause; info threads; delete; continue
        """,
    )
    assert re.search(r"hit Temporary breakpoint 1, start_kernel .*init/main.c:\d+", gdb["continue"])
    assert re.search(r"#1 +0xffffffff8.* in _start_kernel", gdb["backtrace"])
    assert "= 1" in gdb["print $priv"]
    assert "init/main.c" in gdb["next"]
    assert "= 3" in gdb["print $priv"]  # it waits in the firmware, and has no page tables
    assert '"Linux version 6.' in gdb["x/s &linux_banner"]
    assert re.search(r"Old value = 0 .*\nNew value = 1 .*\n.*start_kernel", gdb["continue"])
    assert "hit Breakpoint 3, __riscv_sys_newuname" in gdb["continue"]
    assert re.search(r"do_trap_ecall_u .*\n#\d .* in handle_exception", gdb["backtrace"])
    assert "= 8" in gdb["print $scause"]
    assert len(re.findall(r'"chip 0 cluster 0 hart \d"', gdb["info threads"])) == 4
    assert "riscv64" in gdb["continue"] and gdb.result.returncode == 0
    assert "received signal" not in gdb.result.stdout


def test_ctrl_c_stops_a_kernel_of_the_users_own_whether_it_is_idle_or_busy(ttcpu, tmp_path):
    vmlinux = tmp_path / "my vmlinux"
    vmlinux.symlink_to(build.default_kernel() / "vmlinux")
    own = ["--kernel", build.default_kernel() / "Image", "--symbols", vmlinux]
    script = "echo idle; read line; echo busy; while :; do :; done"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    limited = ["timeout", "--foreground", "--signal=KILL", "300"]
    command = [*limited, *TTCPU, "linux", "--gdb=0", *own, "--", "sh", "-c", script]
    with subprocess.Popen(command, stderr=subprocess.STDOUT, **pipes) as linux:
        attach = shlex.split(next(line for line in linux.stdout if "target remote" in line))
        with subprocess.Popen([*limited, *attach, "--interpreter=mi"], **pipes) as gdb:

            def answer(request, wanted):
                print(request, file=gdb.stdin)
                return next(line for line in gdb.stdout if re.match(wanted, line))

            def threads_once_it_says(word):
                answer("-exec-continue", r"\*running")
                assert word in linux.stdout
                gdb.send_signal(signal.SIGINT)
                assert '"SIGINT"' in answer("", r"\*stopped")
                return answer("-thread-info", r"\^done,threads")

            assert 'func="arch_cpu_idle"' in threads_once_it_says("idle\n")
            print(file=linux.stdin)
            assert threads_once_it_says("busy\n").count('func="arch_cpu_idle"') < 4
            assert "my vmlinux" in answer("-file-list-shared-libraries", r"\^done,shared")
            gdb.communicate("kill\n")


def test_linux_and_the_kernels_in_one_session(ttcpu):
    gdb = debug_session(
        [EXAMPLE],
        """
        tbreak __riscv_sys_execve; continue; tbreak reader.cpp:kernel_main; continue; info threads; delete; continue
        """,
    )
    assert re.search(r'Thread 2\.\d "chip 0 cluster 0 hart \d" hit .*__riscv_sys_execve', gdb["continue"])
    assert re.search(r"Thread 1\.\d+ .*NCRISC reader.cpp.* hit .*kernel_main", gdb["continue"])
    assert len(re.findall(r'"chip 0 cluster 0 hart \d"', gdb["info threads"])) == 4
    assert "exited normally" in gdb["continue"] and gdb.result.returncode == 0


def test_wrong_symbols_are_refused(ttcpu, tmp_path):
    image, vmlinux = build.default_kernel() / "Image", build.default_kernel() / "vmlinux"
    other = bytearray(image.read_bytes())
    other[0x10_0000] ^= 1
    (tmp_path / "Image").write_bytes(other)
    for options, cause in (
        (["--symbols", vmlinux], "symbols go with a kernel of your own"),
        (["--kernel", tmp_path / "Image", "--symbols", vmlinux], "are not those of this kernel"),
        (["--kernel", image, "--symbols", sys.executable], "are no ELF file for 64-bit RISC-V"),
        (["--kernel", image, "--symbols", tmp_path / "none"], "cannot read the symbols"),
        (["--gdb=any"], "needs a port"),
    ):
        result = ttcpu("linux", *options, "--", "true")
        assert result.returncode != 0 and cause in result.stderr.decode(), result.stderr


def test_a_time_out_says_where_in_the_kernel_the_harts_stand(ttcpu):
    result = ttcpu("linux", "--", "sleep", "1000", TTCPU_TIMEOUT="15")
    report = " ".join(result.stderr.decode().split())
    assert result.returncode == 124 and "in arch_cpu_idle" in report and "It is in supervisor mode" in report, report
