#include "numerics/simd/build.h"

namespace ttcpu::TTCPU_BUILD {

const Kernels& kernels() {
    static const Kernels all = [] {
        Kernels table{};
        for (const auto add : {add_matrix_kernels, add_move_kernels, add_decode_kernels, add_encode_kernels,
                               add_accumulate_kernels, add_vector_transfer_kernels, add_vector_arithmetic_kernels,
                               add_vector_bit_kernels, add_vector_flag_kernels, add_vector_shuffle_kernels})
            add(table);
        return table;
    }();
    return all;
}

}  // namespace ttcpu::TTCPU_BUILD
