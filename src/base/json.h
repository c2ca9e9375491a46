// The little JSON that the library writes, for python/ttcpu to read.
#pragma once

#include "base/fault.h"

namespace ttcpu::json {

inline std::string quoted(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text)
        result += letter == '"' || letter == '\\' || u8(letter) < ' ' ? formatted("\\u{:04x}", u32(letter))
                                                                      : std::string(1, letter);
    return result + '"';
}

template <class Range, class Convert>
std::string list(const Range& items, Convert convert) {
    std::string result;
    for (const auto& item : items) result += (result.empty() ? "" : ",") + convert(item);
    return "[" + result + "]";
}

template <class Range>
std::string numbers(const Range& values) {
    return list(values, [](u32 value) { return std::to_string(value); });
}

}  // namespace ttcpu::json
