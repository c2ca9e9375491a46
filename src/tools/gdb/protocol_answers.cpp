// The packets that leave the card where it is.
#include <algorithm>

#include "base/fault.h"
#include "tools/gdb/protocol.h"

namespace ttcpu::debug {
namespace {

const char* done_if(bool is_done) { return is_done ? kDone : kRefused; }

}  // namespace

std::string RemoteProtocol::answer(Fields fields) {
    if (fields.skip("?")) return stop_reply();
    if (fields.skip("qSupported"))
        return formatted(
            "PacketSize={:x};QStartNoAckMode+;qXfer:features:read+;qXfer:threads:read+;qXfer:libraries:read+;"
            "multiprocess+;swbreak+;vContSupported+;ReverseContinue+;ReverseStep+",
            kLongestPacket);
    if (fields.skip("qAttached")) return "1";  // so that quitting lets the program go on
    if (fields.skip("qXfer:")) return answer_transfer(fields);
    if (fields.skip(kOwnQuery)) {
        const auto [process, thread] = parse_thread(fields);
        fields.expect(":");
        return process != nullptr ? process->inferior->answer_own_query(thread, fields) : kRefused;
    }
    if (fields.skip("vCont?")) return "vCont;c;C;s;S;r";
    if (fields.skip("H")) return answer_selection(fields);
    if (fields.skip("T")) {
        const auto [process, thread] = parse_thread(fields);
        return done_if(process != nullptr && std::ranges::count(threads_of(*process), thread) != 0);
    }
    if (fields.skip("g")) {
        examined_ = selected_;
        return as_hex(selected_.process->inferior->read_registers(selected_.id));
    }
    if (fields.skip("P")) return answer_register_write(fields);
    if (fields.skip("m")) return answer_memory(fields, false);
    if (fields.skip("M")) return answer_memory(fields, true);
    if (fields.skip("Z")) return answer_point(fields, true);
    if (fields.skip("z")) return answer_point(fields, false);
    return kUnknown;
}

std::vector<ThreadId> RemoteProtocol::threads_of(const Process& process) const {
    std::vector<ThreadId> threads = process.inferior->running_threads();
    if (&process == stopped_ && std::ranges::count(threads, stop_.thread) == 0) threads.push_back(stop_.thread);
    if (threads.empty()) threads.push_back(kIdleThread);
    return threads;
}

std::string RemoteProtocol::thread_list() const {
    std::string text;
    for (const Process& process : processes_) {
        if (process.state != Process::State::kShown) continue;
        for (const ThreadId thread : threads_of(process))
            text += formatted(R"(<thread id="p{:x}.{:x}" name="{}"/>)", process.id, thread,
                              as_xml(process.inferior->name_of_thread(thread)));
    }
    return "<threads>" + text + "</threads>";
}

std::string RemoteProtocol::library_list() const {
    std::string text;
    for (const Library& library : selected_.process->inferior->libraries()) {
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
        selected_ = or_stopped(parse_thread(fields));
    }
    return kDone;
}

std::string RemoteProtocol::answer_register_write(Fields& fields) const {
    const u32 index = fields.number();
    fields.expect("=");
    return done_if(selected_.process->inferior->write_register(selected_.id, index, fields.bytes()));
}

std::string RemoteProtocol::answer_memory(Fields& fields, bool writes) {
    const auto [process, thread] = selected_;
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (!writes) {
        if (process == examined_.process) examined_ = selected_;
        if (thread != kIdleThread && stop_.cause != StopCause::kNewImage) process->readers[address] = thread;
        const std::vector<u8> data = process->inferior->read_memory(thread, address, std::min(bytes, kLongestReply));
        return data.empty() ? kRefused : as_hex(data);
    }
    fields.expect(":");
    const std::vector<u8> data = fields.bytes();
    return done_if(data.size() == bytes && process->inferior->write_memory(thread, address, data));
}

// GDB has one address space for an inferior, and does not say whose memory a watchpoint is in. But it reads the value
// as the user sets one, and that tells.
ThreadId RemoteProtocol::owner_of_watchpoint(u64 address) const {
    auto &readers = selected_.process->readers, &owners = selected_.process->owners;
    if (const auto reader = readers.find(address); reader != readers.end()) owners[address] = reader->second;
    if (selected_.id != kIdleThread) owners.try_emplace(address, selected_.id);
    return owners.contains(address) ? owners[address] : kIdleThread;
}

std::string RemoteProtocol::answer_point(Fields& fields, bool inserts) {
    constexpr u32 kWriteWatchpoint = 2, kAccessWatchpoint = 4;  // the types below are breakpoints
    Inferior& inferior = *selected_.process->inferior;
    const u32 type = fields.number();
    fields.expect(",");
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (type > kAccessWatchpoint) return kUnknown;
    if (type >= kWriteWatchpoint) {
        const Watch watch{WatchKind(type - kWriteWatchpoint), address, bytes};
        inferior.remove_watchpoint(watch);
        return done_if(!inserts || inferior.add_watchpoint(owner_of_watchpoint(address), watch));
    }
    if (!inserts) {
        inferior.breakpoints.erase(address);
        return kDone;
    }
    if (inferior.breakpoints.size() >= kMostPoints) return kRefused;
    inferior.breakpoints.insert(address);
    return kDone;
}

}  // namespace ttcpu::debug
