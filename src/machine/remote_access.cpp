#include "machine/remote_access.h"

#include "tiles/base_firmware.h"

namespace ttcpu {
namespace {

constexpr u32 kSubmissions = 0x1'1080, kCompletions = 0x1'1200, kBuffers = 0x1'2000;
constexpr u32 kEntries = 4, kBufferBytes = 1024, kPieceBytes = 32 * 1024;

// In each queue.
constexpr u32 kWritesTaken = 0, kWritesDone = 4, kReadsTaken = 8, kReadsDone = 12, kErrors = 16;
constexpr u32 kWriteIndex = 0x20, kReadIndex = 0x30, kFirstEntry = 0x40;

// A request's flags.
constexpr u32 kWrite = 1 << 0, kRead = 1 << 2, kReadData = 1 << 3, kInHostMemory = 1 << 4, kBlock = 1 << 6,
              kBroadcast = 1 << 7, kOnNoc1 = 1 << 9, kOrdered = 1 << 12, kUnreachable = 1U << 31;

struct Request {
    u64 target;  // from the lowest bit: an address, a tile's X and Y, and a chip's
    u32 data_or_bytes, flags;
    u16 rack_and_shelf;
    std::array<u16, 5> reserved;
    u32 host_address;
};
static_assert(sizeof(Request) == 32);

/// What precedes a broadcast's data, as UMD's ethernet_broadcast.cpp makes it. A set bit leaves something out.
struct Exclusions {
    std::array<u32, 3> shelves;
    u32 chips, rows_and_columns;
    std::array<u32, 3> reserved;

    [[nodiscard]] bool spare_chip(u32 address) const {
        const u32 rack = field(address, 0, 8), shelf = field(address, 8, 8) + rack % 4;
        const u32 chip = 8 * field(address, 16, 8) + field(address, 24, 8);
        return rack / 4 >= shelves.size() || shelf >= 32 || chip >= 32 || flag(shelves[rack / 4], shelf) ||
               flag(chips, chip);
    }

    /// With bit 15, the workers' rows are numbered as if the disabled ones came last.
    [[nodiscard]] bool spare_tile(const Floorplan& chip, Node node) const {
        const bool is_renumbered = flag(rows_and_columns, 15) && node.kind == NodeKind::kWorker;
        const u32 row =
            is_renumbered ? chip.spec().worker_rows[node.index / chip.spec().worker_columns.size()] : node.place.y;
        return flag(rows_and_columns, row) || flag(rows_and_columns, 16 + node.place.x);
    }
};
static_assert(sizeof(Exclusions) == 32);

/// This rank's chips that links which are up lead to, the nearest first.
std::vector<u32> chips_in_reach(const CardSpec& card, u32 start) {
    std::vector<u32> reached{start};
    for (size_t n = 0; n < reached.size(); ++n)
        for (const Link& link : card.links) {
            if (!link.is_up || (link.one.chip != reached[n] && link.other.chip != reached[n])) continue;
            const u32 far = link.one.chip == reached[n] ? link.other.chip : link.one.chip;
            if (!card.is_far(far) && std::ranges::count(reached, far) == 0) reached.push_back(far);
        }
    return reached;
}

class Service {
public:
    Service(Chips& chips, Scheduler& scheduler, TileId tile)
        : chips_(chips),
          scheduler_(scheduler),
          gateway_(chips.chip(chip_of(tile))),
          l1_(chips.tile(tile).harts().l1()),
          in_reach_(chips_in_reach(chips.topology.card(), chip_of(tile))) {}

    void run() {
        while (waiting(kSubmissions) != 0) {
            const u32 slot = word(kSubmissions + kReadIndex) % kEntries;
            auto request = read_as<Request>(entry(kSubmissions, slot));
            const u32 kind = request.flags & ~(kInHostMemory | kBlock | kOnNoc1 | kOrdered);
            if (kind != kRead && (kind & ~kBroadcast) != kWrite)
                fail(FaultKind::kUnimplemented, "tt-cpu does not implement remote requests with flags {:#x}.",
                     request.flags);
            if (kind == kRead && waiting(kCompletions) >= kEntries) return;
            const bool arrived = kind == kRead ? read(request) : carry(request, slot);
            add(kSubmissions + (kind == kRead ? kReadsTaken : kWritesTaken));
            add(kSubmissions + (kind == kRead ? kReadsDone : kWritesDone));
            if (!arrived) add(kSubmissions + kErrors);
            add(kSubmissions + kReadIndex, 2 * kEntries - 1);
        }
    }

private:
    [[nodiscard]] u32 word(u32 address) const { return read_as<u32>(l1_.for_reading(address, 4)); }
    void add(u32 address, u32 mask = ~0U) { write_as(l1_.for_writing(address, 4), (word(address) + 1) & mask); }
    [[nodiscard]] u32 waiting(u32 queue) const {
        return (word(queue + kWriteIndex) - word(queue + kReadIndex)) % (2 * kEntries);
    }
    u8* entry(u32 queue, u32 slot) {
        return l1_.for_writing(queue + kFirstEntry + slot * sizeof(Request), sizeof(Request));
    }

