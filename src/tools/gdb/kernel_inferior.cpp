#include "tools/gdb/kernel_inferior.h"

#include "base/json.h"
#include "tools/gdb/threads.h"
#include "tools/gdb/views.h"

namespace ttcpu::debug {
namespace {

u32 narrowed(u64 address) {
    if (address > UINT32_MAX) throw BadPacket();
    return u32(address);
}

}  // namespace

void KernelInferior::aim_at(Target* target) {
    target_ = target;
    cause_ = StopCause::kSignal;
    watched_touch_.reset();
    watchpoints.clear();
}

std::optional<Resumption> KernelInferior::on_stop(const Stop& stop) {
    if (!protocol_.owes_answer()) {
        if (stop.cause == StopCause::kWatchpoint) {
            watched_touch_ = stop.touch;
        } else if (cause_ != StopCause::kWatchpoint) {
            watched_touch_.reset();
        }
        cause_ = stop.cause;
    }
    const Watchpoint& point = stop.watchpoint;
    protocol_.serve(*this,
                    {thread_of(stop.processor), stop.cause, stop.signal, {point.kind, point.address, point.bytes}});
    return resumption();
}

std::optional<Resumption> KernelInferior::resumption() const {
    if (has_gone()) return std::nullopt;
    return Resumption{.is_backward = resume.is_backward,
                      .is_muted = resume.is_muted,
                      .stepper = processor_of(resume.stepper),
                      .range_start = u32(resume.range_start),
                      .range_end = u32(resume.range_end),
                      .only = processor_of(resume.only),
                      .settles = processor_of(resume.awaited)};
}

std::optional<Processor> KernelInferior::processor_of(ThreadId thread) const {
    return processor_of_thread(target_, thread);
}

std::string KernelInferior::target_description() const { return describe_registers(); }

std::vector<Library> KernelInferior::libraries() const {
    std::vector<Library> all;
    for (const auto& [window, image] : images.by_window()) all.push_back({image.elf, {window, image.data_address}});
    return all;
}

std::vector<ThreadId> KernelInferior::running_threads() const {
    std::vector<ThreadId> threads;
    if (target_ == nullptr) return threads;
    for (const Processor processor : target_->running()) threads.push_back(thread_of(processor));
    return threads;
}

std::string KernelInferior::name_of_thread(ThreadId thread) const {
    const auto processor = processor_of(thread);
    return processor ? thread_name(*target_, *processor) : "no kernel";
}

std::vector<u8> KernelInferior::read_registers(ThreadId thread) {
    std::vector<u8> bytes(kRegisters * sizeof(u32));
    if (const auto processor = processor_of(thread)) write_as(bytes.data(), registers_of(*target_, *processor));
    return bytes;
}

bool KernelInferior::write_register(ThreadId thread, u32 index, std::span<const u8> value) {
    const auto processor = processor_of(thread);
    if (!processor || value.size() != sizeof(u32) || index == 0 || index > kPcRegister) return false;
    const History& history = target_->history;
    if (index == kPcRegister ? !history.is_present() : !history.is_near_present()) return false;
    riscv::Hart& hart = target_->hart(*processor);
    const auto shown = read_as<u32>(value.data());
    if (index == kPcRegister) {
        hart.pc = target_->placement(*processor).real(shown);
    } else {
        hart.x[index] = index == kReturnAddress ? target_->placement(*processor).real(shown) : shown;
    }
    target_->wake(processor->tile);
    return true;
}

std::vector<u8> KernelInferior::read_memory(ThreadId thread, u64 address, u32 bytes) {
    const u32 start = narrowed(address);
    if (const Image* const image = images.holding(start)) {
        const auto code = std::span(image->text).subspan(start - image->window);
        return {code.begin(), code.begin() + std::min<i64>(bytes, std::ssize(code))};
    }
    const auto processor = processor_of(thread);
    if (!processor) return {};
    std::vector<u8> data;
    for (u32 at = target_->placement(*processor).real_data(start); data.size() < bytes; ++at) {
        const auto word = target_->read_word(*processor, at & ~3U);
        if (!word) break;
        data.push_back(u8(*word >> 8 * (at % 4)));
    }
    return data;
}

// The past cannot be changed.
bool KernelInferior::write_memory(ThreadId thread, u64 address, std::span<const u8> data) {
    const auto processor = processor_of(thread);
    return processor && target_->history.is_near_present() && target_->write(*processor, narrowed(address), data);
}

bool KernelInferior::add_watchpoint(ThreadId thread, const Watch& watch) {
    const auto owner = processor_of(thread);
    if (!owner || watchpoints.size() >= kMostPoints) return false;
    watchpoints.push_back({watch.kind, narrowed(watch.address), watch.bytes, *owner});
    return true;
}

void KernelInferior::remove_watchpoint(const Watch& watch) {
    std::erase_if(watchpoints, [&](const Watchpoint& one) {
        return one.kind == watch.kind && one.address == watch.address && one.bytes == watch.bytes;
    });
}

std::optional<std::string_view> KernelInferior::why_not_backwards(ThreadId thread) const {
    if (processor_of(thread)) return std::nullopt;
    return "This thread runs no kernel, so it cannot go backwards.\n";
}

bool KernelInferior::is_awaited_by(ThreadId thread, Fields query) {
    const auto processor = processor_of(thread);
    return processor && query.skip("view:") && needs_settling(*target_, *processor, query.rest());
}

std::string KernelInferior::answer_own_query(ThreadId thread, Fields query) {
    if (query.skip("touch")) return as_hex(watched_touch_ ? view_of(*target_, *watched_touch_) : "null");
    if (query.skip("root")) {
        const char* const root = std::getenv("TT_METAL_RUNTIME_ROOT");  // NOLINT(concurrency-mt-unsafe): never set now
        return as_hex(text_of(root != nullptr ? root : ""));
    }
    if (query.skip("tensix:")) {
        if (target_ == nullptr) return kRefused;
        const InstructionSet set = target_->scene.machine.spec().tensix.instruction_set;
        return as_hex(text_of(tensix::instruction_table(set).disassemble(query.number())));
    }
    if (query.skip("window:")) {
        const Image* const image = images.holding(query.number());
        return image != nullptr ? as_hex(std::to_string(image->window)) : kRefused;
    }
    if (query.skip("view:")) {
        const auto processor = processor_of(thread);
        const auto view = processor ? view_of(*target_, *processor, query.rest()) : std::nullopt;
        return view ? as_hex(*view) : kRefused;
    }
    return kUnknown;
}

}  // namespace ttcpu::debug
