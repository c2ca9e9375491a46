// What the checker sends along with a packet. The packet carries only its number.
#pragma once

#include <deque>

#include "tools/check/races.h"

namespace ttcpu::check {

struct Message {
    Site site;
    u32 time;
    Clock clock;
    std::shared_ptr<const metal::Allocations> tensors;
    bool is_unset;     // none of the payload has a value
    bool is_reported;  // its target is known to be wrong
};

/// One sender's. Other threads read those of earlier rounds while it adds more, so none ever moves.
class Messages {
public:
    /// 0, which stands for no message, if too many are under way.
    u16 add(Message message, u64 round) {
        u16 number = 0;
        if (!sent_.empty() && sent_.front().second + kLongestJourney < round) {
            number = sent_.front().first;
            sent_.pop_front();
        } else if (made_ < UINT16_MAX) {
            number = ++made_;
            if (!chunks_[number / kChunk]) chunks_[number / kChunk] = std::make_unique<std::array<Message, kChunk>>();
        } else {
            return 0;
        }
        (*chunks_[number / kChunk])[number % kChunk] = std::move(message);
        sent_.emplace_back(number, round);
        return number;
    }

    [[nodiscard]] const Message& operator[](u16 number) const { return (*chunks_[number / kChunk])[number % kChunk]; }

private:
    static constexpr u32 kChunk = 128, kLongestJourney = 12;  // in rounds, even when shuffled

    std::array<std::unique_ptr<std::array<Message, kChunk>>, (UINT16_MAX + 1) / kChunk> chunks_;
    std::deque<std::pair<u16, u64>> sent_;
    u16 made_ = 0;
};

}  // namespace ttcpu::check
