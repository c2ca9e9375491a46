// An Ethernet tile's link hardware. Manual: EthernetTile/EthernetTxRx.md, and TT-Metal's tt_eth_ss_regs.h.
#pragma once

#include "chips/register_table.h"

namespace ttcpu::link {

/// A link here loses nothing and has no frames, so the settings of its frames and its time-outs just hold their values.
enum class Role : u8 { kUnlisted, kHolds, kCommand, kReadsZero, kLinkStatus, kInstructionRamLoad, kUnbuilt };

// Within a transmit queue.
constexpr u32 kCommand = 0x04, kSource = 0x14, kSize = 0x18, kDestination = 0x1C, kTransfers = 0x30, kValue = 0x44;

inline constexpr Register<Role> kTransmitRows[] = {
    {0x00, "ETH_TXQ_CTRL", Role::kHolds},
    {kCommand, "ETH_TXQ_CMD", Role::kCommand},
    {0x08, "ETH_TXQ_STATUS", Role::kReadsZero},  // a command is done at once
    {0x0C, "ETH_TXQ_MAX_PKT_SIZE_BYTES", Role::kHolds},
    {0x10, "ETH_TXQ_BURST_LEN", Role::kHolds},
    {kSource, "ETH_TXQ_TRANSFER_START_ADDR", Role::kHolds},
    {kSize, "ETH_TXQ_TRANSFER_SIZE_BYTES", Role::kHolds},
    {kDestination, "ETH_TXQ_DEST_ADDR", Role::kHolds},
    {0x20, "ETH_TXQ_CTRL_WORD", Role::kHolds},
    {kTransfers, "ETH_TXQ_TRANSFER_CNT", Role::kHolds},
    {0x34, "ETH_TXQ_PKT_START_CNT", Role::kUnbuilt},
    {0x3C, "ETH_TXQ_PKT_END_CNT", Role::kUnbuilt},
    {0x40, "ETH_TXQ_WORD_CNT", Role::kUnbuilt},
    {kValue, "ETH_TXQ_REMOTE_REG_DATA", Role::kHolds},
    {0x48, "ETH_TXQ_REMOTE_SEQ_TIMEOUT", Role::kHolds},
    {0x4C, "ETH_TXQ_LOCAL_SEQ_UPDATE_TIMEOUT", Role::kHolds},
    {0x50, "ETH_TXQ_DEST_MAC_ADDR", Role::kHolds, 2},
    {0x58, "ETH_TXQ_SRC_MAC_ADDR", Role::kHolds, 2},
    {0x60, "ETH_TXQ_ETH_TYPE", Role::kHolds},
    {0x64, "ETH_TXQ_MIN_PACKET_SIZE_WORDS", Role::kHolds},
    {0x68, "ETH_TXQ_RESEND_CNT", Role::kReadsZero},
    {0x6C, "ETH_TXQ_DATA_PACKET_ACCEPT_AHEAD", Role::kHolds},
};

inline constexpr Register<Role> kReceiveRows[] = {
    {0x00, "ETH_RXQ_CTRL", Role::kHolds},
    {0x04, "ETH_RXQ_BYTE_CNT", Role::kUnbuilt},
    {0x08, "ETH_RXQ_BUF_PTR", Role::kHolds},
    {0x0C, "ETH_RXQ_BUF_START_WORD_ADDR", Role::kHolds},
    {0x10, "ETH_RXQ_BUF_SIZE_WORDS", Role::kHolds},
    {0x14, "ETH_RXQ_WORD_CNT", Role::kUnbuilt},
    {0x18, "ETH_RXQ_HDR_CTRL", Role::kHolds},
    {0x24, "ETH_RXQ_PKT_START_CNT", Role::kUnbuilt},
    {0x28, "ETH_RXQ_PKT_END_CNT", Role::kUnbuilt},
    {0x40, "ETH_RXQ_LOCAL_RX_SEQ_NUM", Role::kUnbuilt},
    {0x44, "ETH_RXQ_REMOTE_RX_SEQ_NUM", Role::kUnbuilt},
    {0x48, "ETH_RXQ_TILE_HEADER_FORMAT", Role::kHolds},
    {0x4C, "ETH_RXQ_PACKET_DROP_CNT", Role::kReadsZero},
    {0x50, "ETH_RXQ_OUTSTANDING_WR_CNT", Role::kReadsZero},
};

inline constexpr Register<Role> kWormholeRows[] = {
    {0xFFB9'4000, "ETH_CTRL_REGS", Role::kHolds, 38},
    {0xFFB9'4098, "ETH_CORE_IRAM_LOAD", Role::kInstructionRamLoad},
    {0xFFB9'409C, "ETH_CTRL_REGS+0x9C", Role::kHolds},
    {0xFFBA'0000, "the MAC's enables", Role::kHolds, 2},
};

inline constexpr RegisterGroup<Role> kWormholeLink[] = {
    {0xFFB9'0000, kTransmitRows, 2, 0x1000, "queue"},
    {0xFFB9'2000, kReceiveRows, 2, 0x1000, "queue"},
    {0, kWormholeRows},
};

inline constexpr Register<Role> kBlackholeTransmitRows[] = {
    {0x80, "ETH_TXQ_TXPKT_CFG_SEL_SW", Role::kHolds},
    {0x84, "ETH_TXQ_TXPKT_CFG_SEL_HW", Role::kHolds},
    {0x88, "ETH_TXQ_TXPKT_CFG_SEL_OVL", Role::kHolds},
};

inline constexpr Register<Role> kBlackholeRows[] = {
    {0xFFB9'8000, "ETH_CTRL_REGS", Role::kHolds, 3},
    {0xFFB9'800C, "PCS_STATUS", Role::kLinkStatus},
    {0xFFB9'8010, "ETH_CTRL_REGS+0x10", Role::kHolds, 124},
    {0xFFB9'8200, "TXPKT_CFG", Role::kHolds, 320},
};

inline constexpr RegisterGroup<Role> kBlackholeLink[] = {
    {0xFFB9'0000, kTransmitRows, 3, 0x1000, "queue"},
    {0xFFB9'0000, kBlackholeTransmitRows, 3, 0x1000, "queue"},
    {0xFFB9'4000, kReceiveRows, 3, 0x1000, "queue"},
    {0, kBlackholeRows},
};

}  // namespace ttcpu::link
