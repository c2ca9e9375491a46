#include "x280/code_store.h"

#include <algorithm>

#include "x280/compressed.h"

namespace ttcpu::x280 {
namespace {

/// Fetches each line of a page once, when an instruction needs it.
class PageFetcher {
public:
    PageFetcher(u64 page, Bus& bus) : page_(page), bus_(bus) {}

    /// The instruction at that half of the page.
    std::optional<u32> word_at(u32 half) {
        if (!has(half)) return std::nullopt;
        if (is_compressed(halves_[half])) return halves_[half];
        return has(half + 1) ? std::optional(read_as<u32>(&halves_[half])) : std::nullopt;
    }

    bool has_words_of(const Code& code) {
        const auto first = u32(code.start - page_) / 2;
        for (u32 word = 0; word < code.region.words.size(); ++word)
            if (code.region.holds(word) && word_at(first + word) != code.region.words[word]) return false;
        return true;
    }

private:
    static constexpr u32 kHalvesInLine = kLineBytes / 2;

    bool has(u32 half) {
        if (half >= halves_.size()) return false;
        const u32 line = half / kHalvesInLine;
        if (!is_fetched_[line])
            is_fetched_[line] = bus_.fetch(page_ + u64{line} * kLineBytes,
                                           reinterpret_cast<u8*>(&halves_[size_t{line} * kHalvesInLine]));
        return is_fetched_[line];
    }

    u64 page_;
    Bus& bus_;
    std::array<bool, kPageBytes / kLineBytes> is_fetched_{};
    std::array<u16, kPageBytes / 2> halves_;
};

bool has_instruction_at(const Code& code, u64 physical) { return code.region.holds((physical - code.start) / 2); }

template <class Item>
void transfer_all(Archive& archive, std::vector<Item>& items) {
    size_t count = items.size();
    archive.plain(count);
    items.resize(count);
    for (Item& item : items) archive.plain(item);
}

}  // namespace

riscv::Instruction decode(u32 word) {
    if (!is_compressed(word)) return riscv::decode(word, riscv::kRv64);
    riscv::Instruction instruction = riscv::decode(expand(word), riscv::kRv64);
    if (instruction.op == riscv::Op::kIllegal) instruction.imm = i32(word);
    instruction.is_compressed = 1;
    return instruction;
}

void Jumps::forget() {
    tag += u64{1} << kPhysicalBits;
    if (tag >> kPhysicalBits == 0) entries.fill({});
}

void CodeStore::fence(u32 hart) {
    counts_.fenced_at[hart] = counts_.fetches;
    jumps_[hart].forget();
}

const Jumps::Entry* CodeStore::add_jump(u32 hart, u64 physical, Bus& bus) {
    Page& page = pages_[page_of(physical)];
    Code* code = held(hart, page, physical);
    if (code == nullptr) {
        code = fetch(page, physical, bus);
        if (code == nullptr) return nullptr;
        code->fetched_at[hart] = ++counts_.fetches;
    }
    const u64 offset = physical - code->start;
    Jumps::Entry& entry = jumps_[hart].entries[Jumps::index(physical)];
    entry = {physical + jumps_[hart].tag, offset,
             code->translation ? &code->translation->entry(u32(offset / 2)) : nullptr, code};
    return &entry;
}

// Regions may overlap. The first one fetched is chosen, so the answer stays the same until the next fence.
Code* CodeStore::held(u32 hart, const Page& page, u64 physical) const {
    Code* first = nullptr;
    for (const auto& code : page)
        if (is_held_by(*code, hart) && has_instruction_at(*code, physical) &&
            (first == nullptr || code->fetched_at[hart] < first->fetched_at[hart]))
            first = code.get();
    return first;
}

Code* CodeStore::fetch(Page& page, u64 physical, Bus& bus) {
    PageFetcher fetcher(page_of(physical), bus);
    for (auto known = page.begin(); known != page.end();) {
        const Code& code = **known;
        const bool is_there = has_instruction_at(code, physical);
        if (is_there && fetcher.has_words_of(code)) return known->get();
        bool is_kept = !is_there;
        for (u32 hart = 0; hart < kHarts; ++hart) is_kept |= is_held_by(code, hart);
        known = is_kept ? known + 1 : page.erase(known);
    }
    const u32 entry = physical % kPageBytes / 2;
    riscv::Region region =
        riscv::discover_compressed_region(entry, kPageBytes / 2, decode, [&](u32 at) { return fetcher.word_at(at); });
    if (region.words.empty()) return nullptr;
    Code& code = *page.emplace_back(std::make_unique<Code>());
    code.start = physical - u64{2} * region.entry;
    code.region = std::move(region);
    start_translation(code);
    return &code;
}

bool CodeStore::has_mark(const Code& code) const {
    for (u32 word = 0; word < code.region.words.size(); ++word)
        if (is_marked(code.start + u64{2} * word) && code.region.holds(word)) return true;
    return false;
}

void CodeStore::set_marks(const Marks& marks) {
    if (marks == marks_) return;
    marks_ = marks;
    for (const auto& [start, page] : pages_)
        for (const auto& one : page)
            if (one->has_mark != has_mark(*one)) start_translation(*one);
    for (Jumps& jumps : jumps_) jumps.forget();
}

void CodeStore::start_translation(Code& code) const {
    code.has_mark = marks_.any() && has_mark(code);
    if (compiler_) code.translation.emplace(code.region, riscv::Target{}, compiler_->patience(), nullptr);
}

void CodeStore::compile(Code& code, const Core& core) {
    if (compiler_->is_crowded()) {
        compiler_->clear();
        for (const auto& [start, page] : pages_)
            for (const auto& one : page) start_translation(*one);
        for (Jumps& jumps : jumps_) jumps.forget();
    }
    compiler_->compile(code, core);
}

void CodeStore::transfer(Archive& archive) {
    archive.plain(counts_);
    std::vector<std::array<u64, 2>> sizes;
    sizes.reserve(pages_.size());
    for (const auto& [start, page] : pages_) sizes.push_back({start, page.size()});
    std::ranges::sort(sizes);
    transfer_all(archive, sizes);
    if (archive.restores()) {
        pages_.clear();
        for (Jumps& jumps : jumps_) jumps.forget();
    }
    for (const auto [start, size] : sizes) {
        pages_[start].resize(size);
        for (auto& code : pages_[start]) {
            if (archive.restores()) code = std::make_unique<Code>();
            archive.plain(code->start);
            archive.plain(code->fetched_at);
            archive.plain(code->region.entry);
            archive.plain(code->region.word_bytes);
            transfer_all(archive, code->region.words);
            transfer_all(archive, code->region.instructions);
            if (archive.restores()) start_translation(*code);
        }
    }
}

}  // namespace ttcpu::x280
