"""The options for GDB, and how tiles are printed."""

import struct

import pytest

from ttcpu._base.errors import UsageError
from ttcpu._config.checks import choose_checks
from ttcpu._debug.formats import BY_NAME, as_table, rows_of_faces


@pytest.mark.parametrize(("text", "port"), [("1234", 1234), (" :65535 ", 65535), ("0", 0)])
def test_ports(text, port):
    assert choose_checks(gdb=text).as_variables()["TTCPU_GDB"] == port


@pytest.mark.parametrize("text", ["model.py", "65536", "-1", "", "0.0.0.0:1234", "9" * 5000])
def test_what_is_no_port_is_refused(text):
    with pytest.raises(UsageError, match="needs a port"):
        choose_checks(gdb=text)


def test_a_time_out_is_refused_beside_gdb():
    with pytest.raises(UsageError, match="while GDB holds it"):
        choose_checks(gdb="0", timeout="5")


@pytest.mark.parametrize(
    ("name", "data", "numbers"),
    [
        ("float32", struct.pack("<2f", 1.5, -0.25), [1.5, -0.25]),
        ("bfloat16", bytes.fromhex("c03f80be"), [1.5, -0.25]),
        ("float16", struct.pack("<3e", 1.5, -0.25, 2**-24), [1.5, -0.25, 2**-24]),
        ("fp8_e4m3", bytes([0x3C, 0xA8]), [1.5, -0.25]),
        ("int32", struct.pack("<2i", 7, -7), [7, -7]),
        ("int8", bytes([7, 0x87]), [7, -7]),
        ("bfloat8_b", bytes([127, *15 * [0], 0x60, 0x90]), [1.5, -0.25]),
        ("bfloat4_b", bytes([127, *15 * [0], 0x96]), [1.5, -0.25]),
    ],
)
def test_formats(name, data, numbers):
    assert BY_NAME[name].numbers(data, len(numbers)) == numbers


def test_tile_sizes_are_tt_metals():
    assert [BY_NAME[name].tile_bytes(1024) for name in ("bfloat16", "bfloat8_b", "bfloat4_b")] == [2048, 1088, 576]


def test_faces_become_rows():
    rows = rows_of_faces(range(1024))
    assert [rows[y][x] for y, x in ((0, 15), (0, 16), (1, 0), (16, 0), (31, 31))] == [15, 256, 16, 512, 1023]


def test_rows_that_repeat_are_folded():
    assert as_table([[1, 2], [1, 2], [1, 2], [0.5, 2]]) == " 0:   1   2\n    (the same)\n 3: 0.5   2"


def test_a_card_under_gdb_runs_on_one_thread(ttcpu):
    show = "import json, os; print(json.loads(os.environ['TTCPU_CONFIG'])['threads'])"
    assert ttcpu("run", "--gdb=0", "--threads=4", "python", "-c", show).stdout == "1\n"
