#include "tools/findings/finding.h"

#include <utility>

#include "base/json.h"
#include "tiles/hart_tile.h"

namespace ttcpu {
namespace {

constexpr std::string_view kSeverities[] = {"note", "warning", "error", "fatal"};

std::string_view processor_of(const Place& place, const Layout& layout) {
    return processor_name(layout.node(place.tile).kind, place.hart);
}

std::string as_digits(const std::vector<u8>& bytes) {
    std::string text;
    for (const u8 byte : bytes) text += formatted("{:02x}", byte);
    return text;
}

std::string x280_as_json(const X280Place& place) {
    return formatted(R"("elf":{},"text_start":{},"text_bytes":{},"pcs":[{}],"registers":{},"x280_stack":"{}")",
                     json::quoted(place.elf), place.entry, kLongestX280Image, place.pc,
                     json::list(place.registers, [](u64 value) { return std::to_string(value); }),
                     as_digits(place.stack));
}

std::string site_as_json(const Finding::Site& site, const Layout& layout) {
    const Place& place = site.place;
    const std::string cores = json::list(site.cores, [&](const auto& entry) {
        const auto& [tile, logical] = entry;
        return formatted(R"({{"chip":{},"x":{},"y":{}{}}})", chip_of(tile), layout.core(tile).x, layout.core(tile).y,
                         logical ? formatted(R"(,"logical_x":{},"logical_y":{})", logical->x, logical->y) : "");
    });
    std::string text = formatted(R"({{"note":{},"processor":"{}","cores":{},)", json::quoted(site.note),
                                 processor_of(place, layout), cores);
    if (place.x280) return text + x280_as_json(*place.x280) + "}";
    text += formatted(R"("kernel":{},"elf":{},"text_start":{},"text_bytes":{},"pcs":{})",
                      json::quoted(place.kernel ? place.kernel->source : ""),
                      json::quoted(place.kernel ? place.kernel->elf(place.hart) : ""), place.text_start,
                      place.text_bytes, json::numbers(place.pcs));
    if (place.queued_pc) text += formatted(R"(,"queued_pc":{})", *place.queued_pc);
    if (place.registers.empty()) return text + "}";
    return text + formatted(R"(,"registers":{},"local_ram":"{}"}})", json::numbers(place.registers),
                            as_digits(place.local_ram));
}

}  // namespace

std::string identity_of(const Place& place) {
    if (place.x280)
        return formatted("X280 {} {} {:x} {:x}", place.hart, place.x280->elf, place.x280->pc, place.x280->registers[1]);
    std::string identity = formatted("{} {}", place.hart, place.kernel ? place.kernel->elf(place.hart) : "");
    for (const u32 pc : place.pcs) identity += formatted(" {:x}", pc - place.text_start);
    return place.queued_pc ? formatted("{} {:x}", identity, *place.queued_pc - place.text_start) : identity;
}

void Findings::add(Finding finding) {
    std::string identity = formatted("{}/{}", finding.kind, finding.rule);
    for (const Finding::Site& site : finding.sites) identity += "\n" + identity_of(site.place);
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = by_identity_.try_emplace(identity, findings_.size());
    if (is_new) {
        findings_.push_back(std::move(finding));
        ++size_;
        has_news_ = true;
        return;
    }
    Finding& known = findings_[entry->second];
    // Cores run side by side. The first of them in the grid speaks for all, whichever thread came first.
    if (entry->second >= taken_ && !known.sites.empty() && finding.sites[0].place.tile < known.sites[0].place.tile)
        std::swap(known, finding);
    known.count += finding.count;
    for (size_t n = 0; n < known.sites.size(); ++n) known.sites[n].cores.merge(finding.sites[n].cores);
}

std::vector<Finding> Findings::take_news() {
    const std::scoped_lock lock(mutex_);
    has_news_ = false;
    return {findings_.begin() + std::ptrdiff_t(std::exchange(taken_, findings_.size())), findings_.end()};
}

std::vector<Finding> Findings::all() const {
    const std::scoped_lock lock(mutex_);
    return findings_;
}

void Findings::clear() {
    const std::scoped_lock lock(mutex_);
    findings_.clear();
    by_identity_.clear();
    size_ = taken_ = 0;
    has_news_ = false;
}

std::string as_json(const std::vector<Finding>& findings, const Layout* layout, bool is_final) {
    const auto one = [&](const Finding& finding) {
        return formatted(
            R"({{"kind":"{}","rule":"{}","severity":"{}","text":{},"help":{},"count":{},"operation":{},"sites":{}}})",
            finding.kind, finding.rule, kSeverities[u8(finding.severity)], json::quoted(finding.text),
            json::quoted(finding.help), finding.count, json::quoted(finding.operation),
            json::list(finding.sites, [&](const Finding::Site& site) { return site_as_json(site, *layout); }));
    };
    return formatted(R"({{"architecture":"{}","final":{},"findings":{}}})",
                     layout != nullptr ? layout->spec().name : "", is_final, json::list(findings, one));
}

std::string as_bare_text(const Finding& finding, const Layout* layout) {
    std::string text =
        formatted("tt-cpu: {}[{}]:", kSeverities[u8(std::min(finding.severity, Severity::kError))], finding.kind);
    if (finding.sites.empty()) return formatted("{} {}\n", text, finding.text);
    for (const Finding::Site& site : finding.sites) {
        const Place& place = site.place;
        const Coordinate core = layout->core(place.tile);
        text +=
            formatted(" chip {} ({}), core ({},{}), {}\n  pc {:#x} {} {}\n ", chip_of(place.tile), layout->spec().name,
                      core.x, core.y, processor_of(place, *layout), place.x280 ? place.x280->pc : place.pcs.front(),
                      place.kernel ? place.kernel->source : "", site.note);
    }
    return formatted("{} {}\n", text, finding.text);
}

}  // namespace ttcpu
