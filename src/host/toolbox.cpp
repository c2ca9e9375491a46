#include "host/toolbox.h"

#include <link.h>

#include "host/python_host.h"
#include "tools/metal/host_hooks.h"
#include "tools/metal/host_memory.h"
#include "tools/metal/mlir_runtime.h"

namespace ttcpu {
namespace {

std::unique_ptr<debug::Session> start_session(u16 port, const ToolSettings& settings) {
    const int socket = debug::await_gdb(port, settings.gdb_command);
    return std::make_unique<debug::Session>(socket, !settings.gdb_follows_x280);
}

/// ttnn's, or the one inside JAX's plug-in. A program such as tt-exalens drives the card without any.
bool has_any_metal() {
    const auto is_metal = [](dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
        const std::string_view path = library->dlpi_name;
        return int(path.ends_with("/libtt_metal.so") || path.ends_with("/libtt.so"));
    };
    return dl_iterate_phdr(is_metal, nullptr) != 0;
}

}  // namespace

void Toolbox::attach(Machine& machine, const ToolSettings& settings, const std::function<void()>& at_rest) {
    machine_ = &machine;
    settings_ = settings;
    if (!hears_host_) {
        metal::memory_owners().ask_otherwise(python::present_call);
        hears_host_ = settings.memory_map && metal::listen_to_host(host_, settings.checks);
        hears_mlir_runtime_ = *hears_host_ && metal::listen_to_mlir_runtime(host_);
    }
    if (hears_mlir_runtime_ && (settings.checks_numerics || settings.covers))
        fail(FaultKind::kBadSetting,
             "{} follows a program's own calls of ttnn, and JAX makes none; run JAX without it.",
             settings.covers ? "--coverage" : "--check-numerics");
    if (hears_mlir_runtime_ && settings.checks) totals_.count_unchecked("unset values in arrays that JAX reads back");
    if (settings.shuffle_seed && !has_any_metal()) machine.set_policy(&lag_.emplace(*settings.shuffle_seed));
    if (!*hears_host_ || !settings.memory_map) return;
    attached_ = std::make_unique<Attached>(machine, *settings.memory_map, host_);
    Scene& scene = attached_->scene;
    if (settings.checks || settings.checks_numerics)
        attached_->checker.emplace(scene, findings_, check::Options{settings.checks, settings.checks_numerics});
    if (settings.checks) scene.use_of = std::bind_front(&check::Checker::use_of, &*attached_->checker);
    if (settings.checks || settings.covers) attached_->census.emplace(scene, totals_, settings.covers);
    machine.attach(bad_releases_);
    if (settings.shuffle_seed) machine.set_policy(&attached_->shuffle.emplace(scene, *settings.shuffle_seed));
    switch_timing();
    if (!settings.gdb_port) return;
    if (!debugger_) debugger_ = start_session(*settings.gdb_port, settings);
    debugger_->attach(scene, at_rest);
}

void Toolbox::detach() {
    if (debugger_) debugger_->detach();
    attached_.reset();
    machine_ = nullptr;
}

void Toolbox::check_none_is_missed() const {
    const bool is_wanted = settings_.checks || settings_.checks_numerics || (settings_.shuffle_seed && !lag_) ||
                           settings_.gdb_port || settings_.profiles || settings_.covers;
    if (attached_ || !is_wanted || machine_->counters(std::nullopt).riscv_instructions == 0) return;
    fail(FaultKind::kBadSetting,
         "--check, --check-numerics, --coverage, --shuffle, --gdb and --profile need a TT-Metal that tt-cpu knows: "
         "the installed ttnn's, or that of the plug-in that `ttcpu[jax]` installs.");
}

bool Toolbox::abandon_kernels(std::optional<TileId> faulted) {
    const auto abandoned = attached_->rescue.abandon_kernels(faulted);
    if (!abandoned) return false;
    for (const TileId tile : *abandoned) {
        if (attached_->checker) attached_->checker->abandon(tile);
        machine_->policy().abandon(tile);
    }
    return true;
}

std::string Toolbox::start_profile() {
    if (machine_ != nullptr && !attached_)
        return "it needs the TT-Metal of ttnn or of JAX's plug-in, in a version that tt-cpu knows";
    const ToolSettings chosen = machine_ != nullptr ? settings_ : read_configuration().tools;
    if (chosen.shuffle_seed) return "the timing model sets the schedule, so it cannot run with --shuffle";
    ++open_profiles_;
    switch_timing();
    return "";
}

void Toolbox::stop_profile() {
    if (open_profiles_ != 0) --open_profiles_;
    switch_timing();
}

void Toolbox::switch_timing() {
    const bool is_wanted = open_profiles_ != 0 || settings_.profiles;
    metal::memory_owners().keep_history(is_wanted);
    metal::keep_mlir_operations(is_wanted);
    if (!attached_ || is_wanted == keeps_time()) return;
    if (is_wanted) {
        machine_->set_policy(&attached_->timing.emplace(attached_->scene, launches_));
    } else {
        machine_->set_policy(nullptr);
        attached_->timing.reset();
    }
}

bool Toolbox::may_be_unset(bool is_in_dram, u64 address) {
    return attached_ && attached_->checker && attached_->checker->may_be_unset(is_in_dram, address);
}

void Toolbox::judge_read(metal::TensorLayout layout, const std::string& reader) {
    if (!attached_ || !attached_->checker) return;
    if (const auto pages = metal::TensorPages::of(std::move(layout)))
        return attached_->checker->judge_read(*pages, reader);
    totals_.count_unchecked("the host's read of a tensor whose layout is not understood");
}

std::vector<Finding> Toolbox::take_non_finite() {
    if (!attached_ || !attached_->checker) return {};
    return attached_->checker->take_non_finite();
}

}  // namespace ttcpu
