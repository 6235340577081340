// Builds rows from the JSON parser's events, within the limits on nesting and fields.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// A handler for Json::sax_parse(), which returns false at the first error.
class JsonBuilder {
public:
    // With `on_item`, the input is one array, whose items are passed to the callback one by one and not kept.
    explicit JsonBuilder(std::function<void(Json&)> on_item = {}) : on_item_(std::move(on_item)) {}

    Json& result() { return value_; }
    // After an error, either limit_error() and fix() or syntax_error() is set. The caller prefixes the row's
    // location.
    const std::string& limit_error() const { return limit_error_; }
    const std::string& fix() const { return fix_; }
    const std::string& syntax_error() const { return syntax_error_; }

    bool null() { return add(nullptr); }
    bool boolean(bool value) { return add(value); }
    bool number_integer(int64_t value) { return add(value); }
    bool number_unsigned(uint64_t value) { return add(value); }
    bool number_float(double value, const std::string& /*text*/) { return add(value); }
    bool string(const std::string& value) { return add(value); }
    bool binary(const Json::binary_t& /*value*/) { return false; }
    bool start_object(size_t /*size*/);
    bool key(const std::string& name);
    bool end_object() { return close(); }
    bool start_array(size_t /*size*/);
    bool end_array() { return close(); }
    bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error);

private:
    bool add(Json value);
    bool close();
    bool refuse(std::string rule, std::string fix);

    std::function<void(Json&)> on_item_;
    bool is_in_list_ = false;
    Json value_;
    std::vector<Json*> open_;
    Json* field_ = nullptr;  // where the last key's value goes
    std::string limit_error_;
    std::string fix_;
    std::string syntax_error_;
};

// Returns nullopt unless `text` is valid JSON within the limits.
std::optional<Json> parse_within_limits(const std::string& text);

}  // namespace reins
