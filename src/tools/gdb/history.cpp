#include "tools/gdb/history.h"

#include <algorithm>

namespace ttcpu::debug {

void History::add(Record record, const void* old_value) {
    if (record.begins_moment()) {
        while (records_.size() * sizeof(Record) + block_bytes_ > most_bytes_) forget_oldest();
    } else if (records_.empty()) {
        records_.push_back({.kind = Kind::kOtherMoment});
    }
    if (record.has_block()) {
        const auto* const from = static_cast<const u8*>(old_value);
        blocks_.emplace_back(from, from + record.bytes);
        block_bytes_ += record.bytes;
        ++block_cursor_;
    } else if (old_value != nullptr) {
        std::memcpy(&record.word, old_value, record.bytes);
    }
    records_.push_back(record);
    cursor_ = records_.size();
}

void History::forget_oldest() {
    do {
        if (records_.front().has_block()) {
            block_bytes_ -= records_.front().bytes;
            blocks_.pop_front();
            --block_cursor_;
        }
        records_.pop_front();
        ++first_;
    } while (!records_.empty() && !records_.front().begins_moment());
}

void History::begin_instruction(Origin origin, u32& pc, u32& result, bool repeats_poll) {
    add({.place = &pc, .origin = origin, .bytes = sizeof pc, .kind = Kind::kOtherMoment, .repeats_poll = repeats_poll},
        &pc);
    instruction_ = position() - 1;
    note_change(&result, &result, sizeof result);
}

void History::retire_instruction() { records_[instruction_ - first_].kind = Kind::kInstruction; }

void History::cancel_instruction() {
    if (position() != instruction_ + 2) return;  // it has had effects all the same
    cursor_ -= 2;
    records_.resize(cursor_);
}

void History::begin_other_moment() { add({.kind = Kind::kOtherMoment}); }

void History::note_write(const Touch& touch, u8* place) {
    add({place, touch.origin, touch.address, touch.bytes, 0, touch.tile, Kind::kChange, touch.agent, touch.access},
        place);
}

void History::note_touch(const Touch& touch) { note_write(touch, nullptr); }

void History::note_request(Origin origin, u32 address) {
    add({.origin = origin, .address = address, .kind = Kind::kRequest});
}

void History::note_change(void* place, const void* old_value, u32 bytes) {
    add({.place = place, .bytes = bytes, .kind = Kind::kChange}, old_value);
}

void History::clear() {
    first_ += records_.size();
    records_.clear();
    blocks_.clear();
    cursor_ = block_cursor_ = block_bytes_ = 0;
}

size_t History::start_of_moment(size_t index) const {
    while (!records_[index].begins_moment()) --index;
    return index;
}

History::Moment History::moment_at(size_t start) const {
    Moment moment{.repeats_poll = records_[start].repeats_poll};
    if (records_[start].kind == Kind::kInstruction) moment.instruction = records_[start].origin;
    for (size_t n = start + 1; n < records_.size() && !records_[n].begins_moment(); ++n)
        if (const Record& record = records_[n]; record.agent != Agent::kNone)
            moment.touches.push_back(
                {record.origin, record.address, record.bytes, record.tile, record.agent, record.access});
    return moment;
}

History::Moment History::previous() const { return moment_at(start_of_moment(cursor_ - 1)); }

History::Moment History::next() const { return moment_at(cursor_); }

void History::swap_with_card(Record& record, std::vector<u8>* block) {
    if (record.place == nullptr) return;
    u8* const other = block != nullptr ? block->data() : reinterpret_cast<u8*>(&record.word);
    std::swap_ranges(other, other + record.bytes, static_cast<u8*>(record.place));
}

void History::pass_back() {
    Record& record = records_[--cursor_];
    swap_with_card(record, record.has_block() ? &blocks_[--block_cursor_] : nullptr);
}

void History::pass_forward() {
    Record& record = records_[cursor_++];
    swap_with_card(record, record.has_block() ? &blocks_[block_cursor_++] : nullptr);
}

void History::go_back() {
    pass_back();
    while (!records_[cursor_].begins_moment()) pass_back();
}

void History::go_forward() {
    pass_forward();
    while (!is_present() && !records_[cursor_].begins_moment()) pass_forward();
}

void History::go_to(Position position) {
    while (this->position() > position && !is_at_start()) go_back();
    while (this->position() < position && !is_present()) go_forward();
}

std::optional<History::Position> History::find(Origin origin, std::optional<u32> address) const {
    for (size_t n = cursor_; n-- != 0;) {
        const Record& record = records_[n];
        if (!is_same_instruction(record.origin, origin)) continue;
        if (address ? record.kind == Kind::kRequest && record.address == *address : record.kind == Kind::kInstruction)
            return first_ + start_of_moment(n);
    }
    return std::nullopt;
}

}  // namespace ttcpu::debug
