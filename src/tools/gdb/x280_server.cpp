#include "tools/gdb/x280_server.h"

namespace ttcpu::debug {

void X280Server::aim_at(const Machine* machine) {
    machine_ = machine;
    forget_threads();
    stepper.reset();
    steps_alone = false;
    watchpoints.clear();
    images.clear();
}

void X280Server::hold(std::optional<X280Thread> thread, Signal signal, StopCause cause, u64 watched) {
    const auto resume = serve({thread ? thread->id() : kIdleThread, cause, signal, {WatchKind::kWrite, watched}});
    if (!resume) return;
    stepper = hart_of(resume->stepper);
    steps_alone = stepper && resume->only == resume->stepper;
}

std::optional<X280Thread> X280Server::hart_of(ThreadId thread) const {
    return machine_ != nullptr ? find_x280_thread(*machine_, thread) : std::nullopt;
}

std::vector<RemoteProtocol::Library> X280Server::libraries() const {
    std::vector<Library> all;
    all.reserve(images.size());
    for (const auto& [tile, image] : images) all.push_back({image.elf, {image.entry}});
    return all;
}

std::vector<ThreadId> X280Server::running_threads() const {
    std::vector<ThreadId> threads;
    if (machine_ == nullptr) return threads;
    for (const X280Thread thread : x280_threads(*machine_)) threads.push_back(thread.id());
    return threads;
}

std::string X280Server::name_of_thread(ThreadId thread) const {
    const auto hart = hart_of(thread);
    if (!hart) return "no X280 hart";
    return formatted("chip {} cluster {} hart {}", chip_of(hart->tile->id()), hart->tile->number(), hart->hart);
}

std::vector<u8> X280Server::read_registers(ThreadId thread) {
    const auto hart = hart_of(thread);
    x280::Hart none{};
    std::vector<u8> bytes;
    for (const std::span<u8> one : x280_registers(hart ? hart->state() : none))
        bytes.insert(bytes.end(), one.begin(), one.end());
    return bytes;
}

bool X280Server::write_register(ThreadId thread, u32 index, std::span<const u8> value) {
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

std::vector<u8> X280Server::read_memory(ThreadId thread, u64 address, u32 bytes) {
    const auto hart = hart_of(thread);
    return hart ? hart->read(address, bytes) : std::vector<u8>{};
}

bool X280Server::write_memory(ThreadId thread, u64 address, std::span<const u8> data) {
    const auto hart = hart_of(thread);
    return hart && hart->write(address, data);
}

bool X280Server::add_watchpoint(ThreadId thread, const Watch& watch) {
    const auto hart = hart_of(thread);
    if (!hart || watch.bytes > kLongestReply || watchpoints.size() >= kMostPoints) return false;
    std::vector<u8> value = hart->read(watch.address, watch.bytes);
    if (value.size() != watch.bytes) return false;
    watchpoints.push_back({*hart, watch.address, std::move(value)});
    return true;
}

void X280Server::remove_watchpoint(const Watch& watch) {
    std::erase_if(watchpoints, [&](const Watchpoint& one) {
        return one.address == watch.address && one.value.size() == watch.bytes;
    });
}

}  // namespace ttcpu::debug
