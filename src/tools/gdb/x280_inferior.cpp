#include "tools/gdb/x280_inferior.h"

namespace ttcpu::debug {

void X280Inferior::aim_at(const Machine* machine) {
    machine_ = machine;
    watchpoints_.clear();
    images_.clear();
}

bool X280Inferior::learns_image(X280Thread thread) {
    auto image = x280_image_entered_at(*thread.tile, thread.state().pc);
    if (!image || images_[thread.tile->id()] == *image) return false;
    std::erase_if(images_, [&](const auto& known) { return known.second.entry == image->entry; });
    images_[thread.tile->id()] = std::move(*image);
    return true;
}

std::optional<Watch> X280Inferior::changed_watch(X280Thread thread) {
    for (Watchpoint& point : watchpoints_) {
        if (point.owner.tile != thread.tile) continue;
        std::vector<u8> value = thread.read(point.watch.address, point.watch.bytes);
        if (value == point.value) continue;
        point.value = std::move(value);
        return point.watch;
    }
    return std::nullopt;
}

std::optional<X280Thread> X280Inferior::hart_of(ThreadId thread) const {
    return machine_ != nullptr ? find_x280_thread(*machine_, thread) : std::nullopt;
}

std::vector<Library> X280Inferior::libraries() const {
    std::vector<Library> all;
    all.reserve(images_.size());
    for (const auto& [tile, image] : images_) all.push_back({image.elf, {image.entry}});
    return all;
}

std::vector<ThreadId> X280Inferior::running_threads() const {
    std::vector<ThreadId> threads;
    if (machine_ == nullptr) return threads;
    for (const X280Thread thread : x280_threads(*machine_)) threads.push_back(thread.id());
    return threads;
}

std::string X280Inferior::name_of_thread(ThreadId thread) const {
    const auto hart = hart_of(thread);
    if (!hart) return "no X280 hart";
    return formatted("chip {} cluster {} hart {}", chip_of(hart->tile->id()), hart->tile->number(), hart->hart);
}

std::vector<u8> X280Inferior::read_registers(ThreadId thread) {
    const auto hart = hart_of(thread);
    x280::Hart none{};
    std::vector<u8> bytes;
    for (const std::span<u8> one : x280_registers(hart ? hart->state() : none))
        bytes.insert(bytes.end(), one.begin(), one.end());
    return bytes;
}

bool X280Inferior::write_register(ThreadId thread, u32 index, std::span<const u8> value) {
    constexpr u32 kFirstCsr = 99;  // those could take values that the hart cannot have
    const auto hart = hart_of(thread);
    if (!hart || index == 0 || index >= kFirstCsr) return false;
    const std::span<u8> place = x280_registers(hart->state())[index];
    if (value.size() != place.size()) return false;
    std::ranges::copy(value, place.begin());
    hart->state().pc &= ~u64{1};
    hart->tile->recheck_polls();
    return true;
}

/// GDB looks at code to set a breakpoint even while no hart runs. Then it is that of the nearest image below.
std::optional<X280Thread> X280Inferior::reader_of(ThreadId thread, u64 address) const {
    if (thread != kIdleThread || images_.empty()) return hart_of(thread);
    const auto nearest =
        std::ranges::min_element(images_, {}, [&](const auto& one) { return address - one.second.entry; });
    return X280Thread{&l2cpu_tile(*machine_, nearest->first), 0};
}

std::vector<u8> X280Inferior::read_memory(ThreadId thread, u64 address, u32 bytes) {
    const auto hart = reader_of(thread, address);
    return hart ? hart->read(address, bytes) : std::vector<u8>{};
}

bool X280Inferior::write_memory(ThreadId thread, u64 address, std::span<const u8> data) {
    const auto hart = hart_of(thread);
    return hart && hart->write(address, data);
}

bool X280Inferior::add_watchpoint(ThreadId thread, const Watch& watch) {
    const auto hart = reader_of(thread, watch.address);
    if (!hart || watch.kind != WatchKind::kWrite || watch.bytes > kLongestReply || watchpoints_.size() >= kMostPoints)
        return false;
    std::vector<u8> value = hart->read(watch.address, watch.bytes);
    if (value.size() != watch.bytes) return false;
    watchpoints_.push_back({*hart, watch, std::move(value)});
    return true;
}

void X280Inferior::remove_watchpoint(const Watch& watch) {
    std::erase_if(watchpoints_, [&](const Watchpoint& one) { return one.watch == watch; });
}

std::optional<std::string_view> X280Inferior::why_not_backwards(ThreadId /*thread*/) const {
    return "An X280 hart keeps no history, so it cannot go backwards. A kernel can: select its thread, and disable any "
           "breakpoint at which a hart has just stopped.\n";
}

}  // namespace ttcpu::debug
