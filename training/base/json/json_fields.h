// Defines to_json() and from_json() from a struct's field names, as nlohmann's macro cannot for Json.
#pragma once

#include "base/json/json.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define REINS_JSON_WRITE(field) json[#field] = value.field;
#define REINS_JSON_READ(field) value.field = json.at(#field).get<decltype(value.field)>();
#define REINS_JSON_FIELDS(Type, ...)                                             \
    void to_json(Json& json, const Type& value) {                                \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(REINS_JSON_WRITE, __VA_ARGS__)) \
    }                                                                            \
    void from_json(const Json& json, Type& value) {                              \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(REINS_JSON_READ, __VA_ARGS__))  \
    }
// NOLINTEND(bugprone-macro-parentheses)
