#include "tools/gdb/x280_server.h"

#include <csignal>
#include <cstdio>

namespace ttcpu::debug {

void X280Server::aim_at(const Machine* machine) {
    machine_ = machine;
    stopped_ = selected_ = stepper = std::nullopt;
    steps_alone = false;
    watchpoints.clear();
    images.clear();
}

void X280Server::hold(std::optional<X280Thread> thread, u8 signal, std::string_view reason) {
    stopped_ = selected_ = thread;
    stop_reply_ = formatted("T{:02x}thread:{:x};{}", signal, thread ? thread->id() : X280Thread::kIdle, reason);
    if (std::exchange(awaits_stop_, true)) connection.send(stop_reply_);
    while (const auto packet = connection.receive()) {
        try {
            if (resumes(Fields(*packet))) return;
            const bool kills = *packet == "k" || packet->starts_with("vKill;"),
                       ends = kills || packet->starts_with('D');
            connection.send(ends ? kDone : answer(Fields(*packet)));
            if (*packet == "QStartNoAckMode") connection.stop_acknowledging();
            if (ends) connection.close();
            if (!kills) continue;
            std::fflush(nullptr);
            std::raise(SIGKILL);
        } catch (const BadPacket&) {
            connection.send(kRefused);
        }
    }
}

std::vector<X280Thread> X280Server::threads() const {
    std::vector<X280Thread> all = machine_ != nullptr ? x280_threads(*machine_) : std::vector<X280Thread>{};
    if (stopped_ && std::ranges::count(all, *stopped_) == 0) all.push_back(*stopped_);
    return all;
}

/// Nothing for all threads, any thread, or the one that is no hart.
std::optional<X280Thread> X280Server::parse_thread(Fields& fields) const {
    const u32 id = fields.skip("-1") ? 0 : fields.number();
    if (id <= X280Thread::kIdle) return std::nullopt;
    for (const X280Thread thread : threads())
        if (thread.id() == id) return thread;
    throw BadPacket();
}

bool X280Server::resumes(Fields fields) {
    if (!fields.skip("vCont;")) return false;
    std::optional<X280Thread> chosen;
    bool others_go_on = false;
    do {
        const bool has_signal = fields.rest().starts_with('S') || fields.rest().starts_with('C');
        const bool steps = fields.skip("s") || fields.skip("S");
        if (!steps && !fields.skip("C")) fields.expect("c");
        if (has_signal) fields.number();  // the card's own
        const auto thread = fields.skip(":") ? parse_thread(fields) : std::nullopt;
        steps ? void(chosen = thread) : void(others_go_on = true);
    } while (fields.skip(";"));
    stepper = chosen;
    steps_alone = chosen && !others_go_on;
    return true;
}

std::string X280Server::answer(Fields fields) {
    if (fields.skip("?")) return stop_reply_;
    if (fields.skip("qSupported"))
        return formatted(
            "PacketSize={:x};QStartNoAckMode+;qXfer:features:read+;qXfer:threads:read+;"
            "qXfer:libraries:read+;swbreak+;vContSupported+",
            kLongestPacket);
    if (fields.skip("qAttached")) return "1";  // so that quitting lets the program go on
    if (fields.skip("qXfer:")) return transfer(fields);
    if (fields.skip("QStartNoAckMode") || fields.skip("Hc")) return kDone;
    if (fields.skip("vCont?")) return "vCont;c;C;s;S";
    if (fields.skip("T")) return parse_thread(fields) || !stopped_ ? kDone : kRefused;
    if (fields.skip("Hg")) {
        selected_ = fields.rest() == "0" ? stopped_ : parse_thread(fields);
        return kDone;
    }
    if (fields.skip("g")) return access_registers(fields, false);
    if (fields.skip("P")) return access_registers(fields, true);
    if (fields.skip("m")) return access_memory(fields, false);
    if (fields.skip("M")) return access_memory(fields, true);
    if (fields.skip("Z")) return change_point(fields, true);
    if (fields.skip("z")) return change_point(fields, false);
    return kUnknown;
}

std::string X280Server::transfer(Fields& fields) {
    const std::string document = fields.skip("features:read:target.xml:") ? describe_x280_registers()
                                 : fields.skip("threads:read::")          ? describe_x280_threads(threads())
                                 : fields.skip("libraries:read::")        ? describe_x280_images(images)
                                                                          : "";
    if (document.empty()) return kUnknown;
    const u32 offset = fields.number();
    fields.expect(",");
    const u32 bytes = std::min(fields.number(), kLongestReply);
    if (offset > document.size()) return kRefused;
    return (document.size() - offset > bytes ? "m" : "l") + document.substr(offset, bytes);
}

std::string X280Server::access_registers(Fields& fields, bool writes) {
    constexpr u32 kPc = 32, kFirstCsr = 99;  // those could take values that the hart cannot have
    x280::Hart none{};
    const auto registers = x280_registers(selected_ ? selected_->state() : none);
    if (!writes) {
        std::string text;
        for (const std::span<u8> one : registers) text += as_hex(one);
        return text;
    }
    const u32 index = fields.number();
    fields.expect("=");
    std::vector<u8> data = fields.bytes();
    if (!selected_ || index == 0 || index >= kFirstCsr || data.size() != registers[index].size()) return kRefused;
    if (index == kPc) data[0] &= 0xFE;
    std::ranges::copy(data, registers[index].begin());
    selected_->tile->recheck_polls();
    return kDone;
}

std::string X280Server::access_memory(Fields& fields, bool writes) {
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (!selected_) return kRefused;
    if (!writes) {
        const std::vector<u8> data = selected_->read(address, std::min(bytes, kLongestReply));
        return data.empty() ? kRefused : as_hex(data);
    }
    fields.expect(":");
    const std::vector<u8> data = fields.bytes();
    return data.size() == bytes && selected_->write(address, data) ? kDone : kRefused;
}

std::string X280Server::change_point(Fields& fields, bool inserts) {
    const u32 type = fields.number();
    fields.expect(",");
    const u64 address = fields.wide_number();
    fields.expect(",");
    const u32 bytes = fields.number();
    if (type > kWriteWatchpoint) return kUnknown;
    if (inserts && breakpoints.size() + watchpoints.size() >= kMostPoints) return kRefused;
    if (type < kWriteWatchpoint) {
        inserts ? void(breakpoints.insert(address)) : void(breakpoints.erase(address));
        return kDone;
    }
    std::erase_if(watchpoints,
                  [&](const Watchpoint& one) { return one.address == address && one.value.size() == bytes; });
    if (!inserts) return kDone;
    if (!selected_ || bytes > kLongestReply || selected_->read(address, bytes).size() != bytes) return kRefused;
    watchpoints.push_back({*selected_, address, selected_->read(address, bytes)});
    return kDone;
}

}  // namespace ttcpu::debug
