// The queues between the first four harts of a worker. Manual: BabyRISCV/Mailboxes.md and PCBufs.md.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "base/types.h"

namespace ttcpu {

template <u32 kCapacity>
struct WordQueue {
    std::array<u32, kCapacity> words;
    u32 size;

    bool push(u32 word) {
        if (size == kCapacity) return false;
        words[size++] = word;
        return true;
    }

    std::optional<u32> pop() {
        if (size == 0) return std::nullopt;
        std::ranges::rotate(words, words.begin() + 1);
        --size;
        return words.back();
    }
};

struct Mailboxes {
    static constexpr u32 kUsers = 4, kWordsForEachSender = 4;

    std::array<std::array<WordQueue<kWordsForEachSender>, kUsers>, kUsers> from_to;
    std::array<WordQueue<16>, 3> pc_buffers;  // from BRISC to each compute hart
    std::array<bool, 3> awaits_pc_buffer;
    std::array<bool, kUsers> has_sent;  // the store that the hart is about to try again has taken effect

    bool send(u32 from, u32 to, u32 word) {
        u32 waiting = 0;
        for (const auto& queue : from_to[from]) waiting += queue.size;
        return waiting < kWordsForEachSender && from_to[from][to].push(word);
    }

    void reset_sender(u32 from) {
        from_to[from] = {};
        has_sent[from] = false;
    }
};

}  // namespace ttcpu
