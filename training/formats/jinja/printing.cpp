#include "formats/jinja/printing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/jinja/operators.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

// fmt, like Python, writes the shortest form, with an exponent below 1e-4 and from 1e16 up.
std::string float_text(double number) {
    if (std::isnan(number)) return "nan";
    const std::string digits = fmt::format("{}", number);
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

// The backslash escape of `character`, if it is in `plain`. `letters` holds the matching escape letters.
std::optional<std::string> short_escape(std::string_view character, std::string_view plain,
                                        std::string_view letters) {
    const size_t position = plain.find(character);
    if (position == std::string_view::npos) return std::nullopt;
    return std::string{'\\', letters[position]};
}

std::string python_quoted(const std::string& text) {
    const auto has = [&](char byte) { return text.find(byte) != std::string::npos; };
    const std::string quote = has('\'') && !has('"') ? "\"" : "'";
    std::string quoted = quote;
    for (const std::string_view character : characters(text)) {
        const uint32_t codepoint = code_point(character);
        if (const auto escape = short_escape(character, "\\\n\r\t" + quote, "\\nrt" + quote)) {
            quoted += *escape;
        } else if (is_printable(codepoint)) {
            quoted += character;
        } else if (codepoint < 0x100) {
            quoted += fmt::format("\\x{:02x}", codepoint);
        } else {
            quoted += codepoint < 0x10000 ? fmt::format("\\u{:04x}", codepoint)
                                          : fmt::format("\\U{:08x}", codepoint);
        }
    }
    return quoted + quote;
}

std::string json_quoted(const std::string& text, bool ascii_only) {
    std::string quoted = "\"";
    for (const std::string_view character : characters(text)) {
        const uint32_t codepoint = code_point(character);
        if (const auto escape = short_escape(character, "\\\n\r\t\b\f\"", "\\nrtbf\"")) {
            quoted += *escape;
        } else if (codepoint >= ' ' && (codepoint < 0x7F || !ascii_only)) {
            quoted += character;
        } else if (codepoint < 0x10000) {
            quoted += fmt::format("\\u{:04x}", codepoint);
        } else {
            quoted += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((codepoint - 0x10000) >> 10),
                                  0xDC00 + (codepoint & 0x3FF));
        }
    }
    return quoted + '"';
}

// Python's repr.
std::string python_repr(const Value& value) {
    if (value.is(Type::Undefined)) return "Undefined";
    if (value.is_markup()) return "Markup(" + python_quoted(value.text()) + ")";
    return value.is(Type::String) ? python_quoted(value.text()) : to_text(value);
}

std::string json_scalar(const Value& value, const JsonStyle& style) {
    if (value.is(Type::String)) return json_quoted(value.text(), style.ascii_only);
    if (value.is(Type::None)) return "null";
    if (value.is(Type::Boolean)) return value.truthy() ? "true" : "false";
    if (!value.is_number()) throw value.type_error("a value that JSON can hold");
    return std::isnan(value.number()) ? "NaN" : replaced(to_text(value), "inf", "Infinity");
}

void write_json(std::string& out, const Value& value, const JsonStyle& style, int level) {
    const bool mapping = value.is(Type::Mapping);
    if (!mapping && !value.is(SequenceKind::List) && !value.is(SequenceKind::Tuple))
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
            append_checked(out, (member.is(Type::String) ? key : '"' + key + '"') + style.after_key);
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
    charge_work(value.bytes());
    if (value.is(Type::String)) return value.text();
    if (value.is(Type::Undefined)) return "";
    if (value.is(Type::None)) return "None";
    if (value.is(Type::Boolean)) return value.truthy() ? "True" : "False";
    if (value.is(Type::Integer)) return std::to_string(value.integer());
    if (value.is(Type::Float)) return float_text(value.number());

    std::vector<std::string> members;
    if (value.is(Type::Mapping)) {
        for (const auto& [key, item] : value.entries())
            members.push_back(python_repr(key) + ": " + python_repr(item));
        return fmt::format("{{{}}}", fmt::join(members, ", "));
    }
    // Python would print a class name, and usually an address.
    if (!value.is(SequenceKind::List) && !value.is(SequenceKind::Tuple))
        throw unsupported("printing " +
                          (value.is(SequenceKind::View) ? "a range or view" : value.description()));
    for (const Value& item : value.items()) members.push_back(python_repr(item));
    if (value.is(SequenceKind::List)) return fmt::format("[{}]", fmt::join(members, ", "));
    return fmt::format("({}{})", fmt::join(members, ", "), members.size() == 1 ? "," : "");
}

std::string to_json_text(const Value& value, const JsonStyle& style) {
    std::string out;
    write_json(out, value, style, 0);
    return out;
}

}  // namespace reins::jinja
