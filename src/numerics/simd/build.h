// This folder is compiled once for each instruction set, with TTCPU_BUILD naming it and TTCPU_WIDTH giving the
// 32-bit lanes of its registers. Most kernels are plain loops for the compiler to vectorise.
#pragma once

#include "numerics/kernels.h"

namespace ttcpu::TTCPU_BUILD {

void add_matrix_kernels(Kernels& kernels);
void add_move_kernels(Kernels& kernels);
void add_decode_kernels(Kernels& kernels);
void add_encode_kernels(Kernels& kernels);
void add_accumulate_kernels(Kernels& kernels);
void add_vector_transfer_kernels(Kernels& kernels);
void add_vector_arithmetic_kernels(Kernels& kernels);
void add_vector_bit_kernels(Kernels& kernels);
void add_vector_flag_kernels(Kernels& kernels);
void add_vector_shuffle_kernels(Kernels& kernels);

const Kernels& kernels();

}  // namespace ttcpu::TTCPU_BUILD
