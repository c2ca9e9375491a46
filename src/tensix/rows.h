// How a unit writes the rows of its instructions. They stand beside the handlers, so that decoding is inlined.
#pragma once

#include <span>

#include "tensix/coprocessor.h"
#include "tensix/operands.h"

namespace ttcpu::tensix {

template <class Op>
Op operands_taken_by(bool (*handler)(Coprocessor& tensix, Thread& thread, const Op& op));

template <auto kHandler>
using OperandsOf = decltype(operands_taken_by(kHandler));

template <auto kHandler>
bool decode_and_run(Coprocessor& tensix, Thread& thread, u32 word) {
    return kHandler(tensix, thread, tensix.decode<OperandsOf<kHandler>>(word));
}

template <class Op>
[[gnu::cold]] void list_fields(Operands operands) {
    [[maybe_unused]] const Op listed{operands};
}

/// The type of the handler's last parameter gives the instruction's fields.
template <auto kHandler>
constexpr Instruction row(u8 opcode, const char* mnemonic, Unit unit, u32 reads, u32 writes, Timing timing = {}) {
    return {.execute = decode_and_run<kHandler>,
            .blocked_by = kUnits[size_t(unit)].blocked_by,
            .opcode = opcode,
            .unit = unit,
            .reads = reads,
            .writes = writes,
            .timing = timing,
            .mnemonic = mnemonic,
            .list_fields = list_fields<OperandsOf<kHandler>>};
}

/// For instructions that only order or pace the hardware's pipelines.
template <class Op>
bool no_effect(Coprocessor& /*tensix*/, Thread& /*thread*/, const Op& /*op*/) {
    return true;
}

using Rows = std::span<const Instruction>;

Rows frontend_rows();
Rows sync_rows();
Rows config_rows();
Rows scalar_rows();
Rows counter_rows();
Rows unpack_rows();
Rows pack_rows();
Rows matrix_rows();
Rows max_pool_rows();
Rows move_rows();
Rows vector_rows();

}  // namespace ttcpu::tensix
