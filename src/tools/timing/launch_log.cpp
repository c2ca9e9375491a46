#include "tools/timing/launch_log.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/json.h"
#include "tiles/hart_tile.h"

namespace ttcpu::timing {
namespace {

constexpr u64 kLongestSpreadOfStarts = 1024;  // of one launch's cores
constexpr u32 kMatrixFlopsPerCycle = 4096;

void append(std::vector<u64>& table, std::initializer_list<u64> row) { table.insert(table.end(), row); }

/// In pairs, which any host does at once.
void add_to(u64* sums, std::span<const u64> more) {
    using Pair = u64 __attribute__((vector_size(16)));
    for (size_t n = 0; n + 1 < more.size(); n += 2)
        write_as(sums + n, read_as<Pair>(sums + n) + read_as<Pair>(&more[n]));
    if (more.size() % 2 != 0) sums[more.size() - 1] += more.back();
}

void add_stall(std::vector<Stall>& sums, const Stall& stall) {
    const auto sum = std::ranges::find_if(sums, [&](const Stall& each) {
        return each.word == stall.word && each.kind == stall.kind && each.buffer == stall.buffer;
    });
    if (sum == sums.end()) return sums.push_back(stall);
    sum->count += stall.count;
    sum->cycles += stall.cycles;
}

Json ports_json(const std::vector<Traffic::Port>& before, const std::vector<Traffic::Port>& after, bool all) {
    Json ports = Json::array();
    for (size_t n = 0; n < after.size(); ++n)
        if (all || after[n].bytes != before[n].bytes)
            ports.push_back({after[n].bytes - before[n].bytes, after[n].busy - before[n].busy});
    return ports;
}

}  // namespace

void LaunchLog::open(const Topology& topology) {
    close_ended(kNever);
    open_.clear();
    launch_of_.assign(topology.tile_ids(), nullptr);
    spec_ = &topology.spec();
    workers_ = topology.floorplan(0).workers();
    numbers_.clear();
    for (u32 chip = 0; chip < topology.chips(); ++chip) numbers_.push_back(topology.number_of(chip));
}

Json LaunchLog::chip_json() const {
    const Costs& costs = spec_->costs;
    const auto dram_channels = double(spec_->dram.size() * costs.channels_per_bank);
    return {{"name", spec_->name},
            {"mhz", spec_->clock_mhz},
            {"size", {spec_->width, spec_->height}},
            {"workers", workers_},
            {"flops_per_core_cycle", kMatrixFlopsPerCycle},
            {"link_bytes_per_cycle", spec_->noc.flit_bytes},
            {"dram_gigabytes_per_second", costs.dram.peak_gigabytes_per_second * dram_channels},
            {"ethernet_gigabytes_per_second", costs.ethernet.peak_gigabytes_per_second}};
}

// A trace repeats an operation's number, and a program outside TT-NN has none.
LaunchLog::Launch& LaunchLog::launch_for(TileId tile, const CoreRun& run, const Traffic& traffic, u64 skipped) {
    for (Launch& launch : std::views::reverse(open_)) {
        if (launch.chip != chip_of(tile) || launch.operation != run.operation) continue;
        if (launch.has_core[index_of(tile)]) break;
        if (launch.running != 0 || run.start < launch.end + kLongestSpreadOfStarts) return launch;
    }
    close_ended(run.start - std::min(run.start, kLongestSpreadOfStarts));
    return open_.emplace_back(Launch{.chip = chip_of(tile),
                                     .operation = run.operation,
                                     .skipped = skipped,
                                     .start = run.start,
                                     .end = run.start,
                                     .has_core = std::vector<bool>(tile_id(1, 0)),
                                     .before = traffic});
}

bool LaunchLog::start(TileId tile, const CoreRun& run, const Traffic& traffic, u64 skipped) {
    Launch& launch = launch_for(tile, run, traffic, skipped);
    const bool is_earliest = (launch.running == 0 && launch.core_count == 0) || run.start < launch.start;
    launch.start = std::min(launch.start, run.start);
    launch.has_core[index_of(tile)] = true;
    ++launch.running;
    launch_of_[tile] = &launch;
    return is_earliest;
}

void LaunchLog::abandon(TileId tile) {
    if (Launch* const launch = std::exchange(launch_of_[tile], nullptr)) {
        --launch->running;
        launch->is_abandoned = true;
    }
}

void LaunchLog::add_processor(Launch& launch, u32 hart, ProcessorRun& processor) {
    auto total = std::ranges::find_if(
        launch.kernels, [&](const KernelTotal& each) { return each.kernel == processor.kernel && each.hart == hart; });
    if (total == launch.kernels.end()) total = launch.kernels.insert(total, {processor.kernel, hart});
    const size_t words = std::max(total->running.size(), processor.running.size());
    total->running.resize(words);
    total->waiting.resize(words);
    add_to(total->running.data(), processor.running);
    for (const auto& [word, cycles] : processor.waiting) total->waiting[word] += cycles;
    for (const Stall& stall : processor.barriers.stalls) add_stall(total->stalls, stall);
    add_to(launch.requests.data(), processor.barriers.requests);

    const u64 origin = launch.skipped, row = launch.processor_count++;
    append(launch.processors, {launch.core_count, hart, u64(total - launch.kernels.begin()), processor.start - origin,
                               std::max(processor.start, processor.end) - origin});
    launch.processors.insert(launch.processors.end(), processor.waits.begin(), processor.waits.end());
    processor.keep_longest_waits();
    for (const ProcessorRun::Span& span : processor.spans)
        append(launch.spans, {row, span.start - origin, span.end - origin, span.what});
    for (const ProcessorRun::Span& zone : processor.zones)
        append(launch.zones,
               {row, zone.start - origin, zone.end - origin, processor.kernel->symbols(hart).text_address + zone.what});
}

void LaunchLog::add_buffers(Launch& launch, CoreRun& run) {
    Table layout;
    for (const BufferUse& buffer : run.buffers) {
        BufferTotal& total = launch.buffers[buffer.index];
        total = {std::max(total.pages, buffer.pages), total.empty + buffer.empty, total.full + buffer.full};
        append(layout, {buffer.address, buffer.bytes});
        if (buffer.makes_kernels_take_turns())
            run.processors[buffer.producer].barriers.stalls.push_back({Stall::Kind::kSmallBuffer, buffer.producers_word,
                                                                       buffer.index, buffer.pushes,
                                                                       std::min(buffer.empty, buffer.full)});
    }
    if (!layout.empty()) launch.layouts[std::move(layout)].push_back(u64{run.logical.x} << 8 | run.logical.y);
}

LaunchLog::Table LaunchLog::layouts_of(Launch& launch) {
    Table table;
    for (auto& [layout, cores] : launch.layouts) {
        std::ranges::sort(cores);
        append(table, {layout.size(), cores.size()});
        table.insert(table.end(), layout.begin(), layout.end());
        table.insert(table.end(), cores.begin(), cores.end());
    }
    return table;
}

void LaunchLog::finish(TileId tile, CoreRun& run, const Traffic& traffic) {
    Launch& launch = *std::exchange(launch_of_[tile], nullptr);
    launch.end = std::max(launch.end, run.end);
    last_end_ = std::max(last_end_, run.end - launch.skipped);
    launch.flops += run.work.flops;
    if (--launch.running == 0) launch.after = traffic;
    add_to(launch.phases.data(), run.work.phases);
    launch.useful_phases |= run.work.useful_phases;
    add_buffers(launch, run);
    append(launch.cores, {run.logical.x, run.logical.y, run.place.x, run.place.y, run.work.unpack, run.work.matrix,
                          run.work.vector, run.work.pack});
    for (u32 hart = 0; hart < metal::kProcessors; ++hart)
        if (run.processors[hart].kernel) add_processor(launch, hart, run.processors[hart]);
    ++launch.core_count;
}

LaunchLog::Table LaunchLog::links_of(const Launch& launch) const {
    Table links;
    for (u32 link = 0; link < launch.after.links.size(); ++link) {
        const u64 busy = launch.after.links[link] - launch.before.links[link];
        const u32 which = link % kLinksPerPlace, place = link / kLinksPerPlace;
        if (busy == 0 || which > kAlongY) continue;
        append(links, {place / spec_->width / spec_->height, place % spec_->width, place / spec_->width % spec_->height,
                       which, busy});
    }
    return links;
}

LaunchLog::Ended LaunchLog::written_out(Launch launch) const {
    Ended ended{.end = launch.end - launch.skipped};
    const auto kept = [&](Table table) -> Json {
        const Table& numbers = ended.tables.emplace_back(std::move(table));
        return {std::bit_cast<u64>(numbers.data()), numbers.size()};
    };
    const auto kernel_json = [&](const KernelTotal& total) -> Json {
        const u32 text = total.kernel->symbols(total.hart).text_address;
        Table cycles;
        for (size_t n = 0; n < total.running.size(); ++n)
            if (total.running[n] + total.waiting[n] != 0)
                append(cycles, {text + 4 * n, total.running[n], total.waiting[n]});
        const auto stall_json = [&](const Stall& stall) -> Json {
            return {u32(stall.kind), text + 4 * stall.word, stall.buffer, stall.count, stall.cycles};
        };
        return {{"source", total.kernel->source},
                {"elf", total.kernel->elf(total.hart)},
                {"processor", processor_name(NodeKind::kWorker, total.hart)},
                {"stalls", list_of(total.stalls, stall_json)},
                {"cycles", kept(std::move(cycles))}};
    };
    Json buffers = Json::array();
    for (size_t n = 0; n < launch.buffers.size(); ++n)
        if (const auto& [pages, empty, full] = launch.buffers[n]; pages != 0)
            buffers.push_back({{"index", n}, {"pages", pages}, {"empty", empty}, {"full", full}});
    ended.json = text_of({{"chip", numbers_[launch.chip]},
                          {"operation", launch.operation},
                          {"name", host_.name_of(launch.operation)},
                          {"start", launch.start - launch.skipped},
                          {"end", launch.end - launch.skipped},
                          {"flops", launch.flops},
                          {"cores", kept(std::move(launch.cores))},
                          {"processors", kept(std::move(launch.processors))},
                          {"spans", kept(std::move(launch.spans))},
                          {"zones", kept(std::move(launch.zones))},
                          {"kernels", list_of(launch.kernels, kernel_json)},
                          {"buffers", buffers},
                          {"layouts", kept(layouts_of(launch))},
                          {"requests", launch.requests},
                          {"phases", launch.phases},
                          {"useful_phases", std::bit_width(launch.useful_phases)},
                          {"links", kept(links_of(launch))},
                          {"dram", ports_json(launch.before.dram, launch.after.dram, true)},
                          {"ethernet", ports_json(launch.before.ethernet, launch.after.ethernet, false)}});
    return ended;
}

void LaunchLog::close_ended(u64 before) {
    std::erase_if(open_, [&](Launch& launch) {
        if (launch.running != 0 || launch.end >= before) return false;
        if (!launch.is_abandoned) ended_.push_back(written_out(std::move(launch)));
        return true;
    });
}

std::string LaunchLog::take_json() {
    if (spec_ == nullptr) return "null";
    close_ended(kNever);
    taken_ = std::exchange(ended_, {});
    std::ranges::stable_sort(taken_, {}, &Ended::end);
    std::string launches;
    for (const Ended& launch : taken_) launches += (launches.empty() ? "" : ",") + launch.json;
    return formatted(R"({{"chip":{},"launches":[{}]}})", text_of(chip_json()), launches);
}

}  // namespace ttcpu::timing
