// What Metalium's host headers need of tt_stl, UMD and nlohmann/json, whose own headers are in no wheel.
// Names and layouts are those that libtt_metal.so of ttnn 0.81.1 was built with. It is enough for add.cpp, no more.
#pragma once
#include <fmt/format.h>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#define TT_THROW(...) throw std::runtime_error(fmt::format(__VA_ARGS__))
#define TT_FATAL(condition, ...) \
    if (!(condition)) TT_THROW(__VA_ARGS__)
#define TT_ASSERT(...)

namespace nlohmann {
class json;
}

namespace tt {

using ChipId = int;
enum class ARCH { WORMHOLE_B0 = 2, BLACKHOLE = 3, QUASAR = 4, Invalid = 0xFF };
enum class CoreType { WORKER = 12 };

struct xy_pair {
    constexpr xy_pair() = default;
    constexpr xy_pair(size_t column, size_t row) : x(column), y(row) {}
    auto operator<=>(const xy_pair&) const = default;

    size_t x = 0;
    size_t y = 0;
};

}  // namespace tt

using tt_xy_pair = tt::xy_pair;

template <>
struct std::hash<tt::xy_pair> {
    size_t operator()(const tt::xy_pair& place) const;
};

namespace ttsl {

template <class T>
using Span = std::span<T>;

template <class T>
class optional_reference;

template <class T, class Tag>
class StrongType {
public:
    using value_type = T;

    constexpr StrongType() = default;
    constexpr explicit StrongType(T value) : value_(value) {}
    constexpr const T& operator*() const { return value_; }
    constexpr const T& get() const { return value_; }
    auto operator<=>(const StrongType&) const = default;

private:
    T value_{};
};

// The library fills these; here they are only read and destroyed.
template <class T, size_t kInline = 8>
class SmallVector {
public:
    using const_iterator = const T*;

    SmallVector() = default;
    SmallVector(const SmallVector& other);
    SmallVector(std::initializer_list<T> items);
    template <class Iterator>
    SmallVector(Iterator first, Iterator last);
    ~SmallVector() {
        std::destroy_n(items_, size_);
        if (items_ != reinterpret_cast<T*>(room_)) std::free(items_);
    }

    size_t size() const { return size_; }
    const T* begin() const { return items_; }
    const T* end() const { return items_ + size_; }
    T& operator[](size_t n) const { return items_[n]; }

private:
    T* items_ = reinterpret_cast<T*>(room_);
    uint32_t size_ = 0;
    uint32_t capacity_ = kInline;
    alignas(T) std::byte room_[kInline * sizeof(T)];
};

namespace json {
template <class T>
struct to_json_t;
template <class T>
struct from_json_t;
}  // namespace json

}  // namespace ttsl

template <class T, class Tag>
struct std::hash<ttsl::StrongType<T, Tag>> {
    size_t operator()(const ttsl::StrongType<T, Tag>& x) const { return std::hash<T>()(*x); }
};
