// The library and python/ttcpu speak JSON. The header is slow to parse, so other headers take only json_fwd.hpp.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

namespace ttcpu {

using Json = nlohmann::json;

/// A file's name need not be UTF-8, and must not stop a report.
inline std::string text_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <class Range, class Convert>
Json list_of(const Range& items, Convert convert) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(convert(item));
    return list;
}

/// Nothing for null.
template <class Value>
std::optional<Value> optional_of(const Json& value) {
    if (value.is_null()) return std::nullopt;
    return value.get<Value>();
}

}  // namespace ttcpu
