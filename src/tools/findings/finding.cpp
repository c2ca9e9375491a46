#include "tools/findings/finding.h"

#include <set>
#include <utility>

#include "base/json.h"
#include "tiles/hart_tile.h"

namespace ttcpu {
namespace {

constexpr std::string_view kSeverities[] = {"note", "warning", "error", "fatal"};

std::string_view processor_of(const Place& place, const Topology& topology) {
    return processor_name(topology.node(place.tile).kind, place.hart);
}

std::string as_digits(const std::vector<u8>& bytes) {
    std::string text;
    for (const u8 byte : bytes) text += formatted("{:02x}", byte);
    return text;
}

Json core_as_json(TileId tile, std::optional<Coordinate> logical, const Topology& topology) {
    Json core{{"chip", topology.number_of(chip_of(tile))}, {"x", topology.core(tile).x}, {"y", topology.core(tile).y}};
    if (logical) core.update({{"logical_x", logical->x}, {"logical_y", logical->y}});
    return core;
}

Json place_as_json(const Place& place) {
    if (const auto& x280 = place.x280) {
        return {{"elf", x280->elf},
                {"text_start", x280->entry},
                {"text_bytes", kLongestX280Image},
                {"pcs", Json::array({x280->pc})},
                {"registers", x280->registers},
                {"x280_stack", as_digits(x280->stack)}};
    }
    Json json{{"kernel", place.kernel ? place.kernel->source : ""},
              {"elf", place.kernel ? place.kernel->elf(place.hart) : ""},
              {"text_start", place.text_start},
              {"text_bytes", place.text_bytes},
              {"pcs", place.pcs}};
    if (place.queued_pc) json["queued_pc"] = *place.queued_pc;
    if (!place.registers.empty())
        json.update({{"registers", place.registers}, {"local_ram", as_digits(place.local_ram)}});
    return json;
}

Json site_as_json(const Finding::Site& site, const Topology& topology) {
    Json json = place_as_json(site.place);
    json["note"] = site.note;
    json["processor"] = processor_of(site.place, topology);
    json["cores"] =
        list_of(site.cores, [&](const auto& core) { return core_as_json(core.first, core.second, topology); });
    return json;
}

u32 launch_of(const Finding& finding) { return finding.sites.empty() ? 0 : finding.sites[0].place.operation; }

/// It is the user, too, who puts two operations together.
bool is_users(const Finding& finding) {
    return is_users_launch(launch_of(finding), finding.operation) ||
           std::ranges::any_of(finding.sites, [&](const Finding::Site& site) {
               return site.place.kernel && site.place.operation != launch_of(finding);
           });
}

}  // namespace

bool is_users_launch(u32 operation, std::string_view name) {
    return operation == 0 || name.starts_with("ttnn.generic_op ");
}

std::string identity_of(const Place& place) {
    if (place.x280)
        return formatted("X280 {} {} {:x} {:x}", place.hart, place.x280->elf, place.x280->pc, place.x280->registers[1]);
    std::string identity = formatted("{} {}", place.hart, place.kernel ? place.kernel->elf(place.hart) : "");
    for (const u32 pc : place.pcs) identity += formatted(" {:x}", pc - place.text_start);
    return place.queued_pc ? formatted("{} {:x}", identity, *place.queued_pc - place.text_start) : identity;
}

void Findings::add(Finding finding) {
    std::string identity = formatted("{}/{} {}", finding.kind, finding.rule, is_users(finding));
    for (const Finding::Site& site : finding.sites) identity += "\n" + identity_of(site.place);
    const u32 launch = finding.last_launch = launch_of(finding);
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
    known.last_launch = launch;
    for (size_t n = 0; n < known.sites.size(); ++n) known.sites[n].cores.merge(finding.sites[n].cores);
}

std::vector<Finding> Findings::take_news() {
    const std::scoped_lock lock(mutex_);
    has_news_ = false;
    const size_t old = std::exchange(taken_, findings_.size());
    std::set<u32> launches;
    for (size_t n = old; n < findings_.size(); ++n) launches.insert(launch_of(findings_[n]));
    std::vector<Finding> news;
    for (size_t n = 0; n < findings_.size(); ++n)
        if (n >= old || launches.contains(findings_[n].last_launch)) news.push_back(findings_[n]);
    return news;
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

Json as_json(const std::vector<Finding>& findings, const Topology* topology) {
    const auto one = [&](const Finding& finding) -> Json {
        return {{"kind", finding.kind},
                {"rule", finding.rule},
                {"severity", kSeverities[u8(finding.severity)]},
                {"text", finding.text},
                {"help", finding.help},
                {"count", finding.count},
                {"operation", finding.operation},
                {"launches", Json::array({launch_of(finding), finding.last_launch})},
                {"is_users", is_users(finding)},
                {"sites", list_of(finding.sites, [&](const auto& site) { return site_as_json(site, *topology); })}};
    };
    return {{"architecture", topology != nullptr ? topology->spec().name : ""}, {"findings", list_of(findings, one)}};
}

std::string as_bare_text(const Finding& finding, const Topology* topology) {
    std::string text =
        formatted("tt-cpu: {}[{}]:", kSeverities[u8(std::min(finding.severity, Severity::kError))], finding.kind);
    if (finding.sites.empty()) return formatted("{} {}\n", text, finding.text);
    for (const Finding::Site& site : finding.sites) {
        const Place& place = site.place;
        const Coordinate core = topology->core(place.tile);
        text += formatted(" chip {} ({}), core ({},{}), {}\n  pc {:#x} {} {}\n ",
                          topology->number_of(chip_of(place.tile)), topology->spec().name, core.x, core.y,
                          processor_of(place, *topology), place.x280 ? place.x280->pc : place.pcs.front(),
                          place.kernel ? place.kernel->source : "", site.note);
    }
    return formatted("{} {}\n", text, finding.text);
}

}  // namespace ttcpu
