// The filters that take one text, number or other value as a whole.
#include <charconv>
#include <cmath>

#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

// A number of spaces, or the text itself.
std::string indentation(const Value& width) {
    return width.is(Type::Text) ? width.text() : apply_operator("*", " ", width).text();
}

Value default_filter(const Value& value, const Arguments& given) {
    return value.is(Type::Undefined) || (given[1].truth() && !value.truth()) ? given[0] : value;
}

Value indent_filter(const Value& value, const Arguments& given) {
    const std::string margin = indentation(given[0]);
    const std::string text = value.text() + '\n';
    std::string result = given[1].truth() ? margin : "";
    bool first = true;
    for (const std::string_view line : split_lines(text)) {
        if (!std::exchange(first, false)) result += line.empty() && !given[2].truth() ? "\n" : "\n" + margin;
        append_checked(result, line);
    }
    return result;
}

// Unlike the method, this starts a word only after white space, a hyphen or an opening bracket.
Value title_filter(const Value& value, const Arguments& /*given*/) {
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

// transformers puts this in place of Jinja's own, which escapes HTML.
Value tojson_filter(const Value& value, const Arguments& given) {
    JsonStyle style{.ascii_only = given[0].truth(), .sort_keys = given[3].truth()};
    if (!given[1].is(Type::None)) {
        style.indent = indentation(given[1]);
        style.after_item = ",";
    }
    if (!given[2].is(Type::None)) {
        if (given[2].items().size() != 2) throw given[2].is_not("two separators");
        style.after_item = given[2].items()[0].text();
        style.after_key = given[2].items()[1].text();
    }
    return to_json_text(value, style);
}

template <class Number>
std::optional<Number> number_in(const Value& value) {
    if (value.is(Type::Undefined)) throw value.is_not("a number");
    if (!value.is(Type::Text)) return std::nullopt;
    std::string_view digits = strip_left(strip_right(value.text()));
    if (digits.starts_with('+')) digits.remove_prefix(1);
    Number number{};
    const auto read = std::from_chars(digits.begin(), digits.end(), number);
    return read.ec == std::errc() && read.ptr == digits.end() ? std::optional(number) : std::nullopt;
}

Value float_filter(const Value& value, const Arguments& given) {
    const auto number = value.is_number() ? value.number() : number_in<double>(value);
    return number ? *number : given[0];
}

Value int_filter(const Value& value, const Arguments& given) {
    if (const auto whole = value.is_whole() ? value.integer() : number_in<int64_t>(value)) return *whole;
    const auto number = value.is_number() ? value.number() : number_in<double>(value);
    if (!number || !std::isfinite(*number)) return given[0];
    if (std::abs(*number) >= 0x1p63) throw unsupported("a whole number beyond 64 bits");
    return static_cast<int64_t>(*number);
}

Value abs_filter(const Value& value, const Arguments& /*given*/) {
    return apply_operator(value.number() < 0 ? "-" : "+", 0, value);
}

Value replace_filter(const Value& value, const Arguments& given) {
    return replaced(to_text(value), to_text(given[0]), to_text(given[1]),
                    given[2].is(Type::None) ? -1 : given[2].integer());
}

Value trim_filter(const Value& value, const Arguments& given) {
    return text_methods().at("strip").run(to_text(value), given);
}

template <std::string (*change)(std::string_view)>
Value case_filter(const Value& value, const Arguments& /*given*/) {
    return change(to_text(value));
}

}  // namespace

const Builtins& value_filters() {
    static const Builtin fall_back = {{{"default_value", ""}, {"boolean", false}}, default_filter};
    static const Builtins table = {
        {"abs", {{}, abs_filter}},
        {"capitalize", {{}, case_filter<capitalized>}},
        {"d", fall_back},
        {"default", fall_back},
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
