#include "schema/config/text_template.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>

#include "schema/config/config_file.h"

namespace reins {
namespace {

// The name between `open` and `close` at the start of `text`, or "".
std::string enclosed_name(std::string_view text, std::string_view open, std::string_view close) {
    if (!text.starts_with(open)) return "";
    text.remove_prefix(open.size());
    const auto* end = std::ranges::find_if_not(
        text, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0 || c == '_' || c == '.'; });
    const std::string name(text.begin(), end);
    const bool is_name = !name.empty() && name.find_first_of("0123456789.") != 0 && !name.ends_with('.');
    return is_name && text.substr(name.size()).starts_with(close) ? name : "";
}

}  // namespace

TextTemplate::TextTemplate(const std::string& source) : literals_(1) {
    for (std::string_view rest = source; !rest.empty();) {
        if (const std::string spaced = enclosed_name(rest, "{{ ", " }}"); !spaced.empty()) {
            throw InputError(
                "",
                fmt::format("{{{{ {} }}}} is Jinja syntax, which this template does not support.", spaced),
                fmt::format("Write {{{}}}.", spaced));
        }
        if (const std::string escaped = enclosed_name(rest, "{{", "}}"); !escaped.empty()) {
            literals_.back() += "{" + escaped + "}";
            rest.remove_prefix(escaped.size() + 4);
        } else if (const std::string name = enclosed_name(rest, "{", "}"); !name.empty()) {
            names_.push_back(name);
            literals_.emplace_back();
            rest.remove_prefix(name.size() + 2);
        } else {
            literals_.back() += rest.front();
            rest.remove_prefix(1);
        }
    }
}

std::string TextTemplate::fill(const Json& values) const {
    std::string text = literals_.front();
    for (size_t i = 0; i < names_.size(); ++i) {
        const Json* value = find_column(values, names_[i]);
        if (value == nullptr || value->is_null()) {
            std::vector<std::string> known;
            for (const auto& item : values.items()) known.push_back(item.key());
            throw InputError("",
                             fmt::format("The template has {{{}}}, and there is no such value.", names_[i]),
                             fmt::format("Use one of {}, or write {{{{{}}}}} for literal braces.",
                                         fmt::join(known, ", "), names_[i]));
        }
        text += value->is_string() ? value->get<std::string>() : value->dump();
        text += literals_[i + 1];
    }
    return text;
}

const Json* find_column(const Json& columns, const std::string& name) {
    if (columns.contains(name)) return &columns[name];
    if (const Json* inner = find_value(columns, name)) return inner;
    if (!columns.is_object()) return nullptr;
    for (const auto& [key, value] : columns.get_ref<const Json::object_t&>()) {
        if (strcasecmp(key.c_str(), name.c_str()) == 0) return &value;
    }
    return nullptr;
}

}  // namespace reins
