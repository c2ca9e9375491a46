#include "host/requests.h"

#include "base/json.h"
#include "host/forks.h"
#include "host/rank_hooks.h"
#include "l2cpu/tile_group.h"
#include "tools/builds/progress.h"
#include "tools/metal/host_memory.h"
#include "tools/metal/mlir_runtime.h"

namespace ttcpu {
namespace {

metal::TensorLayout layout_from(const Json& json) {
    metal::TensorLayout layout{json.at("is_in_dram"), json.at("address"),     json.at("pages"),
                               json.at("page_bytes"), json.at("page_stride"), json.at("element_bits"),
                               json.at("shape"),      json.at("padded_shape")};
    if (const Json& tile = json.at("tiling"); !tile.is_null())
        layout.tiling = {tile[0], tile[1], tile[2], tile[3], tile[4]};
    if (const Json& shards = json.at("sharding"); !shards.is_null())
        layout.sharding = {shards.at("tensor"), shards.at("shard"), shards.at("banks"), shards.at("is_contiguous")};
    return layout;
}

l2cpu::TileGroup& l2cpus_of(const Json& request, Supervisor& supervisor) {
    Machine* const machine = supervisor.tools.machine();
    const u32 chip = request.at("chip");
    if (machine == nullptr || chip >= machine->topology().chips() || machine->l2cpus(chip) == nullptr)
        fail(FaultKind::kBadSetting, "no X280 cluster of chip {} is in use.", chip);
    return *machine->l2cpus(chip);
}

std::string answer(const Json& request, Supervisor& supervisor) {
    const std::string name = request.at("request");
    if (name == "report_to") compiler::progress().show_on(request.at("descriptor"));
    if (name == "take_findings") return supervisor.verdict.take_findings();
    if (name == "take_totals") return supervisor.verdict.take_totals();
    if (name == "take_non_finite") return supervisor.verdict.json_of(supervisor.tools.take_non_finite());
    if (name == "take_launches") return supervisor.tools.take_launches();
    if (name == "take_mlir_operations") return metal::take_mlir_operations();
    if (name == "run_card") return text_of(supervisor.tools.machine() == nullptr || supervisor.clock(true));
    if (name == "memory_history") return metal::memory_owners().history_json(optional_of<u64>(request.at("since")));
    if (name == "start_profile") return text_of(supervisor.tools.start_profile());
    if (name == "may_be_unset")
        return text_of(supervisor.tools.may_be_unset(request.at("is_in_dram"), request.at("address")));
    if (name == "holds_card") return text_of(supervisor.tools.machine() != nullptr);
    if (name == "has_parents_card") return text_of(forks::has_parents_card());
    if (name == "x280_idle_seconds") {
        const l2cpu::TileGroup& l2cpus = l2cpus_of(request, supervisor);
        return text_of(supervisor.clock(false) ? l2cpus.idle_seconds().value_or(-1) : 0.0);
    }
    if (name == "conclude") return text_of(supervisor.conclude(request.at("status")));

    if (name == "stop_profile")
        supervisor.tools.stop_profile();
    else if (name == "survive")
        supervisor.survive(optional_of<int>(request.at("signal")));
    else if (name == "report_to")
        supervisor.verdict.report_to(request.at("descriptor"));
    else if (name == "limit_time")
        supervisor.hang_watch.limit_time(optional_of<double>(request.at("seconds")));
    else if (name == "judge_read")
        supervisor.tools.judge_read(layout_from(request.at("layout")), request.at("reader"));
    else if (name == "count_unchecked")
        supervisor.verdict.totals().count_unchecked(request.at("what").get<std::string>());
    else if (name == "pace_x280")
        l2cpus_of(request, supervisor).pace(request.at("cluster"), request.at("on"));
    else if (name == "skip_barriers")
        skip_barriers(request.at("on"));
    else if (name == "fail_at_exit")
        supervisor.verdict.fail();
    else
        fail(FaultKind::kBadSetting, "there is no request '{}'.", name);
    return "null";
}

}  // namespace

std::string answer_request(const char* text, Supervisor& supervisor, const HoldingCard& holding_card) {
    const Json request = Json::parse(text);
    if (request.at("request") == "name_operations") {  // it comes with every operation, and must not wait for the card
        supervisor.host.name_operations(request.at("first"), request.at("name"));
        compiler::progress().name_operation(request.at("name"));
        metal::memory_owners().enter(request.at("name").get<std::string>());
        return "null";
    }
    std::string result;
    holding_card([&] { result = answer(request, supervisor); });
    return result;
}

}  // namespace ttcpu
