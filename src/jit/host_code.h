// The memory that a compiler's code runs in. It starts with the way in from C++.
#pragma once

#include "base/fault.h"
#include "base/mapping.h"
#include "jit/region_compiler.h"

namespace ttcpu::jit {

#if defined(__x86_64__)
constexpr bool kHostIsX86 = true;
#else
constexpr bool kHostIsX86 = false;
#endif

/// `Interface` is that of one kind of core.
template <class Interface>
class HostCode : public Interface {
public:
    /// Up to 512 MiB mostly lands where a direct call reaches the library.
    HostCode(size_t bytes, u32 patience) : code_(bytes, Mapping::Use::kCode), patience_(patience) {}

    [[nodiscard]] u32 patience() const override { return patience_; }
    [[nodiscard]] bool is_crowded() const override { return used_ > code_.size() / 2; }
    void clear() override { used_ = entry_bytes_; }

protected:
    [[nodiscard]] const u8* start() const { return code_.data(); }
    [[nodiscard]] const u8* end() const { return code_.data() + used_; }
    [[nodiscard]] Plan plan_for(const riscv::Translation& translation) const {
        return plan_region(translation, patience_ == 0);
    }

    /// The way in takes the core and the code to run. `set_registers` finds the core in rbp.
    void add_entry(const std::function<void(x86::Assembler&)>& set_registers) {
        x86::Assembler code(start());
        for (const x86::Register reg : kSavedRegisters) code.push(reg);
        code.mov(x86::rbp, x86::rdi);
        set_registers(code);
        code.jmp(x86::rsi);
        append(code.finish());
        entry_bytes_ = used_;
    }

    /// The compiler's origin is `end()`.
    void add(RegionCompiler& compiler, riscv::Translation& translation) {
        const u8* const origin = end();
        const auto entries = compiler.compile();
        append(compiler.finish());
        for (const auto& [word, offset] : entries)
            translation.entry(word).store(origin + offset, std::memory_order_release);
    }

private:
    void append(const std::vector<u8>& code) {
        if (used_ + code.size() > code_.size())
            fail(FaultKind::kHostResource, "compiled RISC-V code outgrew {} MiB.", code_.size() >> 20);
        std::memcpy(code_.data() + used_, code.data(), code.size());
        used_ += round_up(u32(code.size()), 64);
    }

    Mapping code_;
    u32 patience_;
    size_t used_ = 0, entry_bytes_ = 0;
};

}  // namespace ttcpu::jit
