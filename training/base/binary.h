// Copies values to bytes and back, for processes of one build. Numbers stay exact, NaN included.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/json/json.h"

// Makes a struct serializable. Name all its fields, in order; a missing one does not compile.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define REINS_BINARY_FIELDS(Type, ...)        \
    inline auto binary_fields(Type& object) { \
        auto& [__VA_ARGS__] = object;         \
        return std::tie(__VA_ARGS__);         \
    }
// NOLINTEND(bugprone-macro-parentheses)

namespace reins {
namespace binary_coding {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Sequence = kIs<T, std::vector> || std::is_same_v<T, std::string>;
template <typename T>
concept TupleLike = requires {
    std::tuple_size<T>::value;
};

template <typename T>
void put(std::string& bytes, const T& value) {
    if constexpr (Scalar<T>) {
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, Json>) {
        put(bytes, Json::to_cbor(value));
    } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
        put(bytes, std::vector<uint8_t>(value.begin(), value.end()));
    } else if constexpr (Sequence<T> || kIs<T, std::map>) {
        put(bytes, uint64_t{value.size()});
        if constexpr (Scalar<typename T::value_type>) {
            bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
        } else {
            for (const auto& item : value) put(bytes, item);
        }
    } else if constexpr (kIs<T, std::optional>) {
        put(bytes, value.has_value());
        if (value) put(bytes, *value);
    } else if constexpr (kIs<T, std::variant>) {
        put(bytes, uint64_t{value.index()});
        std::visit([&](const auto& held) { put(bytes, held); }, value);
    } else if constexpr (TupleLike<T>) {
        std::apply([&](const auto&... items) { (put(bytes, items), ...); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
        put(bytes, binary_fields(const_cast<T&>(value)));
    }
}

inline void require(bool is_valid) {
    if (!is_valid)
        throw std::runtime_error("A message from another process is damaged. Use one build of Reins.");
}

inline void take_raw(std::string_view& bytes, void* into, size_t size) {
    require(size <= bytes.size());
    if (size > 0) std::memcpy(into, bytes.data(), size);
    bytes.remove_prefix(size);
}

template <typename T>
void take(std::string_view& bytes, T& value);

template <typename T>
T taken(std::string_view& bytes) {
    T value{};
    take(bytes, value);
    return value;
}

template <size_t Index = 0, typename Variant>
void take_alternative(std::string_view& bytes, Variant& value, uint64_t index) {
    if constexpr (Index == std::variant_size_v<Variant>) {
        require(false);
    } else if (index == Index) {
        take(bytes, value.template emplace<Index>());
    } else {
        take_alternative<Index + 1>(bytes, value, index);
    }
}

// `value` must be newly constructed.
template <typename T>
void take(std::string_view& bytes, T& value) {
    if constexpr (Scalar<T>) {
        take_raw(bytes, &value, sizeof value);
    } else if constexpr (std::is_same_v<T, Json>) {
        value = Json::from_cbor(taken<std::vector<uint8_t>>(bytes));
    } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
        const auto flags = taken<std::vector<uint8_t>>(bytes);
        value.assign(flags.begin(), flags.end());
    } else if constexpr (Sequence<T>) {
        const auto size = taken<uint64_t>(bytes);
        require(size <= bytes.size());
        value.resize(size);
        if constexpr (Scalar<typename T::value_type>) {
            take_raw(bytes, value.data(), size * sizeof(value[0]));
        } else {
            for (auto& item : value) take(bytes, item);
        }
    } else if constexpr (kIs<T, std::map>) {
        for (auto left = taken<uint64_t>(bytes); left > 0; --left)
            value.insert(taken<std::pair<typename T::key_type, typename T::mapped_type>>(bytes));
    } else if constexpr (kIs<T, std::optional>) {
        if (taken<uint8_t>(bytes) != 0) take(bytes, value.emplace());
    } else if constexpr (kIs<T, std::variant>) {
        take_alternative(bytes, value, taken<uint64_t>(bytes));
    } else if constexpr (TupleLike<T>) {
        std::apply([&](auto&... items) { (take(bytes, items), ...); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
        auto fields = binary_fields(value);
        take(bytes, fields);
    }
}

}  // namespace binary_coding

template <typename T>
std::string to_binary(const T& value) {
    std::string bytes;
    binary_coding::put(bytes, value);
    return bytes;
}

// Throws std::runtime_error if there are too few or too many bytes.
template <typename T>
T from_binary(std::string_view bytes) {
    T value{};
    binary_coding::take(bytes, value);
    binary_coding::require(bytes.empty());
    return value;
}

}  // namespace reins
