#include "tensix/isa.h"

#include <algorithm>

#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

using enum Unit;

using reason::kUndocumented;
constexpr std::string_view kNeedsOverlay = "it serves the overlay's message streams, which TT-Metal does not use";
constexpr std::string_view kBroken = "a hardware bug makes it read unpredictable rows";

/// For instructions that only order or pace the hardware's pipelines.
bool no_effect(Coprocessor& /*tensix*/, Thread& /*thread*/, u32 /*word*/) { return true; }

/// Stands for the handler that `vector_handler` gives.
bool vector(Coprocessor& tensix, Thread& thread, u32 word) {
    return vector_handler(VectorOpcode((word >> 24) - 0x70), tensix.spec.second_generation)(tensix, thread, word);
}

bool misplaced(Coprocessor& /*tensix*/, Thread& /*thread*/, u32 word) {
    fail(FaultKind::kUndefinedBehaviour, "Tensix instruction {:#010x} comes after the expander that it is for.", word);
}

constexpr InstructionInfo kInstructions[] = {
    {0x01, "MOP", kFrontend, misplaced},
    {0x02, "NOP", kFrontend, no_effect},
    {0x03, "MOP_CFG", kFrontend, misplaced},
    {0x04, "REPLAY", kFrontend, misplaced},
    {0x05, "RESOURCEDECL", kFrontend, no_effect, true},
    {0x08, "MOVD2A", kMatrix, movd2src},
    {0x09, "MOVDBGA2D", kMatrix, movdbga2d},
    {0x0A, "MOVD2B", kMatrix, movd2src},
    {0x0B, "MOVB2A", kMatrix, movb2a},
    {0x0C, "MOVDBGB2D", kMatrix, nullptr, true, kUndocumented},
    {0x10, "ZEROACC", kMatrix, zeroacc},
    {0x11, "ZEROSRC", kMatrix, zerosrc},
    {0x12, "MOVA2D", kMatrix, mova2d},
    {0x13, "MOVB2D", kMatrix, movb2d},
    {0x14, "TRNSPSRCA", kMatrix, nullptr, false, kUndocumented},
    {0x15, "RAREB", kMatrix, nullptr, false, kUndocumented},
    {0x16, "TRNSPSRCB", kMatrix, trnspsrcb},
    {0x17, "SHIFTXA", kMatrix, nullptr, false, kBroken},
    {0x18, "SHIFTXB", kMatrix, shiftxb},
    {0x1A, "SETASHRMH0", kMatrix, nullptr, false, kUndocumented},
    {0x1B, "SETASHRMH1", kMatrix, nullptr, false, kUndocumented},
    {0x1C, "SETASHRMV", kMatrix, nullptr, false, kUndocumented},
    {0x1D, "SETPKEDGOF", kMatrix, nullptr, false, kUndocumented},
    {0x1E, "SETASHRMH", kMatrix, nullptr, false, kUndocumented},
    {0x21, "CLREXPHIST", kMatrix, no_effect},
    {0x22, "CONV3S1", kMatrix, nullptr, false, kUndocumented},
    {0x23, "CONV3S2", kMatrix, nullptr, false, kUndocumented},
    {0x24, "MPOOL3S1", kMatrix, nullptr, false, kUndocumented},
    {0x25, "APOOL3S1", kMatrix, nullptr, false, kUndocumented},
    {0x26, "MVMUL", kMatrix, mvmul},
    {0x27, "ELWMUL", kMatrix, elementwise},
    {0x28, "ELWADD", kMatrix, elementwise},
    {0x29, "DOTPV", kMatrix, dotpv},
    {0x30, "ELWSUB", kMatrix, elementwise},
    {0x31, "MPOOL3S2", kMatrix, nullptr, false, kUndocumented},
    {0x32, "APOOL3S2", kMatrix, nullptr, false, kUndocumented},
    {0x33, "GMPOOL", kMatrix, gmpool},
    {0x34, "GAPOOL", kMatrix, gapool},
    {0x35, "GATESRCRST", kMatrix, no_effect},
    {0x36, "CLEARDVALID", kMatrix, cleardvalid},
    {0x37, "SETRWC", kMatrix, setrwc},
    {0x38, "INCRWC", kMatrix, incrwc},
    {0x39, "SETIBRWC", kMatrix, nullptr, false, kUndocumented},
    {0x3A, "MFCONV3S1", kMatrix, nullptr, false, kUndocumented},
    {0x40, "XMOV", kMover, xmov},
    {0x41, "PACR", kPacker, pacr},
    {0x42, "UNPACR", kUnpacker, unpacr},
    {0x43, "UNPACR_NOP", kUnpacker, unpacr_nop},
    {0x44, "RSTDMA", kCounters, nullptr, false, kUndocumented},
    {0x45, "SETDMAREG", kScalar, setdmareg},
    {0x46, "FLUSHDMA", kScalar, no_effect},
    {0x48, "REG2FLOP", kScalar, reg2flop},
    {0x49, "LOADIND", kScalar, loadind},
    {0x4A, "PACR_SETREG", kPacker, nullptr, false, kNeedsOverlay},
    {0x4B, "TBUFCMD", kPacker, nullptr, false, kUndocumented},
    {0x50, "SETADC", kCounters, setadc},
    {0x51, "SETADCXY", kCounters, setadc_pair},
    {0x52, "INCADCXY", kCounters, incadc_pair},
    {0x53, "ADDRCRXY", kCounters, addrcr_pair},
    {0x54, "SETADCZW", kCounters, setadc_pair},
    {0x55, "INCADCZW", kCounters, incadc_pair},
    {0x56, "ADDRCRZW", kCounters, addrcr_pair},
    {0x57, "SETDVALID", kCounters, setdvalid},
    {0x58, "ADDDMAREG", kScalar, dmareg_arithmetic},
    {0x59, "SUBDMAREG", kScalar, dmareg_arithmetic},
    {0x5A, "MULDMAREG", kScalar, dmareg_arithmetic},
    {0x5B, "BITWOPDMAREG", kScalar, dmareg_arithmetic},
    {0x5C, "SHIFTDMAREG", kScalar, dmareg_arithmetic},
    {0x5D, "CMPDMAREG", kScalar, dmareg_arithmetic},
    {0x5E, "SETADCXX", kCounters, setadcxx},
    {0x60, "DMANOP", kScalar, no_effect},
    {0x61, "ATINCGET", kScalar, atincget},
    {0x62, "ATINCGETPTR", kScalar, atincgetptr},
    {0x63, "ATSWAP", kScalar, atswap},
    {0x64, "ATCAS", kScalar, atcas},
    {0x66, "STOREIND", kScalar, storeind},
    {0x67, "STOREREG", kScalar, storereg},
    {0x68, "LOADREG", kScalar, loadreg},
    {0x70, "SFPLOAD", kVector, sfpload},
    {0x71, "SFPLOADI", kVector, vector},
    {0x72, "SFPSTORE", kVector, sfpstore},
    {0x73, "SFPLUT", kVector, vector},
    {0x74, "SFPMULI", kVector, vector},
    {0x75, "SFPADDI", kVector, vector},
    {0x76, "SFPDIVP2", kVector, vector},
    {0x77, "SFPEXEXP", kVector, vector},
    {0x78, "SFPEXMAN", kVector, vector},
    {0x79, "SFPIADD", kVector, vector},
    {0x7A, "SFPSHFT", kVector, vector},
    {0x7B, "SFPSETCC", kVector, vector},
    {0x7C, "SFPMOV", kVector, vector},
    {0x7D, "SFPABS", kVector, vector},
    {0x7E, "SFPAND", kVector, vector},
    {0x7F, "SFPOR", kVector, vector},
    {0x80, "SFPNOT", kVector, vector},
    {0x81, "SFPLZ", kVector, vector},
    {0x82, "SFPSETEXP", kVector, vector},
    {0x83, "SFPSETMAN", kVector, vector},
    {0x84, "SFPMAD", kVector, vector},
    {0x85, "SFPADD", kVector, vector},
    {0x86, "SFPMUL", kVector, vector},
    {0x87, "SFPPUSHC", kVector, vector},
    {0x88, "SFPPOPC", kVector, vector},
    {0x89, "SFPSETSGN", kVector, vector},
    {0x8A, "SFPENCC", kVector, vector},
    {0x8B, "SFPCOMPC", kVector, vector},
    {0x8C, "SFPTRANSP", kVector, vector},
    {0x8D, "SFPXOR", kVector, vector},
    {0x8E, "SFPSTOCHRND", kVector, vector},
    {0x8F, "SFPNOP", kVector, vector},
    {0x90, "SFPCAST", kVector, vector},
    {0x91, "SFPCONFIG", kVector, vector},
    {0x92, "SFPSWAP", kVector, vector},
    {0x93, "SFPLOADMACRO", kVector, sfploadmacro},
    {0x94, "SFPSHFT2", kVector, vector},
    {0x95, "SFPLUTFP32", kVector, vector},
    {0x96, "SFPLE", kVector, vector, true},
    {0x97, "SFPGT", kVector, vector, true},
    {0x98, "SFPMUL24", kVector, vector, true},
    {0x99, "SFPARECIP", kVector, vector, true},
    {0xA0, "ATGETM", kSync, atgetm},
    {0xA1, "ATRELM", kSync, atrelm},
    {0xA2, "STALLWAIT", kWaitGate, stallwait},
    {0xA3, "SEMINIT", kSync, seminit},
    {0xA4, "SEMPOST", kSync, sempost},
    {0xA5, "SEMGET", kSync, semget},
    {0xA6, "SEMWAIT", kWaitGate, semwait},
    {0xA7, "STREAMWAIT", kWaitGate, nullptr, true, kNeedsOverlay},
    {0xB0, "WRCFG", kConfig, wrcfg},
    {0xB1, "RDCFG", kConfig, rdcfg},
    {0xB2, "SETC16", kConfig, setc16},
    {0xB3, "RMWCIB0", kConfig, rmwcib},
    {0xB4, "RMWCIB1", kConfig, rmwcib},
    {0xB5, "RMWCIB2", kConfig, rmwcib},
    {0xB6, "RMWCIB3", kConfig, rmwcib},
    {0xB7, "STREAMWRCFG", kConfig, streamwrcfg, true},
    {0xB8, "CFGSHIFTMASK", kConfig, cfgshiftmask, true},
};

