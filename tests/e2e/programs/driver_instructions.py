"""Runs each x86 instruction on plain memory and on a window, from the same random registers, and compares all."""

import ctypes
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from driver_client import DRAM, Device, address_of

# The memory is at rdi and r9, and rcx is 3.
SCALAR = """
mov (%rdi),%al; mov 1(%rdi),%ah; mov 2(%rdi),%dx; mov -4(%r9,%rcx,8),%r8d; mov 300(%rdi),%r11; mov 7(%r9),%r10b
mov %dh,(%rdi); mov %sil,1(%rdi); mov %r8w,(%r9); mov %eax,4(%rdi,%rcx,4); mov %r10,8(%rdi); mov %eax,5(,%rdi,1)
movb $-3,(%rdi); movw $-3,2(%rdi); movl $0x12345678,300(%rdi); movq $-3,(%r9); movnti %eax,(%rdi); movnti %r8,(%r9)
movzbl (%rdi),%eax; movzwl (%rdi),%r8d; movzbw (%rdi),%dx; movsbl 3(%rdi),%eax; movswq (%rdi),%rdx; movslq (%rdi),%r8
cmp %eax,(%rdi); cmp (%rdi),%r8; cmp %ah,(%rdi); cmpw $-2,(%rdi); cmpl $0x7f000000,(%rdi); cmpb $0x90,(%rdi)
cmpq $-70000,(%rdi); test %edx,(%rdi); testb $0x81,(%rdi); testl $0x80000001,(%r9); testw $0x8001,(%rdi)
movups 1(%rdi),%xmm9; movaps (%rdi),%xmm1; movdqu 3(%rdi),%xmm2; movdqa %xmm10,16(%rdi); movupd %xmm1,1(%r9)
movss (%rdi),%xmm1; movsd (%rdi),%xmm1; movss %xmm3,(%rdi); movsd %xmm3,(%rdi); movntdq %xmm4,(%rdi)
movd (%rdi),%xmm1; movq (%rdi),%xmm12; movd %xmm1,(%rdi); movq %xmm1,(%rdi); movntdqa (%rdi),%xmm5; movntps %xmm4,(%rdi)
mov %eax,(%rdi) | mov (%rdi),%edx | mov %dx,9(%rdi) | inc %eax | mov %eax,16(%rdi)
rep stosb; rep stosl; stosq; lea 64(%rdi),%rsi | rep movsb; lea 64(%rdi),%rsi | rep movsq; mov %rdi,%rsi | movsw
"""
AVX = """
vmovdqu 1(%rdi),%ymm1; vmovdqu (%r9),%ymm11; vmovdqu (%rdi),%xmm1; vmovups %ymm12,33(%rdi); vmovntdq %ymm0,32(%rdi)
vmovaps %xmm2,(%r9); vmovd (%rdi),%xmm3; vmovq (%rdi),%xmm3; vmovq %xmm3,(%r9); vmovss (%rdi),%xmm4
vmovntdqa (%rdi),%ymm6; vlddqu 1(%rdi),%ymm6; vzeroall | vmovdqu (%rdi),%ymm1; vzeroupper | vmovdqu %ymm1,(%rdi)
"""
AVX512 = """
vmovdqu64 64(%rdi),%zmm17; vmovdqu64 32(%r9),%ymm18; vmovdqu64 %zmm25,128(%rdi); vmovdqu8 %xmm16,16(%rdi)
vmovups 1(%rdi),%zmm3; vmovntdq %zmm3,64(%rdi); vmovq 8(%rdi),%xmm20; vmovd %xmm20,4(%rdi)
"""
GENERAL = ("rax", "rdx", "r8", "r10", "r11", "rsi", "rcx")
MEMORY_BYTES, ROUNDS = 512, 4

features = Path("/proc/cpuinfo").read_text().split()
has_avx, has_avx512 = "avx2" in features, {"avx512vl", "avx512bw"} <= set(features)
move, vector, count = (
    ("vmovups", "zmm", 32) if has_avx512 else ("vmovups", "ymm", 16) if has_avx else ("movups", "xmm", 16)
)
text = SCALAR + AVX * has_avx + AVX512 * has_avx512
cases = [case.strip() for case in text.replace("\n", ";").split(";") if case.strip()]


def function(name, case):
    """Of the memory, and of the registers to start from, which it overwrites with those at the end."""
    places = [("mov", f"%{register}", f"{8 * n}(%rbx)") for n, register in enumerate(GENERAL)]
    places += [(move, f"%{vector}{n}", f"{128 + 64 * n}(%rbx)") for n in range(count)]
    lines = [f".globl {name}; {name}: push %rbx; mov %rsi,%rbx; mov %rdi,%r9"]
    lines += [f"{verb} {place},{register}" for verb, register, place in places]
    lines += ["mov $3,%ecx; cmp %rax,%rdx", *case.split("|"), "pushf; popq 64(%rbx)"]
    lines += [f"andq ${0x8C5 if case.startswith('test') else 0x8D5},64(%rbx)"]  # the flags that it defines
    lines += ["sub %r9,%rsi" if "%rsi" in case else "", "sub %r9,%rdi; mov %rdi,72(%rbx)"]
    lines += [f"{verb} {register},{place}" for verb, register, place in places]
    return "\n".join([*lines, "pop %rbx; ret\n"])


def outcome(run, address, content, registers):
    state = ctypes.create_string_buffer(registers)
    ctypes.memmove(address, content, len(content))
    run(ctypes.c_void_p(address), state)
    return state.raw, ctypes.string_at(address, len(content))


cases = sys.argv[1:] or cases
with tempfile.TemporaryDirectory() as folder:
    source = "".join(function(f"case{n}", case) for n, case in enumerate(cases)) + '.section .note.GNU-stack,""\n'
    subprocess.run(
        ["gcc", "-shared", "-xassembler", "-", "-o", f"{folder}/cases.so"], input=source, text=True, check=True
    )
    library = ctypes.CDLL(f"{folder}/cases.so")

window, plain = Device().window(DRAM), bytearray(MEMORY_BYTES + 64)
places = address_of(window), -(-address_of(plain) // 64) * 64
draw, wrong = random.Random(1), set()
for n, case in enumerate(cases * ROUNDS):
    start = draw.randbytes(MEMORY_BYTES), draw.randbytes(128 + 64 * count)
    on_card, in_memory = (outcome(library[f"case{n % len(cases)}"], place, *start) for place in places)
    if on_card != in_memory:
        wrong.add(case)
lacking = ["AVX2"] * (not has_avx) + ["AVX-512"] * (not has_avx512)
print("observed", json.dumps({"cases": len(cases), "wrong": sorted(wrong), "lacking": lacking}))
