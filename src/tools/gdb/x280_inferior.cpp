#include "tools/gdb/x280_inferior.h"

namespace ttcpu::debug {

void X280Inferior::aim_at(const Machine* machine) {
    machine_ = machine;
    watchpoints = {};
    images_.clear();
}

bool X280Inferior::learns_image(X280Thread thread) {
    auto image = x280_image_entered_at(*thread.tile, thread.state().pc);
    if (!image || images_[thread.tile->id()] == *image) return false;
    std::erase_if(images_,
                  [&](const auto& known) { return !image->is_system() && known.second.entry == image->entry; });
    images_[thread.tile->id()] = std::move(*image);
    return true;
}

const X280Image* X280Inferior::image_of(const l2cpu::Tile& tile) const {
    const auto found = images_.find(tile.id());
    return found != images_.end() ? &found->second : nullptr;
}

void X280Inferior::on_resume() {
    const auto stepper = hart_of(resume.stepper);
    step = stepper ? std::optional(Step{Position(stepper->state())}) : std::nullopt;

    // Else GDB has taken a breakpoint out for one step, and its code would be compiled again for nothing.
    if (machine_ == nullptr || resume.is_muted || (stepper && resume.only == resume.stepper)) return;
    x280::CodeStore::Marks marks;
    for (const u64 address : breakpoints) marks.set(x280::CodeStore::mark_of(address));
    for_each_l2cpu(*machine_, [&](l2cpu::Tile& tile) { tile.code().set_marks(marks); });
}

std::optional<X280Thread> X280Inferior::hart_of(ThreadId thread) const {
    return machine_ != nullptr ? find_x280_thread(*machine_, thread) : std::nullopt;
}

std::vector<Library> X280Inferior::libraries() const {
    std::vector<Library> all;
    for (const auto& [tile, image] : images_)  // two clusters may run one kernel
        if (!image.elf.empty() && std::ranges::count(all, image.elf, &Library::elf) == 0)
            all.push_back({image.elf, {image.entry}});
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
    return hart ? x280_name(hart->tile->id(), hart->hart) : "no X280 hart";
}

std::vector<u8> X280Inferior::read_registers(ThreadId thread) { return x280_registers(hart_of(thread)); }

bool X280Inferior::write_register(ThreadId thread, u32 index, std::span<const u8> value) {
    const auto hart = hart_of(thread);
    if (!hart || index == 0) return false;
    const std::vector<std::span<u8>> places = x280_writable_registers(hart->state());
    if (index >= places.size()) return false;
    const std::span<u8> place = places[index];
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
    return hart ? x280_read(*hart->tile, hart->hart, address, bytes) : std::vector<u8>{};
}

bool X280Inferior::write_memory(ThreadId thread, u64 address, std::span<const u8> data) {
    const auto hart = hart_of(thread);
    if (!hart) return false;
    for (const auto [physical, bytes] : hart->extents(address, u32(data.size()))) {
        hart->tile->write(physical, data.data(), bytes);
        data = data.subspan(bytes);
    }
    return data.empty();
}

bool X280Inferior::add_watchpoint(ThreadId thread, const Watch& watch) {
    const auto hart = reader_of(thread, watch.address);
    return hart && watchpoints.add(*hart, watch);
}

void X280Inferior::remove_watchpoint(const Watch& watch) { watchpoints.remove(watch); }

std::optional<std::string_view> X280Inferior::why_not_backwards(ThreadId /*thread*/) const {
    return "An X280 hart keeps no history, so it cannot go backwards. A kernel can: select its thread, and disable any "
           "breakpoint at which a hart has just stopped.\n";
}

}  // namespace ttcpu::debug
