#include "tools/gdb/views.h"

#include "base/json.h"
#include "chips/register_names.h"
#include "tensix/matrix.h"
#include "tools/gdb/threads.h"
#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {
namespace {

constexpr u32 kNoFormat = 0xFF, kMathThread = 1;

/// With the fields that say which thread it is of.
Json of_thread(const Target& target, Processor processor, u32 pc, Json fields) {
    fields["thread"] = thread_of(processor);
    fields["name"] = thread_name(target, processor);
    fields["pc"] = target.placement(processor).shown(pc);
    return fields;
}

Json buffers(Target& target, Worker& worker, Processor processor) {
    const metal::Launch launch = target.scene.mailboxes(worker).launch();
    const auto kernel = target.scene.kernel(worker, processor.hart);
    const std::vector<u8> formats = kernel ? kernel->symbols(processor.hart).formats : std::vector<u8>{};
    std::vector<u32> used;
    for (u32 n = 0; n < launch.buffers.size(); ++n)
        if (launch.buffers[n].pages != 0) used.push_back(n);
    return list_of(used, [&](u32 n) -> Json {
        const auto count = [&](bool pushes) {
            return u16(
                worker.streams().read(target.scene.machine.spec().noc, address_of(target.scene.map, {n, pushes})));
        };
        const metal::CircularBuffer& buffer = launch.buffers[n];
        return {{"index", n},
                {"address", buffer.address},
                {"pages", buffer.pages},
                {"page_bytes", buffer.page_bytes},
                {"format", n < formats.size() ? formats[n] : kNoFormat},
                {"pushed", count(true)},
                {"popped", count(false)}};
    });
}

Json semaphores(Target& target, Worker& worker, Processor processor) {
    const metal::Launch launch = target.scene.mailboxes(worker).launch();
    Json in_l1 = Json::array();
    for (u32 at = launch.semaphores; at < launch.semaphores_end; at += metal::kSemaphoreBytes)
        in_l1.push_back({at, target.read_word(processor, at).value_or(0)});
    const auto in_tensix = [](tensix::Semaphore one) -> Json { return {one.value, one.most}; };
    return {{"l1", in_l1}, {"tensix", list_of(worker.tensix().semaphores, in_tensix)}};
}

Json registers(Target& target, Worker& worker, Processor processor) {
    Json found = Json::array();
    for (const u32 address : readable_registers(target.scene.machine.spec(), worker.memory_map()))
        if (const auto value = target.read_word(processor, address))
            found.push_back({address, worker.register_name(address), *value});
    return found;
}

Json requests(Target& target, Worker& worker, Processor /*processor*/) {
    return list_of(target.in_flight(worker.id()), [&](const noc::Request& request) {
        constexpr std::string_view kKinds[] = {"write", "write", "read", "atomic"};
        const noc::Packet& header = request.header;
        const Coordinate end = unpacked(header.rectangle), start = unpacked(header.rectangle >> 12);
        const std::string far =
            header.is_broadcast
                ? formatted("({},{})-({},{})", start.x, start.y, end.x, end.y)
                : formatted("{}({},{})", header.to.kind == NodeKind::kDram ? "DRAM " : "", end.x, end.y);
        const bool is_read = header.kind == noc::PacketKind::kRead;
        const bool has_source = header.kind != noc::PacketKind::kAtomic && !request.is_inline;
        return of_thread(target, {worker.id(), header.origin.hart}, header.origin.pc,
                         {{"kind", kKinds[u8(header.kind)]},
                          {"noc", u32(header.noc)},
                          {"bytes", header.span().second},
                          {"local", has_source ? Json(is_read ? header.reply_address : request.local_address) : Json()},
                          {"far", far},
                          {"address", header.kind == noc::PacketKind::kAtomic ? header.span().first : header.address}});
    });
}

Json waits(Target& target, Worker& /*worker*/, Processor /*processor*/) {
    return list_of(target.running(), [&](Processor processor) {
        const Wait wait =
            wait_of(target.scene, static_cast<Worker&>(target.scene.machine.tile(processor.tile)), processor.hart);
        return of_thread(target, processor, wait.queued_pc.value_or(target.hart(processor).pc), {{"text", wait.text}});
    });
}

Json dst(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    const MatrixMode mode = matrix_mode(worker.tensix(), worker.tensix().threads[kMathThread]);
    const bool is_fp16 = !mode.wide_dst && mode.style == MatrixStyle::kNarrowExponent;
    const auto copy = std::make_unique<tensix::Dst>(worker.tensix().dst);  // reading can change how it is kept
    const auto row = [&](u32 index) -> Json {
        const tensix::DstRows rows{index, 1, mode.wide_dst};
        if (!copy->is_defined(rows)) return nullptr;
        const u8* const data = copy->for_updating(rows);
        if (mode.wide_dst) return read_as<WordRow>(data);
        return list_of(read_as<CellRow>(data), [&](u32 cell) { return is_fp16 ? fp16_from_cell(cell) : cell; });
    };
    Json rows = Json::array();
    for (u32 index = 0; index < tensix::Dst::kRows / (mode.wide_dst ? 2 : 1); ++index) rows.push_back(row(index));
    const Format narrow = is_fp16 ? Format::kFp16 : Format::kBf16;
    return {{"format", mode.wide_dst ? Format::kFp32 : narrow}, {"rows", rows}};
}

Json src(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    return list_of(worker.tensix().src, [](const tensix::SrcFile& file) -> Json {
        const auto bank = [&](u32 n) -> Json {
            const bool is_wide = has_wide_exponent(file.format[n]);
            const auto datum = [&](u32 word) { return is_wide ? word : fp16_from_src(word); };
            return {{"filled", file.filled[n]},
                    {"format", is_wide ? Format::kFp32 : Format::kFp16},
                    {"rows", list_of(file.banks[n], [&](const WordRow& row) { return list_of(row, datum); })}};
        };
        return {{"current", file.matrix_bank}, {"banks", Json::array({bank(0), bank(1)})}};
    });
}

Json vector_registers(Target& /*target*/, Worker& worker, Processor /*processor*/) {
    const VectorRegisters& vector = worker.tensix().vector;
    return {{"enabled", vector.enabled}, {"registers", vector.lreg}};
}

/// The history does not have what a processor waits for.
enum class Time : u8 { kNow, kPresent, kSettled };

struct View {
    std::string_view name;
    Json (*describe)(Target&, Worker&, Processor);
    Time time = Time::kNow;
};

constexpr View kViews[] = {{"buffers", buffers},
                           {"semaphores", semaphores},
                           {"noc", requests},
                           {"registers", registers, Time::kPresent},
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
    return text_of({{"note", note}, {"view", target.history.looking_ahead(position, describe)}});
}

std::string view_of(const Target& target, const Touch& touch) {
    constexpr std::string_view kAgents[] = {"", "processor", "coprocessor", "noc read", "noc write"};
    if (touch.agent == Agent::kX280)
        return text_of({{"agent", "x280"}, {"name", x280_name(touch.origin.tile, touch.origin.hart)}});
    const Processor processor{touch.origin.tile, touch.origin.hart};
    if (!target.has(processor)) return "null";
    return text_of(of_thread(target, processor, touch.origin.pc,
                             {{"agent", kAgents[u8(touch.agent)]},
                              {"writes", touch.access == Access::kStore},
                              {"address", touch.address},
                              {"bytes", touch.bytes}}));
}

}  // namespace ttcpu::debug
