#include "tiles/policy.h"

#include "tiles/hart_tile.h"

namespace ttcpu {

u64 Policy::run_harts(HartTile& tile, u64 quantum) { return tile.take_regular_turns(quantum); }

void Policy::on_issue(HartTile& tile, const noc::Request& request) { tile.carry_out(request); }

void Policy::on_read_served(HartTile& tile, const noc::Packet& request) {
    tile.complete(request, noc::packets_in(tile.noc_spec(), request));
}

void Policy::on_link_write(HartTile& tile, const noc::Packet& packet) { tile.post(packet); }

}  // namespace ttcpu
