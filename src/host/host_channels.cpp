// TT-Metal gives each chip a channel of host memory behind its nearest PCIe device, but on a simulator it asks UMD for
// only one, so it cannot open an n300 with fast dispatch. Where this library is loaded globally, it stands in for the
// constructor of UMD's Cluster, and leaves the count for UMD to choose as it does for real cards.
#include <dlfcn.h>

#include "base/types.h"

#define TTCPU_CLUSTER_CONSTRUCTOR "_ZN2tt3umd7ClusterC1ENS0_14ClusterOptionsE"

namespace ttcpu {

/// How UMD's ClusterOptions begins.
struct ClusterOptions {
    u32 chip_type, host_channels;
    bool host_channels_are_given;
};

[[gnu::visibility("default")]] void construct_cluster(void* cluster,
                                                      ClusterOptions* options) asm(TTCPU_CLUSTER_CONSTRUCTOR);

void construct_cluster(void* cluster, ClusterOptions* options) {
    constexpr u32 kSimulation = 1;
    if (options->chip_type == kSimulation && options->host_channels == 1) options->host_channels_are_given = false;
    // Python loads UMD locally, so RTLD_NEXT would not find it.
    void* const umd = dlopen("libtt-umd.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void* const constructor =
        umd != nullptr ? dlsym(umd, TTCPU_CLUSTER_CONSTRUCTOR) : dlsym(RTLD_NEXT, TTCPU_CLUSTER_CONSTRUCTOR);
    reinterpret_cast<decltype(&construct_cluster)>(constructor)(cluster, options);
}

}  // namespace ttcpu
