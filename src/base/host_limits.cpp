#include "base/host_limits.h"

#include <sys/resource.h>

#include <fstream>

#include "base/fault.h"

namespace ttcpu {
namespace {

std::string advice_on(decltype(RLIMIT_AS) resource, char option) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return "";
    return formatted(" `ulimit -{0}` allows {1} MiB: lift it with `ulimit -{0} unlimited`.", option,
                     limit.rlim_cur >> 20);
}

}  // namespace

std::string advice_on_limits() {
    constexpr int kNeverOvercommit = 2;
    std::string advice = advice_on(RLIMIT_AS, 'v') + advice_on(RLIMIT_DATA, 'd');
    if (int mode = 0; std::ifstream("/proc/sys/vm/overcommit_memory") >> mode && mode == kNeverOvercommit)
        advice += " vm.overcommit_memory is 2: set it to 0.";
    if (advice.empty()) return "";
    return "the card reserves addresses for all its DRAM, though it takes memory only for what is written." + advice;
}

}  // namespace ttcpu