bool illegal(Coprocessor& /*tensix*/, Thread& /*thread*/, u32 word) {
    fail(FaultKind::kIllegalInstruction, "{:#010x} is no Tensix instruction of this chip.", word);
}

bool refused(Coprocessor& /*tensix*/, Thread& /*thread*/, u32 word) {
    const auto* const info = std::ranges::find(kInstructions, word >> 24, &InstructionInfo::opcode);
    fail(FaultKind::kUnimplemented, "tt-cpu does not implement {}: {}.", info->mnemonic, info->refusal);
}

InstructionTable make_table(bool second_generation) {
    // Manual: STALLWAIT.md. In the order of Unit.
    constexpr u16 kBlockedBy[] = {0, 0x1FF, 0x002, 0x080, 0x021, 0x001, 0x011, 0x009, 0x005, 0x040, 0x100};
    InstructionTable table{};
    table.fill({illegal, 0, kFrontend, false, false});
    for (const InstructionInfo& info : kInstructions) {
        if (info.second_generation_only && !second_generation) continue;
        Handler execute = info.execute != nullptr ? info.execute : refused;
        if (execute == vector) execute = vector_handler(VectorOpcode(info.opcode - 0x70), second_generation);
        const bool shows = info.unit == kSync || (info.unit == kScalar && execute != loadreg && info.opcode > 0x60);
        table[info.opcode] = {execute, kBlockedBy[size_t(info.unit)], info.unit, execute == misplaced, shows};
    }
    return table;
}

}  // namespace

const InstructionTable& instruction_table(const TensixSpec& spec) {
    static const InstructionTable first = make_table(false), second = make_table(true);
    return spec.second_generation ? second : first;
}

std::span<const InstructionInfo> all_instructions() { return kInstructions; }

}  // namespace ttcpu::tensix