    bool read(Request& request) {
        const u32 slot = word(kCompletions + kWriteIndex) % kEntries;
        const bool arrived = carry(request, slot);
        request.flags = kReadData | (request.flags & (kBlock | kInHostMemory)) | (arrived ? 0 : kUnreachable);
        write_as(entry(kCompletions, slot), request);
        add(kCompletions + kWriteIndex, 2 * kEntries - 1);
        return arrived;
    }

    /// Moves the data, which is in the request, in the buffer at `slot`, or in the host's memory.
    bool carry(Request& request, u32 slot) {
        if ((request.flags & kBroadcast) != 0) return broadcast(request);
        const auto place = u32(request.target >> 48);
        const u32 address = request.rack_and_shelf | field(place, 0, 6) << 16 | field(place, 6, 6) << 24;
        const auto found =
            std::ranges::find(in_reach_, address, [&](u32 n) { return chips_.chip(n).floorplan.die().address; });
        if (found == in_reach_.end()) return false;
        const u32 bytes = request.data_or_bytes;
        const auto access = [&](u32 offset, void* data, u32 count) {
            this->access(chips_.chip(*found), request, field(u32(request.target >> 36), 0, 12), offset, data, count);
        };
        if ((request.flags & kBlock) == 0) {
            access(0, &request.data_or_bytes, 4);
        } else if ((request.flags & kInHostMemory) == 0) {
            require_defined(bytes <= kBufferBytes, "A remote request is longer than the Ethernet firmware's buffer.");
            access(0, l1_.for_writing(kBuffers + slot * kBufferBytes, bytes), bytes);
        } else {
            in_pieces(request, 0, access);
        }
        return true;
    }

    bool broadcast(const Request& request) {
        require_defined((request.flags & kInHostMemory) != 0 && request.data_or_bytes >= sizeof(Exclusions),
                        "A remote broadcast has no header in the host's memory.");
        Exclusions exclusions{};
        gateway_.pcie.read(in_host(request), &exclusions, sizeof exclusions);
        Request on_noc0 = request;
        on_noc0.flags &= ~kOnNoc1;
        in_pieces(request, sizeof exclusions, [&](u32 offset, void* data, u32 bytes) {
            for (const u32 number : in_reach_) {
                Chip& chip = chips_.chip(number);
                if (exclusions.spare_chip(chip.floorplan.die().address)) continue;
                const auto write = [&](Node node) {
                    if (!exclusions.spare_tile(chip.floorplan, node))
                        access(chip, on_noc0, packed(node.place), offset, data, bytes);
                };
                std::ranges::for_each(chip.floorplan.hart_tiles(), write);
                for (const auto& bank : chip.floorplan.spec().dram)
                    for (const Coordinate place : bank) write({.kind = NodeKind::kDram, .place = place});
            }
        });
        return true;
    }

    [[nodiscard]] u64 in_host(const Request& request) const {
        return gateway_.floorplan.spec().host_link.host_window + request.host_address;
    }

    /// Passes a block in the host's memory, after its header, to or from `access`.
    template <class Access>
    void in_pieces(const Request& request, u32 header, Access access) {
        std::vector<u8> piece;
        for (u32 done = header; done < request.data_or_bytes;) {
            const u32 bytes = std::min(request.data_or_bytes - done, kPieceBytes);
            piece.resize(bytes);
            if ((request.flags & kWrite) != 0) gateway_.pcie.read(in_host(request) + done, piece.data(), bytes);
            access(done - header, piece.data(), bytes);
            if ((request.flags & kRead) != 0) gateway_.pcie.write(in_host(request) + done, piece.data(), bytes);
            done += bytes;
        }
    }

    void access(Chip& chip, const Request& request, u32 coordinates, u32 offset, void* data, u32 bytes) {
        const u32 noc = u32((request.flags & kOnNoc1) != 0);
        const u64 address = request.target % (u64{1} << 36) + offset;
        try {
            const Node node = chip.floorplan.find(noc, coordinates);
            if ((request.flags & kRead) != 0) return chip.read(noc, node, address, data, bytes);
            chip.write(node, address, data, bytes);
            chip.tools.probes.tell(Probe::kNoc, &Listener::on_direct_write, chip.floorplan.chip(),
                                   l2cpu::Spot{node, address}, bytes);
            if (node.has_harts()) scheduler_.touch(chip.floorplan.id(node));
        } catch (Fault& fault) {
            fault.chip = chip.floorplan.chip();
            throw;
        }
    }

    Chips& chips_;
    Scheduler& scheduler_;
    Chip& gateway_;
    WatchedMemory& l1_;
    std::vector<u32> in_reach_;
};

}  // namespace

void serve_remote_access(Chips& chips, Scheduler& scheduler, TileId tile, u64 address) {
    if (address != kSubmissions + kWriteIndex && address != kCompletions + kReadIndex) return;
    const auto cable = chips.topology.peer(tile);
    if (cable && cable->is_up && base_firmware::routes_requests(chips.topology.floorplan(chip_of(tile))))
        Service(chips, scheduler, tile).run();
}

}  // namespace ttcpu
