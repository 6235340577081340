#include "formats/jinja/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

bool are_alike_sequences(const Value& left, const Value& right) {
    return (left.is(Shape::List) || left.is(Shape::Tuple)) && right.is(left.shape());
}

int64_t whole_arithmetic(const std::string& sign, int64_t left, int64_t right) {
    int64_t result = 1;
    bool overflow = false;
    if (sign == "+") {
        overflow = __builtin_add_overflow(left, right, &result);
    } else if (sign == "-") {
        overflow = __builtin_sub_overflow(left, right, &result);
    } else if (sign == "*") {
        overflow = __builtin_mul_overflow(left, right, &result);
    } else if (sign == "**") {
        // Past 64 factors the result has overflowed, or only its sign still changes.
        for (int64_t count = std::min(right, 64 + right % 2); count > 0 && !overflow; --count)
            overflow = __builtin_mul_overflow(result, left, &result);
    } else if (right == -1) {
        result = sign == "%" ? 0 : whole_arithmetic("-", 0, left);
    } else {
        // Python rounds a quotient down, and C++ towards zero.
        const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
        result = sign == "%" ? left % right + (rounded_up ? right : 0) : left / right - (rounded_up ? 1 : 0);
    }
    if (overflow) throw unsupported("a whole number beyond 64 bits");
    return result;
}

Value arithmetic(const std::string& sign, const Value& left, const Value& right) {
    const double first = left.number();
    const double second = right.number();
    if (second == 0 && (sign == "/" || sign == "//" || sign == "%"))
        throw TemplateError("it divides by zero");
    if (sign == "/") return first / second;
    if (left.is_whole() && right.is_whole() && (sign != "**" || second >= 0))
        return whole_arithmetic(sign, left.integer(), right.integer());
    if (sign == "+") return first + second;
    if (sign == "-") return first - second;
    if (sign == "*") return first * second;
    if (sign == "**") return std::pow(first, second);
    double remainder = std::fmod(first, second);
    if (remainder != 0 && (remainder < 0) != (second < 0)) remainder += second;
    return sign == "%" ? std::copysign(remainder, second) : std::round((first - remainder) / second);
}

std::string html_escaped(const Value& value) {
    static const std::vector<std::pair<const char*, const char*>> entities = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}};
    std::string text = value.text();
    if (value.is_markup()) return text;
    for (const auto& [sign, entity] : entities) text = replaced(text, sign, entity);
    return text;
}

Value joined(const Value& left, const Value& right) {
    if (left.is_markup() || right.is_markup())
        return Value(html_escaped(left) + html_escaped(right)).as_markup();
    if (left.is(Type::Text)) return left.text() + right.text();
    Values items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return Value(std::move(items), left.shape());
}

Value repeated(const Value& unit, int64_t count) {
    if (count < 0 || !unit.truth()) count = 0;
    if (unit.is(Type::Text)) {
        check_size(unit.text().size(), count);
        std::string text;
        while (count-- > 0) text += unit.text();
        return text;
    }
    check_size(sizeof(Value) * unit.length(), count);
    Values items;
    while (count-- > 0) items.insert(items.end(), unit.items().begin(), unit.items().end());
    return Value(std::move(items), unit.shape());
}

bool is_within(const Value& part, const Value& whole) {
    if (whole.is(Type::Text)) return find_first(whole.text(), part.text()) != std::string::npos;
    if (whole.is(Type::Mapping)) return whole.find(part) != nullptr;
    return !whole.is(Type::Undefined) && std::ranges::count(whole.items(), part) > 0;
}

}  // namespace

bool is_less(const Value& left, const Value& right) {
    spend(std::min(left.bytes(), right.bytes()));
    if (left.is_whole() && right.is_whole()) return left.integer() < right.integer();
    if (left.is_number() && right.is_number()) return left.number() < right.number();
    if (left.is(Type::Text) && right.is(Type::Text)) return left.text() < right.text();
    if (!are_alike_sequences(left, right))
        throw TemplateError(fmt::format("it compares {} with {}", left.description(), right.description()));
    const auto differing = std::ranges::mismatch(left.items(), right.items());
    if (differing.in2 == right.items().end()) return false;
    return differing.in1 == left.items().end() || is_less(*differing.in1, *differing.in2);
}

Value apply_operator(const std::string& sign, const Value& left, const Value& right) {
    if (sign == "==" || sign == "!=") return (left == right) == (sign == "==");
    if (sign == "in" || sign == "not in") return is_within(left, right) == (sign == "in");
    if (sign == "<" || sign == "<=") return is_less(left, right) || (sign == "<=" && left == right);
    if (sign == ">" || sign == ">=") return is_less(right, left) || (sign == ">=" && left == right);
    if (sign == "~") return to_text(left) + to_text(right);
    if (left.is_number() && right.is_number()) return arithmetic(sign, left, right);

    const auto repeats = [](const Value& unit) {
        return unit.is(Type::Text) || are_alike_sequences(unit, unit);
    };
    if (sign == "+" && ((left.is(Type::Text) && right.is(Type::Text)) || are_alike_sequences(left, right)))
        return joined(left, right);
    if (sign == "*" && repeats(left) && right.is_whole()) return repeated(left, right.integer());
    if (sign == "*" && repeats(right) && left.is_whole()) return repeated(right, left.integer());
    if (sign == "%" && left.is(Type::Text)) throw unsupported("the formatting of text with %");
    throw TemplateError(
        fmt::format("it applies {} to {} and {}", sign, left.description(), right.description()));
}

}  // namespace reins::jinja
