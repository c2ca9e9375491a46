// A thread's registers, as the kernel saves them for a signal handler.
#pragma once

#include <ucontext.h>

#include <array>
#include <type_traits>

#include "base/types.h"

namespace ttcpu::driver {

class SavedRegisters {
public:
    using Word = std::make_unsigned_t<greg_t>;
    using Vector = std::array<u8, 64>;

    explicit SavedRegisters(ucontext_t& context) : saved_(context.uc_mcontext) {}

    /// Registers are numbered as in instructions.
    [[nodiscard]] Word& general(u32 number) const;
    [[nodiscard]] Word& pc() const { return word(REG_RIP); }
    [[nodiscard]] Word& flags() const { return word(REG_EFL); }

    [[nodiscard]] Vector vector(u32 number) const;
    void set_vector(u32 number, const Vector& value) const;

private:
    [[nodiscard]] Word& word(int place) const { return reinterpret_cast<Word&>(saved_.gregs[place]); }
    template <class Visit>
    void for_each_part(u32 number, Visit visit) const;

    mcontext_t& saved_;
};

}  // namespace ttcpu::driver
