// What a launch has changed, so that it can be shown as it was. A record holds the other value of some bytes of the
// card, and going past it either way swaps the two. The card runs only in the present, so it never notices.
#pragma once

#include <deque>

#include "probes/events.h"

namespace ttcpu::debug {

/// What touches memory.
enum class Agent : u8 { kNone, kProcessor, kCoprocessor, kNocRead, kNocWrite, kX280 };

inline bool is_same_instruction(Origin one, Origin other) {
    return one.pc == other.pc && one.tile == other.tile && one.hart == other.hart;
}

struct Touch {
    Origin origin;
    u32 address, bytes;
    TileId tile;  // whose memory it is
    Agent agent;
    Access access;
};

/// A row of moments. Each is an instruction with all that it caused, or something that happened between two.
class History {
public:
    /// Counts records, and lies between two moments.
    using Position = u64;
    static constexpr Position kPresent = ~Position{0};

    struct Moment {
        std::optional<Origin> instruction;
        bool repeats_poll;  // a loop that only waits has come round to it
        std::vector<Touch> touches;
    };

    explicit History(u64 most_bytes) : most_bytes_(most_bytes) {}

    // Call these before the change, and in the present.

    /// `result` is the register that the instruction sets. It counts only once it is retired.
    void begin_instruction(Origin origin, u32& pc, u32& result, bool repeats_poll);
    void retire_instruction();
    /// For one that stalled or faulted.
    void cancel_instruction();
    void begin_other_moment();

    void note_write(const Touch& touch, u8* place);
    /// One that changes no RAM.
    void note_touch(const Touch& touch);
    /// A NoC request, which will write at this address.
    void note_request(Origin origin, u32 address);
    /// This one may follow the change.
    void note_change(void* place, const void* old_value, u32 bytes);

    void clear();

    /// Calls `look` with the card as it is at a later position, which may be inside a moment.
    template <class Look>
    auto looking_ahead(Position ahead, Look look) {
        const size_t start = cursor_;
        while (position() < ahead && !is_present()) pass_forward();
        auto result = look();
        while (cursor_ != start) pass_back();
        return result;
    }

    [[nodiscard]] Position position() const { return first_ + cursor_; }
    [[nodiscard]] bool is_at_start() const { return cursor_ == 0; }
    [[nodiscard]] bool is_present() const { return cursor_ == records_.size(); }

    /// Whether no more than one moment is to come.
    [[nodiscard]] bool is_near_present() const {
        return is_present() || start_of_moment(records_.size() - 1) == cursor_;
    }

    [[nodiscard]] Moment previous() const;
    [[nodiscard]] Moment next() const;
    void go_back();
    void go_forward();
    void go_to(Position position);

    /// Just before the last time that this instruction ran, or that it asked for a NoC write to `address`.
    [[nodiscard]] std::optional<Position> find(Origin origin, std::optional<u32> address = {}) const;

private:
    enum class Kind : u8 { kInstruction, kOtherMoment, kChange, kRequest };

    struct Record {
        void* place;
        Origin origin;
        u32 address, bytes;
        u32 word;  // the other value, if it fits; else that is among the blocks
        TileId tile;
        Kind kind;
        Agent agent;
        Access access;
        bool repeats_poll;

        [[nodiscard]] bool begins_moment() const { return kind <= Kind::kOtherMoment; }
        [[nodiscard]] bool has_block() const { return place != nullptr && bytes > sizeof word; }
    };

    void add(Record record, const void* old_value = nullptr);
    void forget_oldest();
    void pass_back();
    void pass_forward();
    static void swap_with_card(Record& record, std::vector<u8>* block);
    [[nodiscard]] size_t start_of_moment(size_t index) const;
    [[nodiscard]] Moment moment_at(size_t start) const;

    u64 most_bytes_, block_bytes_ = 0;
    std::deque<Record> records_;
    std::deque<std::vector<u8>> blocks_;
    Position first_ = 0, instruction_ = 0;
    size_t cursor_ = 0, block_cursor_ = 0;
};

}  // namespace ttcpu::debug
