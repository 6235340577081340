// Builds rows from the JSON parser's events, within the limits on nesting and fields.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// For Json::sax_parse(), which returns false at the first fault.
class JsonBuilder {
public:
    // With `take_item` the text is one array, whose items are handed over one by one and not kept.
    explicit JsonBuilder(std::function<void(Json&)> take_item = {}) : take_item_(std::move(take_item)) {}

    Json& result() { return value_; }
    // After a fault: a message that goes after the row's place, or else what the parser objected to.
    const std::string& broken_rule() const { return broken_rule_; }
    const std::string& fix() const { return fix_; }
    const std::string& syntax_fault() const { return syntax_fault_; }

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

    std::function<void(Json&)> take_item_;
    bool is_in_list_ = false;
    Json value_;
    std::vector<Json*> open_;
    Json* field_ = nullptr;  // where the last key's value goes
    std::string broken_rule_;
    std::string fix_;
    std::string syntax_fault_;
};

// Empty unless it is JSON within the limits.
std::optional<Json> parse_within_limits(const std::string& text);

}  // namespace reins
