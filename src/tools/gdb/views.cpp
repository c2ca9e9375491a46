#include "tools/gdb/views.h"

#include "base/json.h"
#include "tensix/matrix.h"
#include "tools/gdb/threads.h"

namespace ttcpu::debug {
namespace {

constexpr u32 kNoFormat = 0xFF, kMathThread = 1;

std::string who(const Target& target, Processor processor, u32 pc) {
    return formatted(R"("thread":{},"name":{},"pc":{})", thread_of(processor),
                     json::quoted(thread_name(target, processor)), target.placement(processor).shown(pc));
}

std::string buffers(Target& target, Worker& worker, Processor processor) {
    const metal::Launch launch = target.scene.mailboxes(worker).launch();
    const auto kernel = target.scene.kernel(worker, processor.hart);
    const std::vector<u8> formats = kernel ? kernel->symbols(processor.hart).formats : std::vector<u8>{};
    std::vector<u32> used;
    for (u32 n = 0; n < launch.buffers.size(); ++n)
        if (launch.buffers[n].pages != 0) used.push_back(n);
    return json::list(used, [&](u32 n) {
        const auto count = [&](bool pushes) {
            return u16(
                worker.streams().read(target.scene.machine.spec().noc, address_of(target.scene.map, {n, pushes})));
        };
        const metal::CircularBuffer& buffer = launch.buffers[n];
        return formatted(
            R"({{"index":{},"address":{},"pages":{},"page_bytes":{},"format":{},"pushed":{},"popped":{}}})", n,
            buffer.address, buffer.pages, buffer.page_bytes, n < formats.size() ? formats[n] : kNoFormat, count(true),
            count(false));
    });
}

std::string semaphores(Target& target, Worker& worker, Processor processor) {
    const metal::Launch launch = target.scene.mailboxes(worker).launch();
    std::vector<u32> addresses;
    for (u32 at = launch.semaphores; at < launch.semaphores_end; at += metal::kSemaphoreBytes) addresses.push_back(at);
    const auto in_l1 = [&](u32 at) { return formatted("[{},{}]", at, target.read_word(processor, at).value_or(0)); };
    const auto in_tensix = [](tensix::Semaphore one) { return formatted("[{},{}]", one.value, one.most); };
    return formatted(R"({{"l1":{},"tensix":{}}})", json::list(addresses, in_l1),
                     json::list(worker.tensix().semaphores, in_tensix));
}

std::string requests(Target& target, Worker& worker, Processor /*processor*/) {
    return json::list(target.in_flight(worker.id()), [&](const noc::Request& request) {
        constexpr std::string_view kKinds[] = {"write", "write", "read", "atomic"};
        const noc::Packet& header = request.header;
        const Coordinate end = unpacked(header.rectangle), start = unpacked(header.rectangle >> 12);
        const std::string far =
            header.is_broadcast
                ? formatted("({},{})-({},{})", start.x, start.y, end.x, end.y)
                : formatted("{}({},{})", header.to.kind == NodeKind::kDram ? "DRAM " : "", end.x, end.y);
        const bool is_read = header.kind == noc::PacketKind::kRead;
        const bool has_source = header.kind != noc::PacketKind::kAtomic && !request.is_inline;
        return formatted(R"({{{},"kind":"{}","noc":{},"bytes":{},"local":{},"far":"{}","address":{}}})",
                         who(target, {worker.id(), header.origin.hart}, header.origin.pc), kKinds[u8(header.kind)],
                         header.noc, header.span().second,
                         has_source ? std::to_string(is_read ? header.reply_address : request.local_address) : "null",
                         far, header.kind == noc::PacketKind::kAtomic ? header.span().first : header.address);
    });
}

std::string waits(Target& target, Worker& /*worker*/, Processor /*processor*/) {
    return json::list(target.running(), [&](Processor processor) {
        const Wait wait =
            wait_of(target.scene, static_cast<Worker&>(target.scene.machine.tile(processor.tile)), processor.hart);
        return formatted(R"({{{},"text":{}}})",
                         who(target, processor, wait.queued_pc.value_or(target.hart(processor).pc)),
                         json::quoted(wait.text));
    });
}

std::string dst(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    const MatrixMode mode = matrix_mode(worker.tensix(), worker.tensix().threads[kMathThread]);
    const bool is_fp16 = !mode.wide_dst && mode.style == MatrixStyle::kNarrowExponent;
    const auto copy = std::make_unique<tensix::Dst>(worker.tensix().dst);  // reading can change how it is kept
    const auto row = [&](u32 index) -> std::string {
        const tensix::DstRows rows{index, 1, mode.wide_dst};
        if (!copy->is_defined(rows)) return "null";
        const u8* const data = copy->for_updating(rows);
        if (mode.wide_dst) return json::numbers(read_as<WordRow>(data));
        return json::list(read_as<CellRow>(data),
                          [&](u32 cell) { return std::to_string(is_fp16 ? fp16_from_cell(cell) : cell); });
    };
    std::string rows;
    for (u32 index = 0; index < tensix::Dst::kRows / (mode.wide_dst ? 2 : 1); ++index)
        rows += (index == 0 ? "" : ",") + row(index);
    const Format narrow = is_fp16 ? Format::kFp16 : Format::kBf16;
    return formatted(R"({{"format":{},"rows":[{}]}})", u32(mode.wide_dst ? Format::kFp32 : narrow), rows);
}

std::string src(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    return json::list(worker.tensix().src, [](const tensix::SrcFile& file) {
        const auto bank = [&](u32 n) {
            const bool is_wide = has_wide_exponent(file.format[n]);
            const auto datum = [&](u32 word) { return std::to_string(is_wide ? word : fp16_from_src(word)); };
            return formatted(R"({{"filled":{},"format":{},"rows":{}}})", file.filled[n],
                             u32(is_wide ? Format::kFp32 : Format::kFp16),
                             json::list(file.banks[n], [&](const WordRow& row) { return json::list(row, datum); }));
        };
        return formatted(R"({{"current":{},"banks":[{},{}]}})", file.matrix_bank, bank(0), bank(1));
    });
}

std::string vector_registers(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    const VectorRegisters& vector = worker.tensix().vector;
    return formatted(R"({{"enabled":{},"registers":{}}})", json::numbers(vector.enabled),
                     json::list(vector.lreg, json::numbers<Lanes>));
}

/// The history does not have what a processor waits for.
enum class Time : u8 { kNow, kPresent, kSettled };

struct View {
    std::string_view name;
    std::string (*describe)(Target&, Worker&, Processor);
    Time time = Time::kNow;
};

constexpr View kViews[] = {{"buffers", buffers},
                           {"semaphores", semaphores},
                           {"noc", requests},
                           {"waits", waits, Time::kPresent},
                           {"dst", dst, Time::kSettled},
                           {"src", src, Time::kSettled},
                           {"lregs", vector_registers, Time::kSettled}};

}  // namespace

bool needs_settling(const Target& target, Processor processor, std::string_view name) {
    const auto* const view = std::ranges::find(kViews, name, &View::name);
    return view != std::end(kViews) && view->time == Time::kSettled &&
           !target.settled(processor, target.history.position());
}

std::optional<std::string> view_of(Target& target, Processor processor, std::string_view name) {
    HartTile& tile = target.scene.machine.tile(processor.tile);
    const auto* const view = std::ranges::find(kViews, name, &View::name);
    if (view == std::end(kViews) || tile.node().kind != NodeKind::kWorker) return std::nullopt;
    History::Position position = target.history.position();
    std::string_view note;
    if (view->time == Time::kPresent) {
        position = History::kPresent;
        if (!target.history.is_near_present()) note = "This is at the end of the history.";
    } else if (view->time == Time::kSettled) {
        if (!target.settled(processor, position)) note = "Some of this processor's Tensix instructions still wait.";
        position = target.settled(processor, position).value_or(History::kPresent);
    }
    const auto describe = [&] { return view->describe(target, static_cast<Worker&>(tile), processor); };
    return formatted(R"({{"note":"{}","view":{}}})", note, target.history.looking_ahead(position, describe));
}

std::string view_of(const Target& target, const Touch& touch) {
    constexpr std::string_view kAgents[] = {"", "processor", "coprocessor", "noc read", "noc write"};
    const Processor processor{touch.origin.tile, touch.origin.hart};
    if (!target.has(processor)) return "null";
    return formatted(R"({{{},"agent":"{}","writes":{},"address":{},"bytes":{}}})",
                     who(target, processor, touch.origin.pc), kAgents[u8(touch.agent)], touch.access == Access::kStore,
                     touch.address, touch.bytes);
}

}  // namespace ttcpu::debug
