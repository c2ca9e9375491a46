// One session with GDB. It lasts as long as the process, while machines come and go.
#pragma once

#include <functional>

#include "tools/findings/scene.h"

namespace ttcpu::debug {

/// What GDB prints before it stops at a finding.
inline std::string headline_of(const Finding& finding) {
    return formatted("error[{}]: {}\n", finding.kind, finding.text);
}

class Session {
public:
    virtual ~Session() = default;

    /// `at_rest` is called wherever the card could be held.
    virtual void attach(const Scene& scene, std::function<void()> at_rest) = 0;
    virtual void detach() = 0;

    /// Holds the card at the finding's site, until GDB lets it go.
    virtual void stop_at(const Finding& finding) = 0;

    /// Call after each stretch of running.
    virtual void hear_user(bool is_quiet) = 0;
    virtual void on_exit(int status) = 0;
};

}  // namespace ttcpu::debug
