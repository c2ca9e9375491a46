// What lies above L1 in the address space of a worker or an Ethernet tile, and who reaches it.
// Manual: the memory maps in TensixTile/BabyRISCV/README.md and EthernetTile/BabyRISCV/README.md.
#pragma once

#include "chips/control_registers.h"
#include "chips/link_registers.h"

namespace ttcpu::map {

constexpr u32 kFirstMmio = 0xFF00'0000, kPageBytes = 0x1000;
constexpr u32 kNiuStride = 0x1'0000, kStreamStride = 0x1000, kThreadStride = 0x1'0000, kMailboxStride = 0x1000;

constexpr AddressRange kLocalRam{0xFFB0'0000, 0x1'0000};
constexpr AddressRange kSharedLocalRams{0xFFB1'4000, 0xA000};
constexpr AddressRange kNius{0xFFB2'0000, 2 * kNiuStride};
constexpr AddressRange kStreams{0xFFB4'0000, 64 * kStreamStride};
constexpr AddressRange kMopConfig{0xFFB8'0000, kPageBytes};
constexpr AddressRange kLink{0xFFB9'0000, 0x3'0000};
constexpr AddressRange kDst{0xFFBD'8000, 0x8000};
constexpr AddressRange kInstructionRam{0xFFC0'0000, 0x4000};
constexpr AddressRange kGprs{0xFFE0'0000, kPageBytes};
constexpr AddressRange kInstructionBuffers{0xFFE4'0000, 3 * kThreadStride};
constexpr AddressRange kPcBuffers{0xFFE8'0000, 3 * kThreadStride};
constexpr AddressRange kMailboxes{0xFFEC'0000, 4 * kMailboxStride};
constexpr AddressRange kConfig{0xFFEF'0000, 0x1'0000};

// What a compute hart finds behind its own PCBuf.
constexpr u32 kCoprocessorDone = kPcBuffers.start + 4, kMopDone = kPcBuffers.start + 8;
constexpr AddressRange kSemaphores{kPcBuffers.start + 0x20, 4 * 8};

/// Whether an address leads to a worker's coprocessor, or to the queues between its harts.
constexpr bool is_coprocessor(u32 address) { return address >= kMopConfig.start; }
constexpr bool is_sync(u32 address) { return kPcBuffers.has(address) || kMailboxes.has(address); }
constexpr u32 noc_of(u32 niu_address) { return niu_address / kNiuStride % 2; }

enum class Block : u8 {
    kUnmapped,
    kControl,
    kSharedLocalRam,
    kNiu,
    kStreams,
    kLink,
    kMopConfig,
    kDst,
    kGprs,
    kInstructionBuffer,
    kPcBuffer,    // BRISC's end
    kThreadSync,  // a compute hart's end, TTSync and the semaphores
    kMailboxes,
    kConfig,
};

/// The manual's columns. The coprocessor and an Ethernet tile's harts reach what the NoC does.
enum class Agent : u8 { kNoc, kBrisc, kTrisc, kNcrisc };
constexpr u8 kBrisc = 1 << u8(Agent::kBrisc), kTrisc = 1 << u8(Agent::kTrisc), kAll = 0xF;

struct Row {
    AddressRange range;
    std::string_view name;
    Block block;
    u8 agents;
};

inline constexpr Row kWorkerRows[] = {
    {{0xFFB1'1000, kPageBytes}, "RISCV_TDMA_REGS", Block::kControl, kAll},
    {{0xFFB1'2000, kPageBytes}, "RISCV_DEBUG_REGS", Block::kControl, kAll},
    {{0xFFB1'3000, kPageBytes}, "RISC_PIC_BASE", Block::kControl, kAll},
    {kNius, "NOC_REGS", Block::kNiu, kAll},
    {kStreams, "NOC_OVERLAY", Block::kStreams, kAll},
    {kMopConfig, "TENSIX_MOP_CFG_BASE", Block::kMopConfig, kTrisc},
    {kGprs, "REGFILE_BASE", Block::kGprs, kBrisc | kTrisc},
    {kInstructionBuffers, "INSTRN_BUF_BASE", Block::kInstructionBuffer, kBrisc},
    {{kInstructionBuffers.start, kThreadStride}, "INSTRN_BUF_BASE", Block::kInstructionBuffer, kTrisc},
    {kPcBuffers, "PC_BUF_BASE", Block::kPcBuffer, kBrisc},
    {{kPcBuffers.start, kPageBytes}, "PC_BUF_BASE", Block::kThreadSync, kTrisc},
    {kMailboxes, "TENSIX_MAILBOX0_BASE", Block::kMailboxes, kBrisc | kTrisc},
    {kConfig, "TENSIX_CFG_BASE", Block::kConfig, kBrisc | kTrisc},
};

inline constexpr Row kBlackholeWorkerRows[] = {
    {kSharedLocalRams, "the harts' RAMs", Block::kSharedLocalRam, kAll},
    {kDst, "Dst", Block::kDst, kTrisc},
};

inline constexpr Row kEthernetRows[] = {
    {{0xFFB1'2000, 3 * kPageBytes}, "RISCV_DEBUG_REGS", Block::kControl, kAll},
    {kNius, "NOC_REGS", Block::kNiu, kAll},
    {kStreams, "NOC_OVERLAY", Block::kStreams, kAll},
    {kLink, "ETH_TXQ0_REGS_START", Block::kLink, kAll},
};

/// One kind of tile on one chip.
class TileMap {
public:
    constexpr TileMap(std::span<const Row> rows, std::span<const Row> more_rows,
                      RegisterTable<control::Role> control_registers, RegisterTable<link::Role> link_registers = {})
        : control(control_registers), link(link_registers), rows_{rows, more_rows} {
        for (const std::span<const Row> some : rows_)
            for (const Row& row : some) add(row);
    }

    [[nodiscard]] constexpr Block block_at(u32 address, Agent agent) const {
        return kIndexed.has(address) ? pages_[page_of(address)][u8(agent)] : Block::kUnmapped;
    }

    /// The row that holds the address for any agent, or null.
    [[nodiscard]] constexpr const Row* row_at(u32 address) const {
        for (const std::span<const Row> some : rows_)
            for (const Row& row : some)
                if (row.range.has(address)) return &row;
        return nullptr;
    }

    RegisterTable<control::Role> control;
    RegisterTable<link::Role> link;

private:
    static constexpr AddressRange kIndexed{kLocalRam.start, 4 << 20};
    static constexpr u32 kAgents = 4;

    static constexpr u32 page_of(u32 address) { return (address - kIndexed.start) / kPageBytes; }

    constexpr void add(const Row& row) {
        for (u32 at = 0; at < row.range.bytes; at += kPageBytes)
            for (u32 agent = 0; agent < kAgents; ++agent)
                if (flag(row.agents, agent)) pages_[page_of(row.range.start + at)][agent] = row.block;
    }

    std::array<std::span<const Row>, 2> rows_;
    std::array<std::array<Block, kAgents>, kIndexed.bytes / kPageBytes> pages_{};
};

}  // namespace ttcpu::map
