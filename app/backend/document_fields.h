// Reads fields from a configuration or a stored record, by dotted key. Null or a missing key means "unknown".
#pragma once

#include <QString>
#include <optional>

#include "schema/config/config_file.h"

namespace reins::app {

template <typename Number = int64_t>
std::optional<Number> number_at(const Json& object, const std::string& key) {
    const Json* value = find_value(object, key);
    return value != nullptr && value->is_number() ? std::optional(value->get<Number>()) : std::nullopt;
}

inline QString string_at(const Json& object, const std::string& key) {
    const Json* value = find_value(object, key);
    return value != nullptr && value->is_string() ? QString::fromStdString(*value) : QString();
}

// Returns null for a missing key. Looping over null is safe: it has no items.
inline const Json& json_at(const Json& object, const std::string& key) {
    static const Json none;
    const Json* value = find_value(object, key);
    return value != nullptr ? *value : none;
}

// Returns a discarded value, which is neither an object nor an array, if the text is not JSON.
inline Json parse_document(const QString& text) {
    return Json::parse(text.toStdString(), nullptr, false);
}

}  // namespace reins::app
