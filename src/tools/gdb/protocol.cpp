// Stopping and going on.
#include "tools/gdb/protocol.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <utility>

#include "base/fault.h"

namespace ttcpu::debug {

RemoteProtocol::Process& RemoteProtocol::process_of(const Inferior& inferior) {
    return *std::ranges::find(processes_, &inferior, &Process::inferior);
}

bool RemoteProtocol::follows(const Inferior& inferior) const {
    const auto process = std::ranges::find(processes_, &inferior, &Process::inferior);
    return connection_.is_open() && process != processes_.end() && process->state != Process::State::kLeft;
}

bool RemoteProtocol::is_interrupted() { return is_interrupted_ |= connection_.is_interrupted(); }

void RemoteProtocol::print(std::string_view text) {
    for (size_t at = 0; at < text.size(); at += kLongestReply)
        connection_.send("O" + as_hex(text.substr(at, kLongestReply)));
}

// GDB hears of one process's end at a time, and takes it for an error if the line closes while it has another.
void RemoteProtocol::on_exit(int status) {
    bool is_first = true;
    for (Process& process : processes_) {
        if (process.state == Process::State::kShown && !std::exchange(is_first, false)) {
            stopped_ = &process;
            forget_threads();
            answer_until_resumed();
        }
        if (std::exchange(process.state, Process::State::kLeft) == Process::State::kShown)
            connection_.send(formatted("W{:02x};process:{:x}", u8(status), process.id));
    }
    connection_.close();
}

void RemoteProtocol::forget_threads() {
    stop_ = {};
    selected_ = examined_ = {stopped_};
    resumed_ = {};
    request_ = {};
    for (Process& process : processes_) {
        process.inferior->resume = {};
        process.owners.clear();
    }
}

void RemoteProtocol::serve(const Inferior& inferior, const StopReply& stop) {
    if (const auto query = std::exchange(awaiting_query_, std::nullopt)) {
        connection_.send(answer(Fields(*query)));
    } else if (const Thread scope = request_.scope; inferior.resume.is_muted) {
        // A signal cannot wait, and only a thread that GDB has resumed may have it.
        const ThreadId thread = scope.id != kIdleThread ? scope.id : threads_of(*scope.process).front();
        announce(*scope.process, {.thread = thread, .signal = stop.signal});
    } else {
        announce(process_of(inferior), stop);
    }
    for (Process& process : processes_) process.inferior->resume = {};
    answer_until_resumed();
}

void RemoteProtocol::announce(Process& process, const StopReply& stop) {
    const bool is_first = std::exchange(stopped_, &process) == nullptr;
    process.state = Process::State::kShown;
    stop_ = stop;
    selected_ = examined_ = {&process, stop.thread};
    if (stop.signal != Signal::kTrap) is_interrupted_ = false;
    for (Process& each : processes_) each.readers.clear();
    if (!is_first) connection_.send(stop_reply());  // GDB asks for the first
}

std::string RemoteProtocol::stop_reply() const {
    constexpr std::string_view kWatches[] = {"watch", "rwatch", "awatch"};
    std::string text = formatted("T{:02x}thread:p{:x}.{:x};", u8(stop_.signal), stopped_->id, stop_.thread);
    switch (stop_.cause) {
        case StopCause::kBreakpoint: return text + "swbreak:;";
        case StopCause::kWatchpoint:
            return formatted("{}{}:{:x};", text, kWatches[u8(stop_.watch.kind)], stop_.watch.address);
        case StopCause::kNewImage: return text + "library:;";
        case StopCause::kStartOfHistory: return text + "replaylog:begin;";
        default: return text;
    }
}

void RemoteProtocol::answer_until_resumed() {
    while (const auto packet = connection_.receive()) {
        try {
            if (take(*packet)) return;
        } catch (const BadPacket&) {
            connection_.send(kRefused);
        }
    }
}

/// Answers the packet, unless it lets the card go on. Returns whether it does.
bool RemoteProtocol::take(const std::string& packet) {
    if (awaits_thread(packet) || take_plain_resume(Fields(packet))) return true;
    Fields fields(packet);
    if (fields.skip("vCont;")) {
        resume(parse_actions(fields));
        return true;
    }
    if (packet == "k" || fields.skip("vKill;")) {
        connection_.send(kDone);
        std::fflush(nullptr);
        std::raise(SIGKILL);
    } else if (fields.skip("D")) {
        detach(fields);
    } else if (packet == "QStartNoAckMode") {
        connection_.send(kDone);
        connection_.stop_acknowledging();
    } else {
        connection_.send(answer(fields));
    }
    return false;
}

// The card cannot run on from a stop of another inferior, which has no history to show that stop again.
bool RemoteProtocol::awaits_thread(const std::string& packet) {
    Fields query(packet);
    if (!query.skip(kOwnQuery)) return false;
    const auto [process, thread] = parse_thread(query);
    if (process != stopped_ || !query.skip(":") || !process->inferior->is_awaited_by(thread, query)) return false;
    process->inferior->resume.awaited = thread;
    for (const Process& each : processes_) each.inferior->on_resume();
    awaiting_query_ = packet;
    return true;
}

void RemoteProtocol::detach(Fields fields) {
    const u32 id = fields.skip(";") ? fields.number() : 0;
    for (Process& process : processes_)
        if (id == 0 || process.id == id) process.state = Process::State::kLeft;
    connection_.send(kDone);
    if (std::ranges::count(processes_, Process::State::kShown, &Process::state) == 0) connection_.close();
}

/// As "pPROCESS.THREAD", where either may be 0 or -1. A bare thread is one of the first process.
RemoteProtocol::Thread RemoteProtocol::parse_thread(Fields& fields) {
    const auto number = [&] { return fields.skip("-1") ? 0 : fields.number(); };
    const bool has_process = fields.skip("p");
    const u32 id = has_process ? number() : processes_.front().id;
    const ThreadId thread = !has_process || fields.skip(".") ? number() : 0;
    if (id == 0 || (!has_process && thread == 0)) return {};
    const auto process = std::ranges::find(processes_, id, &Process::id);
    if (process == processes_.end() || process->state != Process::State::kShown) throw BadPacket();
    return {&*process, process->inferior->has_thread(thread) ? thread : kIdleThread};
}

bool RemoteProtocol::take_plain_resume(Fields fields) {
    const bool is_backward = fields.skip("b"), steps = fields.skip("s");
    if ((!steps && !fields.skip("c")) || !fields.is_empty()) return false;
    const Thread thread = resumed_.id != kIdleThread ? resumed_ : examined_;
    if (const auto reason = is_backward ? thread.process->inferior->why_not_backwards(thread.id) : std::nullopt) {
        print(*reason);
        connection_.send(formatted("T{:02x}thread:p{:x}.{:x};", u8(Signal::kNone), thread.process->id, thread.id));
        selected_ = thread;
        return false;
    }
    if (steps && thread.id == kIdleThread) throw BadPacket();
    resume({.scope = resumed_, .stepper = steps ? thread : Thread{}, .is_backward = is_backward});
    return true;
}

RemoteProtocol::Request RemoteProtocol::parse_actions(Fields& fields) {
    Request request;
    u32 actions = 0;
    do {
        const bool steps = !fields.rest().starts_with('c') && !fields.rest().starts_with('C');
        if (fields.skip("r")) {
            request.range_start = fields.wide_number();
            fields.expect(",");
            request.range_end = fields.wide_number();
        } else if (fields.skip("S") || fields.skip("C")) {
            fields.number();  // a signal that GDB passes on was the card's own, and is dropped
        } else {
            fields.expect(steps ? "s" : "c");
        }
        const Thread thread = fields.skip(":") ? parse_thread(fields) : Thread{};
        if (steps) request.stepper = thread;
        request.scope = ++actions == 1 ? thread : Thread{thread.process};  // the widest comes last
    } while (fields.skip(";"));
    if (!fields.is_empty()) throw BadPacket();

    // After a new image GDB takes up again only the thread that had it, and still waits for the step of another.
    const bool drops_step = stop_.cause == StopCause::kNewImage && request.stepper.process == nullptr;
    return drops_step && request_.stepper.process != nullptr && !request_.is_backward ? request_ : request;
}

void RemoteProtocol::resume(const Request& request) {
    request_ = request;
    for (Process& process : processes_) {
        const auto own = [&](Thread thread) { return thread.process == &process ? thread.id : kIdleThread; };
        process.inferior->resume = {.is_backward = request.is_backward,
                                    .is_muted = request.scope.process != nullptr && request.scope.process != &process,
                                    .stepper = own(request.stepper),
                                    .only = own(request.scope),
                                    .range_start = request.range_start,
                                    .range_end = request.range_end};
        process.inferior->on_resume();
    }
}

}  // namespace ttcpu::debug
