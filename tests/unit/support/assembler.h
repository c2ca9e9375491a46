// Just enough of a RISC-V assembler to write test programs.
#pragma once

#include <bit>
#include <vector>

#include "base/types.h"

namespace ttcpu::test {

/// The helpers that take plain addresses overwrite t0 and t1.
enum Register : u8 { zero = 0, t0 = 5, t1 = 6, a0 = 10, a1, a2, a3 };

class Program {
public:
    explicit Program(u32 start = 0) : origin(start) {}

    [[nodiscard]] u32 here() const { return origin + 4 * u32(words.size()); }

    /// This and all the instructions return their own address.
    u32 emit(u32 word) {
        words.push_back(word);
        return here() - 4;
    }
    u32 addi(u32 rd, u32 rs, i32 value) { return emit(u32(value) << 20 | rs << 15 | rd << 7 | 0x13); }
    u32 add(u32 rd, u32 rs1, u32 rs2) { return emit(rs2 << 20 | rs1 << 15 | rd << 7 | 0x33); }
    u32 mul(u32 rd, u32 rs1, u32 rs2) { return emit(1 << 25 | rs2 << 20 | rs1 << 15 | rd << 7 | 0x33); }
    u32 lw(u32 rd, u32 base, u32 offset = 0) { return emit(offset << 20 | base << 15 | rd << 7 | 0x2003); }
    u32 sw(u32 rs, u32 base, u32 offset = 0) {
        return emit(offset >> 5 << 25 | rs << 20 | base << 15 | (offset & 31) << 7 | 0x2023);
    }
    u32 beq(u32 rs1, u32 rs2, u32 target) { return branch(0, rs1, rs2, target); }
    u32 bne(u32 rs1, u32 rs2, u32 target) { return branch(1, rs1, rs2, target); }
    u32 bltu(u32 rs1, u32 rs2, u32 target) { return branch(6, rs1, rs2, target); }
    u32 jump(u32 target) { return beq(zero, zero, target); }
    u32 jalr(u32 rs) { return emit(rs << 15 | 0x67); }
    u32 tensix(u32 word) { return emit(std::rotl(word, 2)); }
    u32 halt() { return emit(0x0010'0073); }

    void li(u32 rd, u32 value) {
        emit(((value + 0x800) & 0xFFFF'F000) | rd << 7 | 0x37);
        addi(rd, rd, sign_extend(value, 12));
    }
    u32 load(u32 rd, u32 address) {
        li(t0, address);
        return lw(rd, t0);
    }
    u32 store_register(u32 address, u32 rs) {
        li(t0, address);
        return sw(rs, t0);
    }
    u32 store(u32 address, u32 value) {
        li(t1, value);
        return store_register(address, t1);
    }
    void copy(u32 to, u32 from) {
        load(t1, from);
        store_register(to, t1);
    }
    /// Also overwrites a3.
    void wait_until(u32 address, u32 value) {
        li(a3, value);
        const u32 poll = load(t1, address);
        bne(t1, a3, poll);
    }
    template <class Body>
    void repeat(u32 counter, u32 times, Body body) {
        li(counter, times);
        const u32 head = here();
        body();
        addi(counter, counter, -1);
        bne(counter, zero, head);
    }

    u32 origin;
    std::vector<u32> words;

private:
    u32 branch(u32 condition, u32 rs1, u32 rs2, u32 target) {
        const u32 by = target - here();
        return emit(field(by, 12, 1) << 31 | field(by, 5, 6) << 25 | rs2 << 20 | rs1 << 15 | condition << 12 |
                    field(by, 1, 4) << 8 | field(by, 11, 1) << 7 | 0x63);
    }
};

}  // namespace ttcpu::test
