// A Metalium host program with no Python: the tutorial's three kernels add two buffers. See docs/frameworks.md.
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <tt-metalium/bfloat16.hpp>
#include <tt-metalium/distributed.hpp>
#include <tt-metalium/host_api.hpp>
#include <tt-metalium/tensor_accessor_args.hpp>
#include <vector>

using namespace tt::tt_metal;
using namespace tt::tt_metal::distributed;

constexpr uint32_t kTiles = 64;
constexpr uint32_t kValues = kTiles * 32 * 32;
constexpr uint32_t kTileBytes = 32 * 32 * sizeof(bfloat16);

Program adding(const std::filesystem::path& kernels, const MeshBuffer& a, const MeshBuffer& b, const MeshBuffer& sum) {
    const CoreCoord core(0, 0);
    Program program = CreateProgram();
    for (const uint8_t index : {0, 1, 16}) {
        CircularBufferConfig pages(2 * kTileBytes, {{index, tt::DataFormat::Float16_b}});
        CreateCircularBuffer(program, core, pages.set_page_size(index, kTileBytes));
    }
    std::vector<uint32_t> inputs, output;
    TensorAccessorArgs(a).append_to(inputs);
    TensorAccessorArgs(b).append_to(inputs);
    TensorAccessorArgs(sum).append_to(output);
    const auto reader = CreateKernel(program, kernels / "reader.cpp", core, ReaderDataMovementConfig(inputs));
    const auto compute = CreateKernel(program, kernels / "compute.cpp", core, ComputeConfig{});
    const auto writer = CreateKernel(program, kernels / "writer.cpp", core, WriterDataMovementConfig(output));
    SetRuntimeArgs(program, reader, core, {0, kTiles, uint32_t(a.address()), uint32_t(b.address())});
    SetRuntimeArgs(program, compute, core, {0, kTiles});
    SetRuntimeArgs(program, writer, core, {0, kTiles, uint32_t(sum.address())});
    return program;
}

std::vector<bfloat16> add(MeshDevice& device, const std::filesystem::path& kernels, const std::vector<bfloat16>& a,
                          const std::vector<bfloat16>& b) {
    const auto in_dram = [&] {
        return MeshBuffer::create(ReplicatedBufferConfig{.size = kTiles * kTileBytes},
                                  {.page_size = kTileBytes, .buffer_type = BufferType::DRAM}, &device);
    };
    auto a_buffer = in_dram(), b_buffer = in_dram(), sum_buffer = in_dram();
    MeshWorkload workload;
    workload.add_program(MeshCoordinateRange(device.shape()), adding(kernels, *a_buffer, *b_buffer, *sum_buffer));

    MeshCommandQueue& queue = device.mesh_command_queue();
    std::vector<bfloat16> sum;
    EnqueueWriteMeshBuffer(queue, a_buffer, a);
    EnqueueWriteMeshBuffer(queue, b_buffer, b);
    EnqueueMeshWorkload(queue, workload, /*blocking=*/false);
    EnqueueReadMeshBuffer(queue, sum, sum_buffer);
    return sum;
}

int main(int argc, char** argv) {
    if (argc != 2 || !std::filesystem::exists(std::filesystem::path(argv[1]) / "reader.cpp")) {
        std::cerr << "usage: add FOLDER, which holds the tutorial's kernels\n";
        return 2;
    }
    std::vector<bfloat16> a, b;  // whole numbers, which bfloat16 adds exactly
    for (uint32_t n = 0; n < kValues; ++n) {
        a.emplace_back(float(n % 97));
        b.emplace_back(float(100 + n % 7));
    }
    const std::shared_ptr<MeshDevice> device = MeshDevice::create_unit_mesh(0);
    const std::vector<bfloat16> sum = add(*device, std::filesystem::absolute(argv[1]), a, b);
    device->close();

    uint32_t right = 0;
    for (uint32_t n = 0; n < kValues; ++n) right += float(sum.at(n)) == float(a[n]) + float(b[n]);
    std::cout << right << " of " << kValues << " sums are right\n";
    return right == kValues ? 0 : 1;
}
