#include "chips/link_spec.h"

namespace ttcpu {
namespace {

constexpr LinkSpec::Block kBlackholeRegisters[] = {
    {0xFFB9'0000, 0x90},  {0xFFB9'1000, 0x90}, {0xFFB9'2000, 0x90},  // transmit queues
    {0xFFB9'4000, 0x54},  {0xFFB9'5000, 0x54}, {0xFFB9'6000, 0x54},  // receive queues
    {0xFFB9'8000, 0x700},                                            // control, and the table of headers
    {0xFFB1'4000, 0x40},                                             // reset addresses and interrupt modes
};
constexpr LinkSpec::Block kWormholeRegisters[] = {
    {0xFFB9'0000, 0x70}, {0xFFB9'1000, 0x70},  // transmit queues
    {0xFFB9'2000, 0x54}, {0xFFB9'3000, 0x54},  // receive queues
    {0xFFB9'4000, 0xA0},                       // control
    {0xFFBA'0000, 8},                          // the MAC's enables
};

constexpr LinkSpec kBlackholeLink{
    .registers = kBlackholeRegisters, .transmit_queues = 3, .status_register = 0xFFB9'800C, .instruction_ram_load = 0};
constexpr LinkSpec kWormholeLink{
    .registers = kWormholeRegisters, .transmit_queues = 2, .status_register = 0, .instruction_ram_load = 0xFFB9'4098};

}  // namespace

const LinkSpec& link_spec(const ChipSpec& chip) { return &chip == &kBlackhole ? kBlackholeLink : kWormholeLink; }

}  // namespace ttcpu
