// Defines a reply's to_json() and from_json() from one list of its fields. Only .cpp files include this.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "schema/replies/reply.h"

// The list is `field("key", it.member), ...` in printed order. The key "a.b" is b within the object a, and
// the key
// "" puts the member's own fields in this object. An enum needs a function enum_names(Enum).
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a list of calls
#define REINS_REPLY_FIELDS(Type, ...)            \
    void to_json(Json& json, const Type& it) {   \
        json = Json::object();                   \
        const FieldWriter field{json};           \
        __VA_ARGS__;                             \
    }                                            \
    void from_json(const Json& json, Type& it) { \
        const FieldReader field{json};           \
        __VA_ARGS__;                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

namespace reins {

// May follow a field's member.
struct OmitIfUnset {};  // the key is absent for nullopt, an empty string or list, 0 or false

struct FieldWriter {
    Json& object;

    template <typename Value>
    void operator()(std::string_view key, const Value& value) const {
        if (key.empty()) return append_fields(object, write(value));
        const size_t dot = key.find('.');
        Json& member = object[std::string(key.substr(0, dot))];
        (dot == std::string_view::npos ? member : member[std::string(key.substr(dot + 1))]) = write(value);
    }
    template <typename Value>
    void operator()(std::string_view key, const Value& value, OmitIfUnset) const {
        if constexpr (requires { value.empty(); }) {
            if (!value.empty()) (*this)(key, value);
        } else {
            if (value) (*this)(key, value);
        }
    }

    static Json write(double value) { return number_to_json(value); }
    template <typename Value>
    static Json write(const Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            return enum_names(value).at(static_cast<size_t>(value));
        } else {
            return value;
        }
    }
    template <typename Value>
    static Json write(const std::optional<Value>& value) {
        return value ? write(*value) : Json();
    }
    template <typename Value>
    static Json write(const std::vector<Value>& values) {
        Json list = Json::array();
        for (const Value& value : values) list.push_back(write(value));
        return list;
    }
    template <typename Value>
    static Json write(const ByName<Value>& values) {
        Json named = Json::object();
        for (const auto& [name, value] : values) named[name] = write(value);
        return named;
    }
};

// Throws Json::type_error for a value of the wrong type.
struct FieldReader {
    const Json& object;

    template <typename Value, typename... Options>
    void operator()(std::string_view key, Value& value, Options...) const {
        if (key.empty()) return read(object, value);
        const size_t dot = key.find('.');
        const auto& members = object.get_ref<const Json::object_t&>();
        const auto found = members.find(std::string(key.substr(0, dot)));
        if (found == members.end() || found->second.is_null()) return;
        if (dot == std::string_view::npos) return read(found->second, value);
        FieldReader{found->second}(key.substr(dot + 1), value);
    }

    static void read(const Json& json, Json& value) { value = json; }
    static void read(const Json& json, double& value) {
        const std::optional<double> number = number_from_json(json);
        value = number ? *number : json.is_null() ? NAN : json.get<double>();
    }
    template <typename Value>
    static void read(const Json& json, Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            // A name that only a newer version knows keeps the default.
            const auto names = enum_names(value);
            const auto found = std::ranges::find(names, json.get_ref<const std::string&>());
            if (found != names.end()) value = static_cast<Value>(found - names.begin());
        } else {
            json.get_to(value);
        }
    }
    template <typename Value>
    static void read(const Json& json, std::optional<Value>& value) {
        if (json.is_null()) return;
        value = Value{};
        read(json, *value);
    }
    template <typename Value>
    static void read(const Json& json, std::vector<Value>& values) {
        values.clear();
        for (const Json& item : json.get_ref<const Json::array_t&>()) read(item, values.emplace_back());
    }
    template <typename Value>
    static void read(const Json& json, ByName<Value>& values) {
        values.clear();
        for (const auto& [name, item] : json.get_ref<const Json::object_t&>())
            read(item, values.emplace_back(name, Value{}).second);
    }
};

}  // namespace reins
