// What the driver keeps for one chip: its open files, and what each of them holds until it is released.
#pragma once

#include <bitset>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "host/driver/card.h"

namespace ttcpu::driver {

constexpr u32 kLocks = 64;
constexpr u16 kEveryPowerFlag = 0x7FFF;

/// One `open` of a node. Copies of its descriptor share it, and it lasts until they and its mappings are all gone.
struct OpenFile {
    struct NocWrite {
        u8 x, y, noc;
        u64 address;
        u32 value;
    };

    u64 id;
    int descriptor;  // where it was last seen
    u16 power_flags;
    bool predates_reset = false;
    std::bitset<kLocks> locks;
    std::set<u32> windows;
    std::map<std::pair<u64, u64>, u64> pins;  // from start and size to the address on the NoC
    std::optional<NocWrite> on_release;
};

/// The settings of a TLB window, as a request lays them out.
struct Aim {
    u64 address;
    u16 end_x, end_y, start_x, start_y;
    u8 noc, broadcasts, ordering, linked, static_channel;
};

class Chip {
public:
    struct Window {
        u32 bar, bits;
        u64 offset;
    };

    /// Held while any chip is used.
    static std::mutex& mutex();
    static Chip& of(const Node& node);

    /// Releases every chip's files that have gone. It takes the mutex.
    static void release_closed_files();

    explicit Chip(const Node& its_node);

    OpenFile& file_of(int descriptor);
    /// All that are open now, even those that have made no request.
    std::map<u64, OpenFile>& files();

    void release_closed();

    [[nodiscard]] bool is_free(u32 window) const;
    void aim(u32 window, const Aim& aim);

    Card& card = Card::get();
    const Node node;
    std::vector<Window> windows;
    bool awaits_reset = false;  // by some means other than the driver

private:
    void release(const OpenFile& file);

    std::map<u64, OpenFile> files_;
    u32 own_window_ = 0;  // the driver's
};

/// Of an OpenFile, or 0 for any other descriptor. It takes no lock.
u64 file_id(int descriptor);

}  // namespace ttcpu::driver
