// Vector loads and stores. vstart follows the element under way, so that one that traps can be resumed.
#include <algorithm>

#include "x280/vector.h"

namespace ttcpu::x280 {
namespace {

enum Addressing : u8 { kUnitStride, kUnordered, kStrided, kOrdered };
enum UnitStride : u8 { kElements, kWholeRegisters = 8, kMask = 11, kFaultOnlyFirst = 16 };

struct Transfer {
    bool is_store;
    u64 base;
    u32 width;  // of the data, or of the indices if there are any
    u32 fields;
};

/// A line at a time, as the hardware does: through a window, each line is one NoC request.
void transfer_run(Core& core, const Transfer& transfer, u8* data, u32 element_bytes, u64 count) {
    for (u64& index = core.hart.vstart; index < count;) {
        const u64 done = index * element_bytes, address = transfer.base + done;
        if (address % element_bytes != 0)
            Core::raise(transfer.is_store ? Cause::kMisalignedStore : Cause::kMisalignedLoad, address);
        const auto bytes = u32(std::min(count * element_bytes - done, kLineBytes - address % kLineBytes));
        transfer.is_store ? core.write(address, data + done, bytes) : core.read(address, data + done, bytes);
        index += bytes / element_bytes;
    }
}

void transfer_elements(const VectorInstruction& in, const Transfer& transfer, Addressing addressing) {
    Hart& hart = in.hart;
    const bool is_indexed = addressing == kUnordered || addressing == kOrdered;
    const u32 width = is_indexed ? in.sew : transfer.width, bytes = width / 8;
    const Group first = transfer.is_store ? in.group(in.vd, width) : in.destination(width);
    Group all = first;
    all.count *= transfer.fields;
    in.require(all.count <= 8 && all.first + all.count <= 32);
    const Group indices = !is_indexed            ? first
                          : transfer.is_store    ? in.group(in.vs2, transfer.width)
                          : transfer.fields == 1 ? in.source(in.vs2, transfer.width, first)
                                                 : in.apart_from(all, in.vs2, transfer.width);
    if (addressing == kUnitStride && transfer.fields == 1 && !in.is_masked)
        return transfer_run(in.core, transfer, first.data, bytes, hart.vl);
    const u64 stride = addressing == kStrided ? hart.x[in.vs2] : transfer.fields * bytes;
    for (u64& index = hart.vstart; index < hart.vl; ++index) {
        if (!in.is_active(index)) continue;
        u64 address = transfer.base + (is_indexed ? indices.get(index) : index * stride);
        Group part = first;
        for (u32 n = 0; n < transfer.fields; ++n, address += bytes, part.data += first.count * kVectorBytes)
            transfer.is_store ? in.core.store(address, bytes, part.get(index))
                              : part.set(index, in.core.load(address, bytes));
    }
}

void transfer_until_fault(const VectorInstruction& in, const Transfer& transfer) {
    try {
        transfer_elements(in, transfer, kUnitStride);
    } catch (const Trap& trap) {
        if (in.hart.vstart == 0 || trap.cause == Cause::kIllegalInstruction) throw;
        in.hart.vl = in.hart.vstart;
    }
}

}  // namespace

void execute_vector_transfer(Core& core, u32 word) {
    core.use_vectors(word);
    Hart& hart = core.hart;
    const u32 size = field(word, 12, 3), vd = field(word, 7, 5), variant = field(word, 20, 5);
    const Transfer transfer{flag(word, 5), hart.x[field(word, 15, 5)], 8U << size % 4, (word >> 29) + 1};
    const auto addressing = Addressing(field(word, 26, 2));
    const bool is_plain = flag(word, 25);
    require_legal(!flag(word, 28), word);
    if (addressing != kUnitStride || variant == kElements) {
        transfer_elements({core, word}, transfer, addressing);
    } else if (variant == kWholeRegisters) {
        require_legal(
            is_plain && 8 % transfer.fields == 0 && vd % transfer.fields == 0 && (!transfer.is_store || size == 0),
            word);
        transfer_run(core, transfer, &hart.v[vd * kVectorBytes], transfer.width / 8,
                     transfer.fields * kVectorBytes * 8 / transfer.width);
    } else if (variant == kMask) {
        const VectorInstruction in(core, word);
        in.require(is_plain && size == 0 && transfer.fields == 1);
        transfer_run(core, transfer, in.single(vd, 1).data, 1, (hart.vl + 7) / 8);
    } else {
        require_legal(variant == kFaultOnlyFirst && !transfer.is_store, word);
        transfer_until_fault({core, word}, transfer);
    }
    hart.vstart = 0;
}

}  // namespace ttcpu::x280
