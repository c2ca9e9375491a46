#include "noc/atomics.h"

#include "base/fault.h"
#include "riscv/execute.h"

namespace ttcpu::noc {

void apply_atomic(u32 operation, u32 operand, u8* line) {
    const auto change = [&](size_t index, auto changed) {
        write_as(line + 4 * index, u32(changed(read_as<u32>(line + 4 * index))));
    };
    const u32 index = field(operation, 0, 2), opcode = field(operation, 12, 4);
    switch (opcode) {
        case 0: return;
        case 1:
            return change(
                index, [&](u32 old) { return merge_bits(low_mask(field(operation, 2, 5) + 1), old + operand, old); });
        case 3:
            for (u32 half = 0; half < 8; ++half)
                if (flag(operation, 2 + half)) write_as(line + size_t{2} * half, u16(operand >> 16 * (half % 2)));
            return;
        case 4:
            return change(index, [&](u32 old) { return old == field(operation, 2, 4) ? field(operation, 6, 4) : old; });
        case 6: return change(index, [&](u32) { return operand; });
        case 7: return change(field(operation, 2, 2), [&](u32) { return operand; });
        case 8:
            return change(index,
                          [&](u32 old) { return riscv::atomic_result(4 * field(operation, 8, 3), old, operand); });
        default: fail(FaultKind::kUnimplemented, "tt-cpu does not implement NoC atomic {}.", opcode);
    }
}

}  // namespace ttcpu::noc
