// The filters that apply to a single string, number or other value.
#include <charconv>
#include <cmath>

#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

// `width` is a number of spaces, or the indentation string itself.
std::string indentation(const Value& width) {
    return width.is(Type::String) ? width.text() : apply_operator("*", " ", width).text();
}

Value default_filter(const Value& value, const Arguments& args) {
    return value.is(Type::Undefined) || (args[1].truthy() && !value.truthy()) ? args[0] : value;
}

Value indent_filter(const Value& value, const Arguments& args) {
    const std::string margin = indentation(args[0]);
    const std::string text = value.text() + '\n';
    std::string result = args[1].truthy() ? margin : "";
    bool first = true;
    for (const std::string_view line : split_lines(text)) {
        if (!std::exchange(first, false)) result += line.empty() && !args[2].truthy() ? "\n" : "\n" + margin;
        append_checked(result, line);
    }
    return result;
}

// Unlike str.title, this starts a word only after white space, a hyphen or an opening bracket.
Value title_filter(const Value& value, const Arguments& /*args*/) {
    const std::string text = to_text(value);
    std::string result;
    std::string rest;
    bool starts_word = true;
    for (const std::string_view character : characters(text)) {
        if (starts_word) {
            result += lower_case(std::exchange(rest, "")) + upper_case(character);
        } else {
            rest += character;
        }
        starts_word = is_space(character) || character.find_first_of("-({[<") == 0;
    }
    return result + lower_case(rest);
}

// transformers' replacement for Jinja's tojson, which escapes HTML.
Value tojson_filter(const Value& value, const Arguments& args) {
    JsonStyle style{.ascii_only = args[0].truthy(), .sort_keys = args[3].truthy()};
    if (!args[1].is(Type::None)) {
        style.indent = indentation(args[1]);
        style.after_item = ",";
    }
    if (!args[2].is(Type::None)) {
        if (args[2].items().size() != 2) throw args[2].type_error("two separators");
        style.after_item = args[2].items()[0].text();
        style.after_key = args[2].items()[1].text();
    }
    return to_json_text(value, style);
}

template <class Number>
std::optional<Number> parse_number(const Value& value) {
    if (value.is(Type::Undefined)) throw value.type_error("a number");
    if (!value.is(Type::String)) return std::nullopt;
    std::string_view digits = strip_left(strip_right(value.text()));
    if (digits.starts_with('+')) digits.remove_prefix(1);
    Number number{};
    const auto read = std::from_chars(digits.begin(), digits.end(), number);
    return read.ec == std::errc() && read.ptr == digits.end() ? std::optional(number) : std::nullopt;
}

Value float_filter(const Value& value, const Arguments& args) {
    const auto number = value.is_number() ? value.number() : parse_number<double>(value);
    return number ? *number : args[0];
}

Value int_filter(const Value& value, const Arguments& args) {
    if (const auto integer = value.is_integral() ? value.integer() : parse_number<int64_t>(value))
        return *integer;
    const auto number = value.is_number() ? value.number() : parse_number<double>(value);
    if (!number || !std::isfinite(*number)) return args[0];
    if (std::abs(*number) >= 0x1p63) throw unsupported("an integer beyond 64 bits");
    return static_cast<int64_t>(*number);
}

Value abs_filter(const Value& value, const Arguments& /*args*/) {
    return apply_operator(value.number() < 0 ? "-" : "+", 0, value);
}

Value replace_filter(const Value& value, const Arguments& args) {
    return replaced(to_text(value), to_text(args[0]), to_text(args[1]),
                    args[2].is(Type::None) ? -1 : args[2].integer());
}

Value trim_filter(const Value& value, const Arguments& args) {
    return string_methods().at("strip").run(to_text(value), args);
}

template <std::string (*change)(std::string_view)>
Value case_filter(const Value& value, const Arguments& /*args*/) {
    return change(to_text(value));
}

}  // namespace

const Builtins& value_filters() {
    static const Builtin default_builtin = {{{"default_value", ""}, {"boolean", false}}, default_filter};
    static const Builtins table = {
        {"abs", {{}, abs_filter}},
        {"capitalize", {{}, case_filter<capitalized>}},
        {"d", default_builtin},
        {"default", default_builtin},
        {"float", {{{"default", 0.0}}, float_filter}},
        {"indent", {{{"width", 4}, {"first", false}, {"blank", false}}, indent_filter}},
        {"int", {{{"default", 0}}, int_filter}},
        {"lower", {{}, case_filter<lower_case>}},
        {"replace", {{{"old"}, {"new"}, {"count", None{}}}, replace_filter}},
        {"safe",
         {{}, [](const Value& value, const Arguments&) { return Value(to_text(value)).as_markup(); }}},
        {"string", {{}, [](const Value& value, const Arguments&) { return Value(to_text(value)); }}},
        {"title", {{}, title_filter}},
        {"tojson",
         {{{"ensure_ascii", false}, {"indent", None{}}, {"separators", None{}}, {"sort_keys", false}},
          tojson_filter}},
        {"trim", {{{"chars", None{}}}, trim_filter}},
        {"upper", {{}, case_filter<upper_case>}},
    };
    return table;
}

}  // namespace reins::jinja
