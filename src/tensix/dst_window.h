// Blackhole's compute harts see Dst in their address space. Manual: BlackholeA0/.../Dst.md.
#pragma once

#include "tensix/coprocessor.h"

namespace ttcpu::tensix {

u32 load_from_dst(Coprocessor& tensix, u32 thread, u32 offset, u32 bytes);
void store_to_dst(Coprocessor& tensix, u32 thread, u32 offset, u32 bytes, u32 value);

}  // namespace ttcpu::tensix
