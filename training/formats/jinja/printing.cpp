#include "formats/jinja/printing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/jinja/operators.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

// fmt, like Python, writes the fewest digits, with an exponent below 1e-4 and from 1e16.
std::string float_text(double number) {
    if (std::isnan(number)) return "nan";
    const std::string digits = fmt::format("{}", number);
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

// A backslash and a letter, if `character` is among `plain`.
std::optional<std::string> short_escape(std::string_view character, std::string_view plain,
                                        std::string_view letters) {
    const size_t place = plain.find(character);
    if (place == std::string_view::npos) return std::nullopt;
    return std::string{'\\', letters[place]};
}

std::string python_quoted(const std::string& text) {
    const auto has = [&](char sign) { return text.find(sign) != std::string::npos; };
    const std::string quote = has('\'') && !has('"') ? "\"" : "'";
    std::string quoted = quote;
    for (const std::string_view character : characters(text)) {
        const uint32_t point = code_point(character);
        if (const auto escape = short_escape(character, "\\\n\r\t" + quote, "\\nrt" + quote)) {
            quoted += *escape;
        } else if (is_printable(point)) {
            quoted += character;
        } else if (point < 0x100) {
            quoted += fmt::format("\\x{:02x}", point);
        } else {
            quoted += point < 0x10000 ? fmt::format("\\u{:04x}", point) : fmt::format("\\U{:08x}", point);
        }
    }
    return quoted + quote;
}

std::string json_quoted(const std::string& text, bool ascii_only) {
    std::string quoted = "\"";
    for (const std::string_view character : characters(text)) {
        const uint32_t point = code_point(character);
        if (const auto escape = short_escape(character, "\\\n\r\t\b\f\"", "\\nrtbf\"")) {
            quoted += *escape;
        } else if (point >= ' ' && (point < 0x7F || !ascii_only)) {
            quoted += character;
        } else if (point < 0x10000) {
            quoted += fmt::format("\\u{:04x}", point);
        } else {
            quoted += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((point - 0x10000) >> 10),
                                  0xDC00 + (point & 0x3FF));
        }
    }
    return quoted + '"';
}

// Python's repr.
std::string represented(const Value& value) {
    if (value.is(Type::Undefined)) return "Undefined";
    if (value.is_markup()) return "Markup(" + python_quoted(value.text()) + ")";
    return value.is(Type::Text) ? python_quoted(value.text()) : to_text(value);
}

std::string json_scalar(const Value& value, const JsonStyle& style) {
    if (value.is(Type::Text)) return json_quoted(value.text(), style.ascii_only);
    if (value.is(Type::None)) return "null";
    if (value.is(Type::Boolean)) return value.truth() ? "true" : "false";
    if (!value.is_number()) throw value.is_not("a value that JSON can hold");
    return std::isnan(value.number()) ? "NaN" : replaced(to_text(value), "inf", "Infinity");
}

void write_json(std::string& out, const Value& value, const JsonStyle& style, int level) {
    const bool mapping = value.is(Type::Mapping);
    if (!mapping && !value.is(Shape::List) && !value.is(Shape::Tuple))
        return append_checked(out, json_scalar(value, style));

    const auto new_line = [&](int levels) {
        if (!style.indent) return;
        out += '\n';
        while (levels-- > 0) append_checked(out, *style.indent);
    };
    Values members = value.elements();
    if (mapping && style.sort_keys) std::ranges::stable_sort(members, is_less);
    out += mapping ? '{' : '[';
    for (const Value& member : members) {
        if (&member != &members.front()) append_checked(out, style.after_item);
        new_line(level + 1);
        if (mapping) {
            const std::string key = json_scalar(member, style);
            append_checked(out, (member.is(Type::Text) ? key : '"' + key + '"') + style.after_key);
        }
        const Value* item = mapping ? value.find(member) : &member;
        if (item == nullptr) throw TemplateError("a key is not equal to itself");
        write_json(out, *item, style, level + 1);
    }
    if (!members.empty()) new_line(level);
    out += mapping ? '}' : ']';
}

}  // namespace

std::string to_text(const Value& value) {
    spend(value.bytes());
    if (value.is(Type::Text)) return value.text();
    if (value.is(Type::Undefined)) return "";
    if (value.is(Type::None)) return "None";
    if (value.is(Type::Boolean)) return value.truth() ? "True" : "False";
    if (value.is(Type::Integer)) return std::to_string(value.integer());
    if (value.is(Type::Float)) return float_text(value.number());

    std::vector<std::string> members;
    if (value.is(Type::Mapping)) {
        for (const auto& [key, item] : value.entries())
            members.push_back(represented(key) + ": " + represented(item));
        return fmt::format("{{{}}}", fmt::join(members, ", "));
    }
    // Python would print the name of a class, and for most an address.
    if (!value.is(Shape::List) && !value.is(Shape::Tuple))
        throw unsupported("the printing of " +
                          (value.is(Shape::View) ? "a range or view" : value.description()));
    for (const Value& item : value.items()) members.push_back(represented(item));
    if (value.is(Shape::List)) return fmt::format("[{}]", fmt::join(members, ", "));
    return fmt::format("({}{})", fmt::join(members, ", "), members.size() == 1 ? "," : "");
}

std::string to_json_text(const Value& value, const JsonStyle& style) {
    std::string out;
    write_json(out, value, style, 0);
    return out;
}

}  // namespace reins::jinja
