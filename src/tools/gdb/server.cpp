#include "tools/gdb/server.h"

#include "base/json.h"
#include "tools/gdb/threads.h"
#include "tools/gdb/views.h"

namespace ttcpu::debug {

void Server::aim_at(Target* target) {
    target_ = target;
    stop_ = {};
    watched_touch_.reset();
    selected_ = resumed_ = std::nullopt;
    owners_.clear();
    points.watchpoints.clear();
}

void Server::print(std::string_view text) {
    for (size_t at = 0; at < text.size(); at += kLongestReply)
        connection_.send("O" + as_hex(text.substr(at, kLongestReply)));
}

void Server::on_exit(int status) {
    connection_.send(formatted("W{:02x}", u8(status)));
    connection_.close();
}

void Server::announce(const Stop& stop) {
    if (stop.cause == Stop::Cause::kWatchpoint) {
        watched_touch_ = stop.touch;
    } else if (stop_.cause != Stop::Cause::kWatchpoint) {
        watched_touch_.reset();
    }
    stop_ = stop;
    selected_ = stop.processor;
    readers_.clear();
    if (std::exchange(awaits_stop_, true)) connection_.send(stop_reply());
}

std::optional<Resumption> Server::on_stop(const Stop& stop) {
    std::exchange(awaits_view_, false) ? connection_.send(answer(Fields(last_packet_))) : announce(stop);
    while (const auto packet = connection_.receive()) {
        try {
            if (const auto resumption = resumption_in(Fields(*packet))) {
                awaits_view_ = resumption->settles.has_value();
                last_packet_ = *packet;
                return resumption;
            }
            is_killed_ = *packet == "k" || packet->starts_with("vKill;");
            const bool ends = is_killed_ || packet->starts_with('D');
            connection_.send(ends ? kDone : answer(Fields(*packet)));
            if (*packet == "QStartNoAckMode") connection_.stop_acknowledging();
            if (ends) connection_.close();
        } catch (const BadPacket&) {
            connection_.send(kRefused);
        }
    }
    return std::nullopt;
}

std::string Server::stop_reply() const {
    constexpr std::string_view kWatches[] = {"watch", "rwatch", "awatch"};
    std::string text = formatted("T{:02x}thread:{:x};", u8(stop_.signal), thread_of(stop_.processor));
    switch (stop_.cause) {
        case Stop::Cause::kBreakpoint: return text + "swbreak:;";
        case Stop::Cause::kWatchpoint:
            return formatted("{}{}:{:x};", text, kWatches[u8(stop_.watchpoint.kind)], stop_.watchpoint.address);
        case Stop::Cause::kNewImage: return text + "library:;";
        case Stop::Cause::kStartOfHistory: return text + "replaylog:begin;";
        default: return text;
    }
}

/// Nothing for all threads, any thread, or the one that is no processor.
std::optional<Processor> Server::parse_thread(Fields& fields) const {
    if (fields.skip("-1")) return std::nullopt;
    const u32 thread = fields.number();
    const auto processor = processor_of_thread(target_, thread);
    if (!processor && thread > kIdleThread) throw BadPacket();
    return processor;
}

std::optional<Resumption> Server::resumption_in(Fields fields) const {
    if (fields.skip("vCont;")) return parse_actions(fields);
    if (fields.skip("qttcpu.view:")) {
        const auto processor = parse_thread(fields);
        const bool settles = processor && fields.skip(":") && needs_settling(*target_, *processor, fields.rest());
        return settles ? std::optional(Resumption{.settles = processor}) : std::nullopt;
    }
    const bool is_backward = fields.skip("b"), steps = fields.skip("s");
    if ((!steps && !fields.skip("c")) || !fields.is_empty()) return std::nullopt;
    const auto stepper = resumed_ ? resumed_ : selected_;
    if ((steps && !stepper) || (is_backward && target_ == nullptr)) throw BadPacket();
    return Resumption{.is_backward = is_backward, .stepper = steps ? stepper : std::nullopt, .only = resumed_};
}

// A signal that GDB passes on was the card's own, and is dropped.
Resumption Server::parse_actions(Fields& fields) const {
    Resumption resumption;
    bool resumes_all = false;
    do {
        bool steps = true;
        if (fields.skip("r")) {
            resumption.range_start = fields.number();
            fields.expect(",");
            resumption.range_end = fields.number();
        } else if (fields.skip("S")) {
            fields.number();
        } else if (!fields.skip("s")) {
            steps = false;
            fields.skip("C") ? void(fields.number()) : fields.expect("c");
        }
        const auto processor = fields.skip(":") ? parse_thread(fields) : std::nullopt;
        if (steps) resumption.stepper = processor;
        resumes_all |= !processor || resumption.only;
        resumption.only = processor;
    } while (fields.skip(";"));
    if (!fields.is_empty()) throw BadPacket();
    if (resumes_all) resumption.only.reset();
    return resumption;
}

std::string Server::answer(Fields fields) {
    if (fields.skip("?")) return stop_reply();
    if (fields.skip("q")) return answer_query(fields);
    if (fields.skip("QStartNoAckMode")) return kDone;
    if (fields.skip("vCont?")) return "vCont;c;C;s;S;r";
    if (fields.skip("H")) return select_thread(fields);
    if (fields.skip("T")) {
        const auto processor = parse_thread(fields);
        return processor == stop_.processor || (processor && target_->is_running(*processor)) ? kDone : kRefused;
    }
    if (fields.skip("g")) {
        const auto values = selected_ ? registers_of(*target_, *selected_) : std::array<u32, kRegisters>{};
        return as_hex({reinterpret_cast<const u8*>(values.data()), sizeof values});
    }
    if (fields.skip("P")) return write_register(fields);
    if (fields.skip("m")) return read_memory(fields);
    if (fields.skip("M")) return write_memory(fields);
    if (fields.skip("Z")) return change_point(fields, true);
    if (fields.skip("z")) return change_point(fields, false);
    return kUnknown;
}

std::string Server::answer_query(Fields& fields) {
    if (fields.skip("Supported"))
        return formatted(
            "PacketSize={:x};QStartNoAckMode+;qXfer:features:read+;qXfer:threads:read+;qXfer:libraries:read+;"
            "swbreak+;vContSupported+;ReverseContinue+;ReverseStep+",
            kLongestPacket);
    if (fields.skip("Attached")) return "1";  // so that quitting lets the program go on
    if (fields.skip("Xfer:")) return transfer(fields);
    if (fields.skip("ttcpu.touch")) return as_hex(watched_touch_ ? view_of(*target_, *watched_touch_) : "null");
    if (fields.skip("ttcpu.root")) {
        const char* const root = std::getenv("TT_METAL_RUNTIME_ROOT");  // NOLINT(concurrency-mt-unsafe): never set now
        return as_hex(text_of(root != nullptr ? root : ""));
    }
    if (fields.skip("ttcpu.tensix:")) {
        if (target_ == nullptr) return kRefused;
        const InstructionSet set = target_->scene.machine.spec().tensix.instruction_set;
        return as_hex(text_of(tensix::instruction_table(set).disassemble(fields.number())));
    }
    if (fields.skip("ttcpu.window:")) {
        const Image* const image = images.holding(fields.number());
        return image != nullptr ? as_hex(std::to_string(image->window)) : kRefused;
    }
    if (fields.skip("ttcpu.view:")) {
        const auto processor = parse_thread(fields);
        fields.expect(":");
        const auto view = processor ? view_of(*target_, *processor, fields.rest()) : std::nullopt;
        return view ? as_hex(*view) : kRefused;
    }
    return kUnknown;
}

std::string Server::transfer(Fields& fields) {
    const bool wants_registers = fields.skip("features:read:target.xml:"),
               wants_threads = fields.skip("threads:read::");
    if (!wants_registers && !wants_threads && !fields.skip("libraries:read::")) return kUnknown;
    const u32 offset = fields.number();
    fields.expect(",");
    const u32 bytes = std::min(fields.number(), kLongestReply);
    if (offset == 0 && wants_registers) document_ = describe_registers();
    if (offset == 0 && !wants_registers)
        document_ = wants_threads ? describe_threads(target_, stop_.processor) : describe_images(images);
    if (offset > document_.size()) return kRefused;
    return (document_.size() - offset > bytes ? "m" : "l") + document_.substr(offset, bytes);
}

std::string Server::select_thread(Fields& fields) {
    if (fields.skip("c")) {
        resumed_ = parse_thread(fields);
    } else {
        fields.expect("g");
        selected_ = fields.rest() == "0" ? stop_.processor : parse_thread(fields);
    }
    return kDone;
}

std::string Server::read_memory(Fields& fields) {
    const u32 address = fields.number();
    fields.expect(",");
    const u32 bytes = std::min(fields.number(), kLongestReply);
    if (const Image* const image = images.holding(address)) {
        const auto code = std::span(image->text).subspan(address - image->window);
        return as_hex(code.first(std::min<size_t>(bytes, code.size())));
    }
    if (!selected_) return kRefused;
    if (stop_.cause != Stop::Cause::kNewImage) readers_[address] = *selected_;
    std::vector<u8> data;
    for (u32 at = target_->placement(*selected_).real_data(address); data.size() < bytes; ++at) {
        const auto word = target_->read_word(*selected_, at & ~3U);
        if (!word) break;
        data.push_back(u8(*word >> 8 * (at % 4)));
    }
    return data.empty() ? kRefused : as_hex(data);
}

// The past cannot be changed.
std::string Server::write_memory(Fields& fields) {
    const u32 address = fields.number();
    fields.expect(",");
    const u32 bytes = fields.number();
    fields.expect(":");
    const std::vector<u8> data = fields.bytes();
    const bool may_write = data.size() == bytes && selected_ && target_->history.is_near_present();
    return may_write && target_->write(*selected_, address, data) ? kDone : kRefused;
}

std::string Server::write_register(Fields& fields) {
    const u32 index = fields.number();
    fields.expect("=");
    const std::vector<u8> data = fields.bytes();
    if (data.size() != sizeof(u32) || index == 0 || index > kPcRegister || !selected_) return kRefused;
    const History& history = target_->history;
    if (index == kPcRegister ? !history.is_present() : !history.is_near_present()) return kRefused;
    riscv::Hart& hart = target_->hart(*selected_);
    const u32 value = read_as<u32>(data.data());
    (index == kPcRegister ? hart.pc : hart.x[index]) =
        index == kPcRegister || index == 1 ? target_->placement(*selected_).real(value) : value;
    target_->wake(selected_->tile);
    return kDone;
}

// GDB has one address space, and does not say whose memory a watchpoint is in. But it reads the value as the user sets
// one, and that tells.
std::string Server::change_point(Fields& fields, bool inserts) {
    const u32 type = fields.number();
    fields.expect(",");
    const u32 address = fields.number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (type > kAccessWatchpoint) return kUnknown;
    if (inserts && points.breakpoints.size() + points.watchpoints.size() >= kMostPoints) return kRefused;
    if (type < kWriteWatchpoint) {
        inserts ? void(points.breakpoints.insert(address)) : void(points.breakpoints.erase(address));
        return kDone;
    }
    const auto kind = Watchpoint::Kind(type - kWriteWatchpoint);
    std::erase_if(points.watchpoints, [&](const Watchpoint& one) {
        return one.kind == kind && one.address == address && one.bytes == bytes;
    });
    if (!inserts) return kDone;
    if (const auto reader = readers_.find(address); reader != readers_.end()) owners_[address] = reader->second;
    if (selected_) owners_.try_emplace(address, *selected_);
    if (!owners_.contains(address)) return kRefused;
    points.watchpoints.push_back({kind, address, bytes, owners_[address]});
    return kDone;
}

}  // namespace ttcpu::debug
