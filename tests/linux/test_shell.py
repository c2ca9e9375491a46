"""`ttcpu linux` in a terminal."""

import gzip
import signal
import stat

import psutil
import pytest

from ttcpu.resident._linux import archive, build

pytestmark = pytest.mark.linux

PROMPT = rb"x280:~# "


def test_the_shell_has_the_terminal_and_gives_it_back(terminal):
    shell = terminal()
    shell.expect(rb"Ctrl-\] leaves")
    shell.expect(PROMPT)
    shell.type(b"nproc; stty size\r")
    shell.expect(rb"\n4\r+\n30 100\r")

    shell.type(b"awk 'BEGIN { print 6 * 7; fflush(); while (1); }'\r")
    shell.expect(rb"\n42\r")
    shell.resize(40, 120)
    shell.type(b"\x03")
    shell.expect(PROMPT)
    shell.type(b"stty size; echo '<3>from the kernel' > /dev/kmsg\r")
    shell.expect(rb"(?s)(?=.*40 120\r)(?=.*\] from the kernel)")
    shell.type(b"exit 5\r")
    assert shell.ending() == (5, True)


@pytest.mark.parametrize("keys", [b"yes > /dev/null\r\x1d", b"poweroff\r"])
def test_the_ways_out(terminal, keys):
    shell = terminal()
    shell.expect(PROMPT)
    shell.type(keys)
    assert shell.ending() == (0, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_terminal_is_restored_when_the_cards_process_dies(terminal, number):
    shell = terminal()
    shell.expect(PROMPT)
    (card,) = psutil.Process(shell.process.pid).children()
    (shell.process if number == signal.SIGTERM else card).send_signal(number)
    assert shell.ending() == (-number, True)


def test_a_panic_ends_the_shell(terminal):
    shell = terminal()
    shell.expect(PROMPT)
    shell.type(b"echo c > /proc/sysrq-trigger\r")
    shell.expect(rb"ttcpu: error: Linux has panicked: sysrq triggered crash")
    assert shell.ending() == (1, True)


def test_the_users_images_run_their_own_init_on_the_console(terminal, tmp_path):
    script = b'#!/bin/sh\nmount -t proc proc /proc && echo "init is $$"\nexec sh\n'
    files = [*archive.default_root(build.busybox(), []), archive.Entry("init", stat.S_IFREG | 0o755, script)]
    (tmp_path / "my initrd.gz").write_bytes(gzip.compress(archive.pack(files), 1))
    kernel = build.default_kernel() / "Image"
    shell = terminal("--firmware", build.FIRMWARE, "--kernel", kernel, "--initrd", tmp_path / "my initrd.gz")
    shell.expect(rb"(?s)OpenSBI v.*Linux version.*init is 1\r")
    shell.expect(rb"# ")
    shell.type(b"echo $((6 * 7)) harts: $(nproc)\r")
    shell.expect(rb"\n42 harts: 4\r")
    shell.type(b"echo " + b"0123456789" * 30 + b" | wc -c\r")  # keys that come while the echo is printed
    shell.expect(rb"\n301\r")
    shell.type(b"\x1d")
    assert shell.ending() == (0, True)


def test_an_initrd_for_another_architecture_is_named(terminal, tmp_path):
    with open("/bin/true", "rb") as program:
        (tmp_path / "initrd").write_bytes(archive.pack([archive.Entry("init", stat.S_IFREG | 0o755, program.read())]))
    shell = terminal("--initrd", tmp_path / "initrd")
    shell.expect(rb"error: Linux cannot run the initrd's /init: it is neither a program for 64-bit RISC-V")
    assert shell.ending() == (1, True)
