"""What doctor warns of, from copies of what /proc and /sys show."""

import os

import pytest

from ttcpu._install import slowdowns

GIB = 1 << 30


@pytest.fixture
def write(monkeypatch, tmp_path):
    monkeypatch.setattr(slowdowns, "PROC", tmp_path / "proc")
    monkeypatch.setattr(slowdowns, "CGROUPS", tmp_path / "cgroup")

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("program", "processor", "found"),
    [
        ("python3.12", "model name : AMD EPYC", "none seen"),
        ("python3.12", "model name : QEMU Virtual CPU version 2.5+", "none seen"),  # as under KVM
        ("python3.12", "vendor_id : VirtualApple", "Rosetta"),
        ("rosetta", "", "Rosetta"),
        ("qemu-x86_64", "", "QEMU"),
        ("python3.12", "CPU implementer : 0x61", "QEMU"),
    ],
)
def test_emulation(write, tmp_path, program, processor, found):
    write("proc/cpuinfo", processor)
    write(f"proc/self/task/{os.getpid()}/stat", "").with_name("exe").symlink_to(write(program, ""))
    text, fix = slowdowns.emulation()
    assert found in text and bool(fix) == (found != "none seen")


@pytest.mark.parametrize(
    ("installed", "group", "file", "limit", "found"),
    [
        (16, "0::/", "memory.max", "max", "16.0 GiB"),
        (2, "0::/", "memory.max", "max", "2.0 GiB is little"),
        (16, "0::/", "memory.max", GIB, "1.0 GiB is little"),
        (16, "0::/a/b", "a/memory.max", 3 * GIB, "3.0 GiB is little"),
        (16, "5:memory:/docker/1f", "memory/memory.limit_in_bytes", 8 * GIB, "8.0 GiB"),
    ],
)
def test_memory(write, installed, group, file, limit, found):
    write("proc/meminfo", f"MemTotal:   {installed << 20} kB\n")
    write("proc/self/cgroup", f"7:cpu:/other\n{group}\n")
    write(f"cgroup/{file}", f"{limit}\n")
    text, fix = slowdowns.memory()
    assert text.startswith(found) and ("--memory" in fix) == ("little" in found)


def test_simd():
    assert slowdowns.simd("avx2") == ("avx2", "")
    assert "macOS 15" in slowdowns.simd("sse").fix
    os.environ["TTCPU_SIMD"] = "sse"
    assert "Unset it" in slowdowns.simd("sse").fix
