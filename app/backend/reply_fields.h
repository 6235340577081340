// Fields of what `reins` prints, where null or a missing key means that it cannot be known.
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

inline QString text_at(const Json& object, const std::string& key) {
    const Json* value = find_value(object, key);
    return value != nullptr && value->is_string() ? QString::fromStdString(*value) : QString();
}

// Null, which has no items to loop over, where there is nothing.
inline const Json& part_at(const Json& object, const std::string& key) {
    static const Json none;
    const Json* value = find_value(object, key);
    return value != nullptr ? *value : none;
}

// Discarded, and so neither an object nor a list, if it is not JSON.
inline Json parse_reply(const QString& output) {
    return Json::parse(output.toStdString(), nullptr, false);
}

}  // namespace reins::app
