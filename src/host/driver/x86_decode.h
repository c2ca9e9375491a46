// Decodes the x86-64 instructions with which programs reach a device's memory.
#pragma once

#include <optional>

#include "host/driver/x86_registers.h"

namespace ttcpu::driver {

struct Access {
    enum class Kind : u8 {
        kLoad,
        kLoadSigned,
        kStore,
        kCompare,      // memory less the operand
        kCompareFrom,  // the operand less memory
        kTest,
        kLoadVector,
        kStoreVector,
        kCopyString,
        kFillString,
    };

    Kind kind;
    u32 bytes;               // in memory
    u32 register_bytes = 0;  // that a load writes
    u32 number = 0;          // of the register
    bool is_high_byte = false, repeats = false;
    std::optional<u64> immediate;  // in place of the register
    u64 address = 0;
    u32 length = 0;
};

/// Nothing if the next instruction is of another kind, or has no operand in memory.
std::optional<Access> decode_access(const SavedRegisters& registers);

}  // namespace ttcpu::driver
