#include "tools/timing/launch_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/json.h"
#include "tiles/hart_tile.h"

namespace ttcpu::timing {
namespace {

constexpr u64 kLongestSpreadOfStarts = 1024;  // of one launch's cores
constexpr u32 kMatrixFlopsPerCycle = 4096;

/// Adds an item to the JSON list or object that `text` ends in.
template <class... Values>
void append(std::string& text, fmt::format_string<Values...> format, Values&&... values) {
    if (!text.empty() && text.back() != '[' && text.back() != '{') text += ',';
    text += format_text(format.get(), fmt::make_format_args(values...));
}

void append_numbers(std::string& text, std::span<const u64> numbers) {
    for (const u64 number : numbers) {
        if (!text.empty() && text.back() != '[') text += ',';
        const fmt::format_int digits(number);
        text.append(digits.data(), digits.size());
    }
}

std::string ports_json(const std::vector<Traffic::Port>& before, const std::vector<Traffic::Port>& after, bool all) {
    std::string text;
    for (size_t n = 0; n < after.size(); ++n)
        if (all || after[n].bytes != before[n].bytes)
            append(text, "[{},{}]", after[n].bytes - before[n].bytes, after[n].busy - before[n].busy);
    return text;
}

}  // namespace

void LaunchLog::open(const Layout& layout) {
    close_ended(kNever);
    open_.clear();
    launch_of_.assign(layout.tile_ids(), nullptr);
    spec_ = &layout.spec();
    const Costs& costs = costs_of(*spec_);
    chip_json_ = formatted(
        R"({{"name":"{}","mhz":{},"size":[{},{}],"workers":{},"flops_per_core_cycle":{},"link_bytes_per_cycle":{},)"
        R"("dram_gigabytes_per_second":{},"ethernet_gigabytes_per_second":{}}})",
        spec_->name, spec_->clock_mhz, spec_->width, spec_->height, layout.floorplan(0).workers(), kMatrixFlopsPerCycle,
        spec_->noc.flit_bytes,
        costs.dram.peak_gigabytes_per_second * double(spec_->dram.size() * costs.channels_per_bank),
        costs.ethernet.peak_gigabytes_per_second);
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

void LaunchLog::start(TileId tile, const CoreRun& run, const Traffic& traffic, u64 skipped) {
    Launch& launch = launch_for(tile, run, traffic, skipped);
    launch.start = std::min(launch.start, run.start);
    launch.has_core[index_of(tile)] = true;
    ++launch.running;
    launch_of_[tile] = &launch;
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
    for (size_t n = 0; n < processor.running.size(); ++n) total->running[n] += processor.running[n];
    for (const auto& [word, cycles] : processor.waiting) total->waiting[word] += cycles;

    const u64 origin = launch.skipped, row = launch.processor_count++;
    append_numbers(launch.processors,
                   std::array<u64, 5>{launch.core_count, hart, u64(total - launch.kernels.begin()),
                                      processor.start - origin, std::max(processor.start, processor.end) - origin});
    append_numbers(launch.processors, processor.waits);
    processor.keep_longest_waits();
    for (const ProcessorRun::Span& span : processor.spans)
        append_numbers(launch.spans, std::array<u64, 4>{row, span.start - origin, span.end - origin, span.what});
    for (const ProcessorRun::Span& zone : processor.zones)
        append_numbers(launch.zones, std::array<u64, 4>{row, zone.start - origin, zone.end - origin,
                                                        processor.kernel->symbols(hart).text_address + zone.what});
}

void LaunchLog::finish(TileId tile, CoreRun& run, const Traffic& traffic) {
    Launch& launch = *std::exchange(launch_of_[tile], nullptr);
    launch.end = std::max(launch.end, run.end);
    last_end_ = std::max(last_end_, run.end - launch.skipped);
    launch.flops += run.work.flops;
    if (--launch.running == 0) launch.after = traffic;
    for (size_t n = 0; n < run.buffers.size(); ++n) {
        BufferStalls& total = launch.buffers[n];
        total = {std::max(total.pages, run.buffers[n].pages), total.empty + run.buffers[n].empty,
                 total.full + run.buffers[n].full};
    }
    append_numbers(launch.cores, std::array<u64, 8>{run.logical.x, run.logical.y, run.place.x, run.place.y,
                                                    run.work.unpack, run.work.matrix, run.work.vector, run.work.pack});
    for (u32 hart = 0; hart < metal::kProcessors; ++hart)
        if (run.processors[hart].kernel) add_processor(launch, hart, run.processors[hart]);
    ++launch.core_count;
}

std::string LaunchLog::traffic_json(const Launch& launch) const {
    std::string links;
    for (u32 link = 0; link < launch.after.links.size(); ++link) {
        const u64 busy = launch.after.links[link] - launch.before.links[link];
        const u32 which = link % Traffic::kLinksPerPlace, place = link / Traffic::kLinksPerPlace;
        if (busy == 0 || which > Traffic::kAlongY) continue;
        append(links, R"([{},{},{},"{}",{}])", place / spec_->width / spec_->height, place % spec_->width,
               place / spec_->width % spec_->height, which == Traffic::kAlongX ? "x" : "y", busy);
    }
    return formatted(R"("links":[{}],"dram":[{}],"ethernet":[{}])", links,
                     ports_json(launch.before.dram, launch.after.dram, true),
                     ports_json(launch.before.ethernet, launch.after.ethernet, false));
}

std::string LaunchLog::launch_json(const Launch& launch) const {
    std::string kernels, buffers;
    for (const auto& [kernel, hart, running, waiting] : launch.kernels) {
        append(kernels, R"({{"source":{},"elf":{},"processor":"{}","cycles":[)", json::quoted(kernel->source),
               json::quoted(kernel->elf(hart)), processor_name(NodeKind::kWorker, hart));
        const u32 text = kernel->symbols(hart).text_address;
        for (size_t n = 0; n < running.size(); ++n)
            if (running[n] + waiting[n] != 0)
                append_numbers(kernels, std::array<u64, 3>{text + 4 * n, running[n], waiting[n]});
        kernels += "]}";
    }
    for (size_t n = 0; n < launch.buffers.size(); ++n)
        if (const auto& [pages, empty, full] = launch.buffers[n]; pages != 0)
            append(buffers, R"({{"index":{},"pages":{},"empty":{},"full":{}}})", n, pages, empty, full);
    return formatted(
        R"({{"chip":{},"operation":{},"name":{},"start":{},"end":{},"flops":{},"cores":[{}],"processors":[{}],)"
        R"("spans":[{}],"zones":[{}],"kernels":[{}],"buffers":[{}],{}}})",
        launch.chip, launch.operation, json::quoted(host_.name_of(launch.operation)), launch.start - launch.skipped,
        launch.end - launch.skipped, launch.flops, launch.cores, launch.processors, launch.spans, launch.zones, kernels,
        buffers, traffic_json(launch));
}

void LaunchLog::close_ended(u64 before) {
    std::erase_if(open_, [&](const Launch& launch) {
        if (launch.running != 0 || launch.end >= before) return false;
        if (!launch.is_abandoned) ended_.emplace_back(launch.end - launch.skipped, launch_json(launch));
        return true;
    });
}

std::string LaunchLog::take_json() {
    if (spec_ == nullptr) return "";
    close_ended(kNever);
    std::ranges::stable_sort(ended_, {}, &std::pair<u64, std::string>::first);
    std::string text = formatted(R"({{"chip":{},"launches":[)", chip_json_);
    for (const auto& [end, launch] : std::exchange(ended_, {})) (text += text.back() == '[' ? "" : ",") += launch;
    return text + "]}";
}

}  // namespace ttcpu::timing
