#include "tools/gdb/protocol.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/fault.h"

namespace ttcpu::debug {
namespace {

constexpr std::string_view kOwnQuery = "qttcpu.";

const char* done_if(bool is_done) { return is_done ? kDone : kRefused; }

}  // namespace

void RemoteProtocol::print(std::string_view text) {
    for (size_t at = 0; at < text.size(); at += kLongestReply)
        connection_.send("O" + as_hex(text.substr(at, kLongestReply)));
}

void RemoteProtocol::on_exit(int status) {
    connection_.send(formatted("W{:02x}", u8(status)));
    connection_.close();
}

void RemoteProtocol::forget_threads() {
    stop_ = {};
    selected_ = resumed_ = kIdleThread;
}

std::optional<RemoteProtocol::Resume> RemoteProtocol::serve(const StopReply& stop) {
    if (awaiting_query_) {
        connection_.send(answer(Fields(*awaiting_query_)));
        awaiting_query_.reset();
    } else {
        stop_ = stop;
        selected_ = stop.thread;
        if (has_stopped_before_) connection_.send(stop_reply());  // GDB asks for the first
        has_stopped_before_ = true;
    }
    while (const auto packet = connection_.receive()) {
        try {
            if (const auto resume = take(*packet)) return resume;
        } catch (const BadPacket&) {
            connection_.send(kRefused);
        }
    }
    return std::nullopt;
}

/// Answers the packet, unless it lets the card go on.
std::optional<RemoteProtocol::Resume> RemoteProtocol::take(const std::string& packet) {
    if (Fields query(packet); query.skip(kOwnQuery)) {
        if (const ThreadId awaited = awaited_by(query); awaited != kIdleThread) {
            awaiting_query_ = packet;
            return Resume{.awaited = awaited};
        }
    }
    if (const auto resume = resume_in(Fields(packet))) return resume;
    if (packet == "k" || packet.starts_with("vKill;")) {
        connection_.send(kDone);
        std::fflush(nullptr);
        std::raise(SIGKILL);
    } else if (packet.starts_with('D')) {
        connection_.send(kDone);
        connection_.close();
    } else if (packet == "QStartNoAckMode") {
        connection_.send(kDone);
        connection_.stop_acknowledging();
    } else {
        connection_.send(answer(Fields(packet)));
    }
    return std::nullopt;
}

std::string RemoteProtocol::stop_reply() const {
    constexpr std::string_view kWatches[] = {"watch", "rwatch", "awatch"};
    std::string text = formatted("T{:02x}thread:{:x};", u8(stop_.signal), stop_.thread);
    switch (stop_.cause) {
        case StopCause::kBreakpoint: return text + "swbreak:;";
        case StopCause::kWatchpoint:
            return formatted("{}{}:{:x};", text, kWatches[u8(stop_.watch.kind)], stop_.watch.address);
        case StopCause::kNewImage: return text + "library:;";
        case StopCause::kStartOfHistory: return text + "replaylog:begin;";
        default: return text;
    }
}

ThreadId RemoteProtocol::parse_thread(Fields& fields) const {
    const ThreadId thread = fields.skip("-1") ? kIdleThread : std::max(fields.number(), kIdleThread);
    if (thread != kIdleThread && !has_thread(thread)) throw BadPacket();
    return thread;
}

std::optional<RemoteProtocol::Resume> RemoteProtocol::resume_in(Fields fields) const {
    if (fields.skip("vCont;")) return parse_actions(fields);
    const bool is_backward = abilities_.reverses && fields.skip("b"), steps = fields.skip("s");
    if ((!steps && !fields.skip("c")) || !fields.is_empty()) return std::nullopt;
    const ThreadId stepper = resumed_ != kIdleThread ? resumed_ : selected_;
    if (steps && stepper == kIdleThread) throw BadPacket();
    if (is_backward && stop_.thread == kIdleThread) throw BadPacket();  // nothing has run
    return Resume{.is_backward = is_backward, .stepper = steps ? stepper : kIdleThread, .only = resumed_};
}

RemoteProtocol::Resume RemoteProtocol::parse_actions(Fields& fields) const {
    Resume resume;
    u32 actions = 0;
    do {
        const bool steps = !fields.rest().starts_with('c') && !fields.rest().starts_with('C');
        if (abilities_.steps_over_ranges && fields.skip("r")) {
            resume.range_start = fields.wide_number();
            fields.expect(",");
            resume.range_end = fields.wide_number();
        } else if (fields.skip("S") || fields.skip("C")) {
            fields.number();  // a signal that GDB passes on was the card's own, and is dropped
        } else {
            fields.expect(steps ? "s" : "c");
        }
        const ThreadId thread = fields.skip(":") ? parse_thread(fields) : kIdleThread;
        if (steps) resume.stepper = thread;
        ++actions;
        resume.only = actions == 1 ? thread : kIdleThread;
    } while (fields.skip(";"));
    if (!fields.is_empty()) throw BadPacket();
    return resume;
}

std::string RemoteProtocol::answer(Fields fields) {
    if (fields.skip("?")) return stop_reply();
    if (fields.skip("qSupported"))
        return formatted(
            "PacketSize={:x};QStartNoAckMode+;qXfer:features:read+;qXfer:threads:read+;qXfer:libraries:read+;"
            "swbreak+;vContSupported+{}",
            kLongestPacket, abilities_.reverses ? ";ReverseContinue+;ReverseStep+" : "");
    if (fields.skip("qAttached")) return "1";  // so that quitting lets the program go on
    if (fields.skip("qXfer:")) return answer_transfer(fields);
    if (fields.skip(kOwnQuery)) return answer_own_query(fields);
    if (fields.skip("vCont?")) return abilities_.steps_over_ranges ? "vCont;c;C;s;S;r" : "vCont;c;C;s;S";
    if (fields.skip("H")) return answer_selection(fields);
    if (fields.skip("T")) {
        const ThreadId thread = parse_thread(fields);
        return done_if(thread == stop_.thread || std::ranges::count(running_threads(), thread) != 0);
    }
    if (fields.skip("g")) return as_hex(read_registers(selected_));
    if (fields.skip("P")) return answer_register_write(fields);
    if (fields.skip("m")) return answer_memory(fields, false);
    if (fields.skip("M")) return answer_memory(fields, true);
    if (fields.skip("Z")) return answer_point(fields, true);
    if (fields.skip("z")) return answer_point(fields, false);
    return kUnknown;
}

std::string RemoteProtocol::thread_list() const {
    std::vector<ThreadId> threads = running_threads();
    if (std::ranges::count(threads, stop_.thread) == 0) threads.push_back(stop_.thread);
    std::string text;
    for (const ThreadId thread : threads)
        text += formatted(R"(<thread id="{:x}" name="{}"/>)", thread, as_xml(name_of_thread(thread)));
    return "<threads>" + text + "</threads>";
}

std::string RemoteProtocol::library_list() const {
    std::string text;
    for (const Library& library : libraries()) {
        text += formatted(R"(<library name="{}">)", as_xml(library.elf));
        for (const u64 address : library.segments) text += formatted(R"(<segment address="{:#x}"/>)", address);
        text += "</library>";
    }
    return "<library-list>" + text + "</library-list>";
}

std::string RemoteProtocol::answer_transfer(Fields& fields) {
    using Writer = std::string (RemoteProtocol::*)() const;
    constexpr std::pair<std::string_view, Writer> kDocuments[] = {
        {"features:read:target.xml:", &RemoteProtocol::target_description},
        {"threads:read::", &RemoteProtocol::thread_list},
        {"libraries:read::", &RemoteProtocol::library_list}};
    for (const auto& [name, write] : kDocuments) {
        if (!fields.skip(name)) continue;
        const u32 offset = fields.number();
        fields.expect(",");
        const u32 bytes = std::min(fields.number(), kLongestReply);
        if (offset == 0) document_ = (this->*write)();
        if (offset > document_.size()) return kRefused;
        return (document_.size() - offset > bytes ? "m" : "l") + document_.substr(offset, bytes);
    }
    return kUnknown;
}

std::string RemoteProtocol::answer_selection(Fields& fields) {
    if (fields.skip("c")) {
        resumed_ = parse_thread(fields);
    } else {
        fields.expect("g");
        selected_ = fields.rest() == "0" ? stop_.thread : parse_thread(fields);
    }
    return kDone;
}

std::string RemoteProtocol::answer_register_write(Fields& fields) {
    const u32 index = fields.number();
    fields.expect("=");
    return done_if(write_register(selected_, index, fields.bytes()));
}

std::string RemoteProtocol::answer_memory(Fields& fields, bool writes) {
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (!writes) {
        const std::vector<u8> data = read_memory(selected_, address, std::min(bytes, kLongestReply));
        return data.empty() ? kRefused : as_hex(data);
    }
    fields.expect(":");
    const std::vector<u8> data = fields.bytes();
    return done_if(data.size() == bytes && write_memory(selected_, address, data));
}

std::string RemoteProtocol::answer_point(Fields& fields, bool inserts) {
    constexpr u32 kWriteWatchpoint = 2, kAccessWatchpoint = 4;  // the types below are breakpoints
    const u32 type = fields.number();
    fields.expect(",");
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (type > (abilities_.watches_reads ? kAccessWatchpoint : kWriteWatchpoint)) return kUnknown;
    if (type >= kWriteWatchpoint) {
        const Watch watch{WatchKind(type - kWriteWatchpoint), address, bytes};
        remove_watchpoint(watch);
        return done_if(!inserts || add_watchpoint(selected_, watch));
    }
    if (!inserts) {
        breakpoints.erase(address);
        return kDone;
    }
    if (breakpoints.size() >= kMostPoints) return kRefused;
    breakpoints.insert(address);
    return kDone;
}

}  // namespace ttcpu::debug
