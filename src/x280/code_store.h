// The instruction caches of a cluster's harts, in regions of about one function that they share.
// A hart fetches a region whole when it first gets there, and then holds it, whatever is written, until its fence.i.
#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/archive.h"
#include "riscv/translation.h"
#include "x280/bus.h"
#include "x280/compiler.h"

namespace ttcpu::x280 {

constexpr u32 kHarts = 4;

/// A region within one page.
struct Code {
    u64 start;  // physical
    riscv::Region region;
    std::array<u64, kHarts> fetched_at{};           // by the store's count of fetches
    std::optional<riscv::Translation> translation;  // if there is a compiler
    bool has_mark = false;                          // then it is not compiled
};

/// The places that a hart has gone to since its fence.i, by their physical addresses.
struct Jumps {
    static constexpr u32 kEntries = 16 * 1024;

    struct alignas(32) Entry {
        u64 key;
        u64 offset;  // in the region
        const std::atomic<const u8*>* native;
        Code* code;
    };

    static constexpr size_t index(u64 physical) { return physical / 2 % kEntries; }
    void forget();

    u64 tag = 1;  // a key is an address plus this. Its bits above an address count the fences
    std::array<Entry, kEntries> entries{};
};

class CodeStore {
public:
    /// Places in a page, by halves of a word. They hold for every page, so they need no translation.
    using Marks = std::bitset<kPageBytes / 2>;
    static constexpr size_t mark_of(u64 address) { return address % kPageBytes / 2; }

    /// The compiler may be null.
    explicit CodeStore(std::unique_ptr<Compiler> compiler) : compiler_(std::move(compiler)) {}

    /// Null if the instruction there cannot be fetched, or ends in the next page.
    const Jumps::Entry* find(u32 hart, u64 physical, Bus& bus) {
        const Jumps::Entry& known = jumps_[hart].entries[Jumps::index(physical)];
        return known.key == physical + jumps_[hart].tag ? &known : add_jump(hart, physical, bus);
    }

    /// fence.i.
    void fence(u32 hart);

    /// For a debugger: `Core::run` pauses before these.
    void set_marks(const Marks& marks);
    [[nodiscard]] bool is_marked(u64 pc) const { return marks_[mark_of(pc)]; }

    [[nodiscard]] const Jumps& jumps(u32 hart) const { return jumps_[hart]; }
    [[nodiscard]] NativeEntry native_entry() const { return compiler_->entry(); }
    void compile(Code& code, const Core& core);

    void transfer(Archive& archive);

private:
    using Page = std::vector<std::unique_ptr<Code>>;

    const Jumps::Entry* add_jump(u32 hart, u64 physical, Bus& bus);
    [[nodiscard]] Code* held(u32 hart, const Page& page, u64 physical) const;
    Code* fetch(Page& page, u64 physical, Bus& bus);
    [[nodiscard]] bool is_held_by(const Code& code, u32 hart) const {
        return code.fetched_at[hart] > counts_.fenced_at[hart];
    }
    [[nodiscard]] bool has_mark(const Code& code) const;
    void start_translation(Code& code) const;

    struct Counts {
        u64 fetches;
        std::array<u64, kHarts> fenced_at;
    };

    std::unique_ptr<Compiler> compiler_;
    std::unordered_map<u64, Page> pages_;
    Counts counts_{};
    Marks marks_;
    std::array<Jumps, kHarts> jumps_;
};

/// An instruction of two or four bytes.
riscv::Instruction decode(u32 word);
constexpr bool is_compressed(u32 word) { return (word & 3) != 3; }

}  // namespace ttcpu::x280
