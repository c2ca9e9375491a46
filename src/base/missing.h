// The features of the hardware that are not built here, and why. docs/coverage.md is made from this table.
#pragma once

#include <string_view>

#include "base/types.h"

namespace ttcpu {

enum class Missing : u8 {
    kWideRead,
    kCompression,
    kPackFromL1,
    kPackerOffset,
    kTileHeaders,
    kPortChoice,
    kFaceDescale,
    kPackerStatistics,
    kUnpackerMessages,
    kUnpackerBroadcast,
    kOperandWidths,
    kUndefinedDstOperand,
    kStoreFormatOverride,
    kDebugSignals,
    kDebugSrc,
    kTdmaCommand,
    kMessageStreams,
    kStreamReceivers,
    kNocAccumulation,
    kOverlayDelivery,
    kHeaderStore,
    kParallelAddition,
    kUndocumentedAtomics,
    kExcludedCorner,
    kRemoteRequest,
    kRawEthernet,
    kRiscvVectors,
    kCounterWrites,
};

namespace reason {
constexpr std::string_view kUnused = "TT-Metal is not known to use it";
constexpr std::string_view kUndocumented = "the manual does not describe it, and TT-Metal does not use it";
constexpr std::string_view kNoPipelines = "pipelines are not modelled";
}  // namespace reason

struct MissingFeature {
    Missing id;
    std::string_view name, reason;
};

inline constexpr MissingFeature kMissingFeatures[] = {
    {Missing::kWideRead, "a PACR that reads more than one row through a port", reason::kUndocumented},
    {Missing::kCompression, "zero-compressed tiles", reason::kUnused},
    {Missing::kPackFromL1, "packing from L1", reason::kUnused},
    {Missing::kPackerOffset, "the packer's address offset from the TDMA registers", reason::kUnused},
    {Missing::kTileHeaders, "tile headers", reason::kUnused},
    {Missing::kPortChoice, "the packer's own choice of read ports", reason::kUndocumented},
    {Missing::kFaceDescale, "a descaling shift for each face", reason::kUnused},
    {Missing::kPackerStatistics, "SETDMAREG's readings of the packers' statistics", reason::kUnused},
    {Missing::kUnpackerMessages, "UNPACR_NOP's messages to the overlay", reason::kUnused},
    {Missing::kUnpackerBroadcast, "UNPACR's broadcast", reason::kUndocumented},
    {Missing::kOperandWidths, "the matrix unit's other operand widths (GS_LF, Bfp8_HF)", reason::kUndocumented},
    {Missing::kUndefinedDstOperand, "arithmetic under Zero_Flag_disabled_dst on Wormhole", reason::kUndocumented},
    {Missing::kStoreFormatOverride, "an SFPSTORE whose format SFPU_DEST_FMT would change", reason::kUndocumented},
    {Missing::kDebugSignals, "the debug bus's signals other than the counters", reason::kNoPipelines},
    {Missing::kDebugSrc, "reading SrcA or SrcB through the debug registers", reason::kUnused},
    {Missing::kTdmaCommand, "the TDMA interface's commands other than moves", reason::kUnused},
    {Missing::kMessageStreams, "the overlay's message streams", reason::kUnused},
    {Missing::kStreamReceivers, "a stream with several receivers", reason::kUnused},
    {Missing::kNocAccumulation, "accumulation by the NoC", "a hardware bug makes it unsafe"},
    {Missing::kOverlayDelivery, "NoC writes to the receiver's overlay (bit 6 of NOC_PACKET_TAG)", reason::kUnused},
    {Missing::kHeaderStore, "NOC_PACKET_TAG_HEADER_STORE", reason::kUnused},
    {Missing::kParallelAddition, "the NoC's atomic parallel addition", reason::kUnused},
    {Missing::kUndocumentedAtomics, "this encoding of a NoC atomic", reason::kUndocumented},
    {Missing::kExcludedCorner, "broadcasts that exclude a corner", reason::kUnused},
    {Missing::kRemoteRequest, "starting a NoC request over the NoC", reason::kUnused},
    {Missing::kRawEthernet, "raw Ethernet packets", reason::kUnused},
    {Missing::kRiscvVectors, "the RISC-V vector extension", reason::kUnused},
    {Missing::kCounterWrites, "writes to the cycle and instruction counters", reason::kUnused},
};

}  // namespace ttcpu
