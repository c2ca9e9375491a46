#include "tools/findings/census.h"

#include "base/json.h"

namespace ttcpu {
namespace {

constexpr size_t kMostRememberedLaunches = 1 << 12;

}  // namespace

void Totals::count_launch(TileId core, u32 launch) {
    const std::scoped_lock lock(mutex_);
    if (starts_.size() > kMostRememberedLaunches && starts_.begin()->first.first != launch)
        starts_.erase(starts_.begin());
    Starts& starts = starts_[{launch, chip_of(core)}];
    if (++starts.of_core[core] > starts.most) {
        ++starts.most;
        ++launches_;
    }
    has_news_ = true;
}

void Totals::count_kernel(const std::string& source) {
    const std::scoped_lock lock(mutex_);
    kernels_.insert(source);
}

void Totals::count_unchecked(std::string_view what) {
    const std::scoped_lock lock(mutex_);
    if (unchecked_.emplace(what).second) has_news_ = true;
}

std::shared_ptr<Totals::Marks> Totals::marks_of(const std::string& elf, u32 text_bytes) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Marks>& marks = marks_[elf];
    if (!marks || marks->size() != text_bytes / 4) marks = std::make_shared<Marks>(text_bytes / 4);
    return marks;
}

Json Totals::take() {
    const std::scoped_lock lock(mutex_);
    has_news_ = false;
    Json ran = Json::object();
    for (const auto& [elf, marks] : marks_) {
        std::string flags;
        for (const std::atomic<bool>& mark : *marks) flags += mark ? '1' : '0';
        ran[elf] = flags;
    }
    return {{"launches", launches_},
            {"kernels", kernels_.size()},
            {"sources", kernels_},
            {"unchecked", unchecked_},
            {"ran", ran}};
}

Census::Census(const Scene& scene, Totals& totals, bool marks_instructions)
    : scene_(scene),
      totals_(totals),
      marks_instructions_(marks_instructions),
      tiles_(scene.machine.topology().tile_ids()) {
    scene.machine.attach(*this);
}

Census::~Census() {
    scene_.machine.detach(*this);
    scene_.for_each_worker([&](Worker& worker) { stop_marking(worker.id()); });
}

bool Census::is_go(HartTile& tile) const {
    return tile.node().kind == NodeKind::kWorker && !tile.harts().is_in_reset(metal::kBrisc) &&
           scene_.mailboxes(tile).is_go();
}

void Census::before_harts(TileId tile) {
    if (scene_.machine.topology().node(tile).kind == NodeKind::kEthernet) return note_ethernet();
    if (tiles_[tile].is_go || !is_go(scene_.machine.tile(tile))) return;
    tiles_[tile].is_go = true;
    note_launch(scene_.machine.tile(tile));
}

void Census::after_harts(TileId tile) {
    if (!tiles_[tile].is_go || is_go(scene_.machine.tile(tile))) return;
    tiles_[tile].is_go = false;
    stop_marking(tile);
}

void Census::after_round(std::span<const TileId> /*tiles*/) {
    for (u32 chip = 0; chip < scene_.machine.topology().chips() && !has_x280_; ++chip) {
        has_x280_ = scene_.machine.l2cpus(chip) != nullptr;
        if (has_x280_) totals_.count_unchecked("races between X280 harts");
    }
}

void Census::note_ethernet() {
    const auto count = [&](bool exists, std::atomic<bool>& is_counted, std::string_view what) {
        if (exists && !is_counted && !is_counted.exchange(true)) totals_.count_unchecked(what);
    };
    count(scene_.host.has_ethernet_routers(), has_counted_routers_, "the fabric");
    count(!scene_.machine.topology().card().far_dies.empty(), has_counted_ranks_, "races through another rank");
    count(scene_.host.has_ethernet_programs(), has_counted_ethernet_, "kernels on Ethernet cores");
}

void Census::note_launch(HartTile& worker) {
    const metal::Mailboxes boxes = scene_.mailboxes(worker);
    std::optional<u32> launch;
    for (u32 hart = 0; hart < metal::kProcessors; ++hart) {
        const metal::Launch::Processor processor = boxes.processor(hart);
        if (!processor.is_enabled) continue;
        const auto kernel = scene_.kernel(worker, hart);
        if (!kernel || kernel->is_service()) {
            totals_.count_unchecked(!kernel                 ? "kernels that the host was not seen to make"
                                    : kernel->is_dispatch() ? "dispatch"
                                                            : "the fabric");
            continue;
        }
        // A Metalium program has no number, so its first kernel's stands in.
        if (!launch) launch = boxes.operation() != 0 ? boxes.operation() : processor.kernel_id;
        totals_.count_kernel(kernel->source);
        if (!marks_instructions_ || !is_users_launch(boxes.operation(), scene_.host.name_of(boxes.operation())))
            continue;
        Marker& marker = tiles_[worker.id()].markers[hart];
        marker.marks = totals_.marks_of(kernel->elf(hart), processor.text_bytes);
        marker.text_start = processor.text_start;
        worker.harts().core(hart).listeners.add(marker);
    }
    if (launch) totals_.count_launch(worker.id(), *launch);
}

void Census::stop_marking(TileId tile) {
    for (u32 hart = 0; hart < metal::kProcessors && marks_instructions_; ++hart)
        scene_.machine.tile(tile).harts().core(hart).listeners.remove(tiles_[tile].markers[hart]);
}

void Census::Marker::before_instruction(riscv::Core& core, const riscv::Instruction& /*instruction*/) {
    const u32 index = (core.hart->pc - text_start) / 4;
    if (index < marks->size() && !(*marks)[index].load(std::memory_order_relaxed)) (*marks)[index] = true;
}

}  // namespace ttcpu
