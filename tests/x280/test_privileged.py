"""The X280's modes, traps, paging and PMP against qemu-system, which shares no code with them."""

import shutil
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from privileged import DEFINES, HARTS, HEADER, HIGH, LOW, RECORD, WRITABLE, Cases
from until_done import run_on_card

from ttcpu.resident._x280_image import _compile, _run

QEMU_BYTES = 64 << 20
# Only with AIA does qemu 7.2 take interrupts in the order of their priorities.
CPU = "rv64,v=true,vlen=512,elen=64,vext_spec=v1.0,h=false,sstc=false,debug=false,pmu-num=29,x-smaia=true,x-ssaia=true"
QEMU = ["qemu-system-riscv64", "-cpu", CPU, "-smp", str(HARTS), "-bios", "none", "-nodefaults", "-display", "none"]

# How many cases of each run by default.
FAMILIES = {
    "system": 500,
    "interrupts": 500,
    "csr": 500,
    "csr_numbers": 400,
    "paging": 1500,
    "protection": 700,
    "locks": 400,
}

CAUSES = {2: "illegal", 3: "breakpoint", 4: "misaligned", 6: "misaligned"}
CAUSES |= (
    dict.fromkeys((1, 5, 7), "denied") | dict.fromkeys((12, 13, 15), "page fault") | dict.fromkeys((8, 9, 11), "ecall")
)
ACCESSES = ("load", "store", "atomic", "vector_load", "vector_store", "fetch", "fetch_across")
MODES = ("user", "supervisor", "machine")

# What each family's cases must come to, in the terms of facts_of.
REACHED = {
    "system": {
        *product(("wfi", "sret", "mret", "sfence", "float", "vector"), ("ecall", "illegal")),
        *product(("wfi", "sret", "sfence"), ["supervisor"], ("ecall", "illegal")),
        *product(("to supervisor", "to machine"), ("ecall", "illegal", "breakpoint")),
    },
    "interrupts": {
        *product(["to machine"], (f"interrupt {n}" for n in (1, 3, 5, 7, 9, 11))),
        *product(["to supervisor"], (f"interrupt {n}" for n in (1, 5, 9))),
        *product(("to supervisor", "to machine"), ("vectored", "ecall")),
        *product(("sret", "mret", "csr"), ["let in"]),
    },
    "csr": {*product((f"{number:#05x}" for number in WRITABLE), ["ecall"]), *product(MODES, ("ecall", "illegal"))},
    "csr_numbers": set(product(("counter", "other"), MODES[1:], ("ecall", "illegal"))) | {("counter", "user", "ecall")},
    "paging": {
        *product(ACCESSES, ("ecall", "page fault")),
        *product((f"level {level} of {of}" for of in (3, 4, 5) for level in range(of)), ("ecall", "page fault")),
        *product(("user", "supervisor", "mprv", "to supervisor", "to machine"), ("ecall", "page fault")),
        *product(("vector_load", "vector_store", "fetch_across"), ["midway"]),
        ("vector_load", "shortened"),
        ("atomic", "misaligned"),
    },
    "protection": {
        *product((*ACCESSES, "user", "supervisor", "mprv"), ("ecall", "denied")),
        *product(("vector_load", "vector_store", "fetch_across"), ["midway"]),
    },
    "locks": set(product(("atomic", "vector_load"), MODES, ("ecall", "denied"))) | {("locked out", "denied")},
}


def facts_of(note, record):
    """Pairs of what a case was, and what became of it."""
    taker = "s" if record["handlers"][0] else "m"
    cause, pc, value = (int(record[taker + name]) for name in ("cause", "epc", "tval"))
    name, mode = note["name"], MODES[min(note["mode"], 2)]
    result = f"interrupt {cause % 64}" if cause >> 63 else CAUSES[cause]
    handler = "to supervisor" if taker == "s" else "to machine"
    yield from ((name, result), (mode, result), (handler, result), (name, mode, result))
    if "level" in note:
        yield f"level {note['level']} of {note['levels']}", result
    if note.get("uses_mprv"):
        yield "mprv", result
    elif mode == "machine" and value % HIGH > LOW:
        yield "locked out", result
    if record["handlers"][int(taker == "m")] % 64 != 4:
        yield handler, "vectored"
    if cause >> 63 and pc % 16 == 4:
        yield name, "let in"
    if result != "ecall" and (value == pc + 2 if name == "fetch_across" else record["vstart"] > note.get("vstart", 0)):
        yield name, "midway"
    if record["vl"] < note.get("vl", 0):
        yield name, "shortened"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not shutil.which(QEMU[0]):
        pytest.skip(f"{QEMU[0]} is not installed")
    folder = tmp_path_factory.mktemp("privileged")
    defines = (f"-D{name}={value}" for name, value in DEFINES.items())
    code = _compile(Path(__file__).with_name("programs") / "privileged.S", *defines)
    _run("ld", "-melf64lriscv", "--no-relax", "-Ttext=0", code, "-o", folder / "elf")
    _run("objcopy", "-Obinary", folder / "elf", folder / "image")
    return (folder / "image").read_bytes()


def on_qemu(memory, folder):
    file = folder / "qemu"
    with file.open("wb") as output:
        output.write(memory)
        output.truncate(QEMU_BYTES)
    backend = f"memory-backend-file,id=ram,size={QEMU_BYTES},mem-path={file.name},share=on"
    subprocess.run([*QEMU, "-object", backend, "-M", "virt,memory-backend=ram"], cwd=folder, check=True, timeout=60)
    with file.open("rb") as result:
        return result.read(len(memory))


def on_x280(memory, folder):
    file = folder / "x280"
    file.write_bytes(memory)
    run_on_card(LOW + HIGH, HARTS, {file: HEADER})
    return file.read_bytes()


def describe(cases, number, theirs, ours):
    given = cases.records[number]
    words = " ".join(f"{word:08x}" for word in cases.code[number])
    lines = [
        f"case {number}, {cases.notes[number]}: {words} with mstatus {given['status']:#x} and a1 {given['a'][1]:#x}"
    ]
    for name in RECORD.names:
        a, b, ignored = (record[number][name].reshape(-1) for record in (theirs, ours, cases.ignored))
        lines += [f"  {name}[{at}]: qemu {a[at]:#x}, ours {b[at]:#x}" for at in np.flatnonzero((a ^ b) & ~ignored)[:3]]
    return "\n".join(lines)


def compare(program, folder, family, seed, count):
    for_qemu, cases = (Cases(family, seed, count, for_qemu) for for_qemu in (True, False))
    theirs = cases.results_in(on_qemu(for_qemu.memory(program), folder))
    ours = cases.results_in(on_x280(cases.memory(program), folder))
    a, b, ignored = (records.view("u1").reshape(count, -1) for records in (theirs, ours, cases.ignored))
    differing = np.flatnonzero(((a ^ b) & ~ignored).any(axis=1))
    assert not len(differing), "\n".join(describe(cases, number, theirs, ours) for number in differing[:12])
    missing = REACHED[family] - {fact for pair in zip(cases.notes, ours, strict=True) for fact in facts_of(*pair)}
    assert not missing, "no case had these outcomes"


@pytest.mark.parametrize("family", FAMILIES)
def test_random_cases(program, tmp_path, family):
    compare(program, tmp_path, family, 0, FAMILIES[family])


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("family", FAMILIES)
def test_many_random_cases(program, tmp_path, family, seed):
    compare(program, tmp_path, family, seed, 5 * FAMILIES[family])
