// The registers of a NoC interface and of an overlay stream, by their offsets.
// Manual: NoC/MemoryMap.md, NoC/Counters.md and NoC/Overlay/AsGeneralUse.md.
#pragma once

#include "chips/register_table.h"

namespace ttcpu::noc {

enum class NiuRole : u8 {
    kUnlisted,

    // An initiator's fields, which only hold their part of a request.
    kTargetLow,
    kTargetMid,
    kTargetHigh,
    kReturnLow,
    kReturnMid,
    kReturnHigh,
    kTag,
    kControl,
    kLength,
    kLengthHigh,
    kData,
    kExclusion,

    kCommand,
    kCounter,
    kNodeId,
    kClearOutstanding,
    kFreeSlots,
    kReadsZero,
    kConfig0,
    kColumnOptOut,
    kRowOptOut,
    kTranslationTables,
    kLogicalId,
    kSetting,
    kUnbuilt,
};

/// Below kInitiatorFields if the role is a field's.
constexpr u32 field_of(NiuRole role) { return u32(role) - u32(NiuRole::kTargetLow); }

constexpr u32 kInitiators = 4, kInitiatorFields = field_of(NiuRole::kCommand);
constexpr u32 kNiuSettings = 0x100, kNiuCounters = 0x200, kTranslationOn = 1 << 14;

using NiuRegister = Register<NiuRole>;

inline constexpr NiuRegister kInitiatorRows[] = {
    {0x00, "NOC_TARG_ADDR_LO", NiuRole::kTargetLow},  {0x04, "NOC_TARG_ADDR_MID", NiuRole::kTargetMid},
    {0x08, "NOC_TARG_ADDR_HI", NiuRole::kTargetHigh}, {0x0C, "NOC_RET_ADDR_LO", NiuRole::kReturnLow},
    {0x10, "NOC_RET_ADDR_MID", NiuRole::kReturnMid},  {0x14, "NOC_RET_ADDR_HI", NiuRole::kReturnHigh},
    {0x18, "NOC_PACKET_TAG", NiuRole::kTag},          {0x1C, "NOC_CTRL", NiuRole::kControl},
    {0x20, "NOC_AT_LEN_BE", NiuRole::kLength},
};

inline constexpr NiuRegister kCounterRows[] = {
    {0x00, "NIU_MST_ATOMIC_RESP_RECEIVED", NiuRole::kCounter},
    {0x04, "NIU_MST_WR_ACK_RECEIVED", NiuRole::kCounter},
    {0x08, "NIU_MST_RD_RESP_RECEIVED", NiuRole::kCounter},
    {0x0C, "NIU_MST_RD_DATA_WORD_RECEIVED", NiuRole::kCounter},
    {0x10, "NIU_MST_CMD_ACCEPTED", NiuRole::kCounter},
    {0x14, "NIU_MST_RD_REQ_SENT", NiuRole::kCounter},
    {0x18, "NIU_MST_NONPOSTED_ATOMIC_SENT", NiuRole::kCounter},
    {0x1C, "NIU_MST_POSTED_ATOMIC_SENT", NiuRole::kCounter},
    {0x20, "NIU_MST_NONPOSTED_WR_DATA_WORD_SENT", NiuRole::kCounter},
    {0x24, "NIU_MST_POSTED_WR_DATA_WORD_SENT", NiuRole::kCounter},
    {0x28, "NIU_MST_NONPOSTED_WR_REQ_SENT", NiuRole::kCounter},
    {0x2C, "NIU_MST_POSTED_WR_REQ_SENT", NiuRole::kCounter},
    {0x30, "NIU_MST_NONPOSTED_WR_REQ_STARTED", NiuRole::kCounter},
    {0x34, "NIU_MST_POSTED_WR_REQ_STARTED", NiuRole::kCounter},
    {0x38, "NIU_MST_RD_REQ_STARTED", NiuRole::kCounter},
    {0x3C, "NIU_MST_NONPOSTED_ATOMIC_STARTED", NiuRole::kCounter},
    {0x40, "NIU_MST_REQS_OUTSTANDING_ID", NiuRole::kCounter, 16},
    {0x80, "NIU_MST_WRITE_REQS_OUTGOING_ID", NiuRole::kCounter, 16},
    {0xC0, "NIU_SLV counter", NiuRole::kUnbuilt, 14},
};

inline constexpr NiuRegister kWormholeInitiatorRows[] = {
    {0x24, "NOC_AT_DATA", NiuRole::kData},
    {0x28, "NOC_CMD_CTRL", NiuRole::kCommand},
    {0x2C, "NOC_NODE_ID", NiuRole::kNodeId},
    {0x30, "NOC_ENDPOINT_ID", NiuRole::kUnbuilt},
};

inline constexpr NiuRegister kWormholeNiuRows[] = {
    {0x050, "NOC_CLEAR_OUTSTANDING_REQ_CNT", NiuRole::kClearOutstanding},
    {0x054, "the initiators' combined status", NiuRole::kReadsZero},  // a request is always taken at once
    {0x100, "NIU_CFG_0", NiuRole::kConfig0, 1, 1 << 12 | kTranslationOn},
    {0x104, "ROUTER_CFG_0", NiuRole::kSetting},
    {0x108, "ROUTER_CFG_1", NiuRole::kColumnOptOut, 1, low_mask(10)},
    {0x10C, "ROUTER_CFG_2", NiuRole::kSetting},
    {0x110, "ROUTER_CFG_3", NiuRole::kRowOptOut, 1, low_mask(12)},
    {0x114, "ROUTER_CFG_4", NiuRole::kSetting},
    {0x118, "NOC_X_ID_TRANSLATE_TABLE", NiuRole::kTranslationTables, 4, kAllBits},
    {0x128, "NOC_Y_ID_TRANSLATE_TABLE", NiuRole::kTranslationTables, 4, kAllBits},
    {0x138, "NOC_ID_LOGICAL", NiuRole::kLogicalId},
};

inline constexpr RegisterGroup<NiuRole> kWormholeNiu[] = {
    {0, kInitiatorRows, kInitiators, 0x400, "initiator"},
    {0, kWormholeInitiatorRows, kInitiators, 0x400, "initiator"},
    {0, kWormholeNiuRows},
    {kNiuCounters, kCounterRows},
};

inline constexpr NiuRegister kBlackholeInitiatorRows[] = {
    {0x24, "NOC_AT_LEN_BE_1", NiuRole::kLengthHigh},  {0x28, "NOC_AT_DATA", NiuRole::kData},
    {0x2C, "NOC_BRCST_EXCLUDE", NiuRole::kExclusion}, {0x40, "NOC_CMD_CTRL", NiuRole::kCommand},
    {0x44, "NOC_NODE_ID", NiuRole::kNodeId},          {0x48, "NOC_ENDPOINT_ID", NiuRole::kUnbuilt},
    {0x64, "CMD_BUF_AVAIL", NiuRole::kFreeSlots},
};

inline constexpr NiuRegister kBlackholeNiuRows[] = {
    {0x060, "NOC_CLEAR_OUTSTANDING_REQ_CNT", NiuRole::kClearOutstanding},
    {0x100, "NIU_CFG_0", NiuRole::kConfig0, 1, 1 << 12 | kTranslationOn | 1 << 16},
    {0x104, "ROUTER_CFG_0", NiuRole::kSetting},
    {0x108, "ROUTER_CFG_1", NiuRole::kColumnOptOut, 1, low_mask(17)},
    {0x10C, "ROUTER_CFG_2", NiuRole::kSetting},
    {0x110, "ROUTER_CFG_3", NiuRole::kRowOptOut, 1, low_mask(12)},
    {0x114, "ROUTER_CFG_4", NiuRole::kSetting},
    {0x118, "NOC_X_ID_TRANSLATE_TABLE", NiuRole::kUnbuilt, 6},
    {0x130, "NOC_Y_ID_TRANSLATE_TABLE", NiuRole::kUnbuilt, 6},
    {0x148, "NOC_ID_LOGICAL", NiuRole::kLogicalId},
    {0x150, "NOC_ID_TRANSLATE_COL_MASK", NiuRole::kUnbuilt},
    {0x154, "NOC_ID_TRANSLATE_ROW_MASK", NiuRole::kUnbuilt},
    {0x158, "DDR_COORD_TRANSLATE_TABLE", NiuRole::kUnbuilt, 6},
    {0x170, "DDR_COORD_TRANSLATE_COL_SWAP", NiuRole::kUnbuilt},
    {0x174, "DEBUG_COUNTER_RESET", NiuRole::kUnbuilt},
    {0x178, "NIU_TRANS_COUNT_RTZ_CFG", NiuRole::kSetting, 1, kAllBits},
    {0x17C, "NIU_TRANS_COUNT_RTZ_CLR", NiuRole::kUnbuilt},
    {0x378, "NIU_TRANS_COUNT_RTZ_NUM", NiuRole::kUnbuilt},
    {0x37C, "NIU_TRANS_COUNT_RTZ_SOURCE", NiuRole::kUnbuilt},
};

inline constexpr RegisterGroup<NiuRole> kBlackholeNiu[] = {
    {0, kInitiatorRows, kInitiators, 0x800, "initiator"},
    {0, kBlackholeInitiatorRows, kInitiators, 0x800, "initiator"},
    {0, kBlackholeNiuRows},
    {kNiuCounters, kCounterRows},
};

/// Streams serve only as counters. The registers that configure their messages just hold what is written.
enum class StreamRole : u8 { kUnlisted, kHolds, kSize, kSpace, kSpaceUpdate };

inline constexpr Register<StreamRole> kWormholeStreamRows[] = {
    {4 * 0, "STREAM_REMOTE_SRC", StreamRole::kHolds},
    {4 * 1, "STREAM_REMOTE_SRC_PHASE", StreamRole::kHolds},
    {4 * 2, "STREAM_REMOTE_DEST", StreamRole::kHolds},
    {4 * 3, "STREAM_REMOTE_DEST_BUF_START", StreamRole::kHolds},
    {4 * 4, "STREAM_REMOTE_DEST_BUF_SIZE", StreamRole::kSize},
    {4 * 5, "STREAM_REMOTE_DEST_WR_PTR", StreamRole::kHolds},
    {4 * 6, "STREAM_BUF_START", StreamRole::kHolds},
    {4 * 7, "STREAM_BUF_SIZE", StreamRole::kHolds},
    {4 * 8, "STREAM_MSG_INFO_PTR", StreamRole::kHolds},
    {4 * 9, "STREAM_REMOTE_DEST_MSG_INFO_WR_PTR", StreamRole::kHolds},
    {4 * 10, "STREAM_MISC_CFG", StreamRole::kHolds},
    {4 * 34, "STREAM_REMOTE_DEST_BUF_SPACE_AVAILABLE_UPDATE", StreamRole::kSpaceUpdate},
    {4 * 64, "STREAM_REMOTE_DEST_BUF_SPACE_AVAILABLE", StreamRole::kSpace},
};
inline constexpr RegisterGroup<StreamRole> kWormholeStream[] = {{0, kWormholeStreamRows}};

inline constexpr Register<StreamRole> kBlackholeStreamRows[] = {
    {4 * 0, "STREAM_SOURCE_ENDPOINT_NEW_MSG_INFO", StreamRole::kHolds},
    {4 * 1, "STREAM_NUM_MSGS_RECEIVED_INC", StreamRole::kHolds},
    {4 * 2, "STREAM_ONETIME_MISC_CFG", StreamRole::kHolds},
    {4 * 3, "STREAM_MISC_CFG", StreamRole::kHolds},
    {4 * 4, "STREAM_REMOTE_SRC", StreamRole::kHolds},
    {4 * 5, "STREAM_REMOTE_SRC_PHASE", StreamRole::kHolds},
    {4 * 6, "STREAM_MEM_BUF_SPACE_AVAILABLE_ACK_THRESHOLD", StreamRole::kHolds},
    {4 * 7, "STREAM_REMOTE_DEST", StreamRole::kHolds},
    {4 * 8, "STREAM_REMOTE_DEST_BUF_START", StreamRole::kHolds},
    {4 * 9, "STREAM_REMOTE_DEST_BUF_START_HI", StreamRole::kHolds},
    {4 * 10, "STREAM_REMOTE_DEST_BUF_SIZE", StreamRole::kSize},
    {4 * 270, "STREAM_REMOTE_DEST_BUF_SPACE_AVAILABLE_UPDATE", StreamRole::kSpaceUpdate},
    {4 * 297, "STREAM_REMOTE_DEST_BUF_SPACE_AVAILABLE", StreamRole::kSpace},
};
inline constexpr RegisterGroup<StreamRole> kBlackholeStream[] = {{0, kBlackholeStreamRows}};

}  // namespace ttcpu::noc
