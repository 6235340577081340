#include "formats/jinja/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/jinja/printing.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

bool are_same_sequence_kind(const Value& left, const Value& right) {
    return (left.is(SequenceKind::List) || left.is(SequenceKind::Tuple)) && right.is(left.sequence_kind());
}

int64_t integer_arithmetic(const std::string& op, int64_t left, int64_t right) {
    int64_t result = 1;
    bool overflow = false;
    if (op == "+") {
        overflow = __builtin_add_overflow(left, right, &result);
    } else if (op == "-") {
        overflow = __builtin_sub_overflow(left, right, &result);
    } else if (op == "*") {
        overflow = __builtin_mul_overflow(left, right, &result);
    } else if (op == "**") {
        // After 64 factors the result has overflowed, or only its sign still changes.
        for (int64_t count = std::min(right, 64 + right % 2); count > 0 && !overflow; --count)
            overflow = __builtin_mul_overflow(result, left, &result);
    } else if (right == -1) {
        result = op == "%" ? 0 : integer_arithmetic("-", 0, left);
    } else {
        // Python rounds a quotient down, and C++ towards zero.
        const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
        result = op == "%" ? left % right + (rounded_up ? right : 0) : left / right - (rounded_up ? 1 : 0);
    }
    if (overflow) throw unsupported("an integer beyond 64 bits");
    return result;
}

Value arithmetic(const std::string& op, const Value& left, const Value& right) {
    const double first = left.number();
    const double second = right.number();
    if (second == 0 && (op == "/" || op == "//" || op == "%")) throw TemplateError("it divides by zero");
    if (op == "/") return first / second;
    if (left.is_integral() && right.is_integral() && (op != "**" || second >= 0))
        return integer_arithmetic(op, left.integer(), right.integer());
    if (op == "+") return first + second;
    if (op == "-") return first - second;
    if (op == "*") return first * second;
    if (op == "**") return std::pow(first, second);
    double remainder = std::fmod(first, second);
    if (remainder != 0 && (remainder < 0) != (second < 0)) remainder += second;
    return op == "%" ? std::copysign(remainder, second) : std::round((first - remainder) / second);
}

std::string html_escaped(const Value& value) {
    static const std::vector<std::pair<const char*, const char*>> entities = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}};
    std::string text = value.text();
    if (value.is_markup()) return text;
    for (const auto& [character, entity] : entities) text = replaced(text, character, entity);
    return text;
}

Value joined(const Value& left, const Value& right) {
    if (left.is_markup() || right.is_markup())
        return Value(html_escaped(left) + html_escaped(right)).as_markup();
    if (left.is(Type::String)) return left.text() + right.text();
    Values items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return Value(std::move(items), left.sequence_kind());
}

Value repeated(const Value& unit, int64_t count) {
    if (count < 0 || !unit.truthy()) count = 0;
    if (unit.is(Type::String)) {
        check_size(unit.text().size(), count);
        std::string text;
        while (count-- > 0) text += unit.text();
        return text;
    }
    check_size(sizeof(Value) * unit.length(), count);
    Values items;
    while (count-- > 0) items.insert(items.end(), unit.items().begin(), unit.items().end());
    return Value(std::move(items), unit.sequence_kind());
}

bool is_member(const Value& part, const Value& container) {
    if (container.is(Type::String)) return find_first(container.text(), part.text()) != std::string::npos;
    if (container.is(Type::Mapping)) return container.find(part) != nullptr;
    return !container.is(Type::Undefined) && std::ranges::count(container.items(), part) > 0;
}

}  // namespace

bool is_less(const Value& left, const Value& right) {
    charge_work(std::min(left.bytes(), right.bytes()));
    if (left.is_integral() && right.is_integral()) return left.integer() < right.integer();
    if (left.is_number() && right.is_number()) return left.number() < right.number();
    if (left.is(Type::String) && right.is(Type::String)) return left.text() < right.text();
    if (!are_same_sequence_kind(left, right))
        throw TemplateError(fmt::format("it compares {} with {}", left.description(), right.description()));
    const auto differing = std::ranges::mismatch(left.items(), right.items());
    if (differing.in2 == right.items().end()) return false;
    return differing.in1 == left.items().end() || is_less(*differing.in1, *differing.in2);
}

Value apply_operator(const std::string& op, const Value& left, const Value& right) {
    if (op == "==" || op == "!=") return (left == right) == (op == "==");
    if (op == "in" || op == "not in") return is_member(left, right) == (op == "in");
    if (op == "<" || op == "<=") return is_less(left, right) || (op == "<=" && left == right);
    if (op == ">" || op == ">=") return is_less(right, left) || (op == ">=" && left == right);
    if (op == "~") return to_text(left) + to_text(right);
    if (left.is_number() && right.is_number()) return arithmetic(op, left, right);

    const auto repeats = [](const Value& unit) {
        return unit.is(Type::String) || are_same_sequence_kind(unit, unit);
    };
    if (op == "+" &&
        ((left.is(Type::String) && right.is(Type::String)) || are_same_sequence_kind(left, right)))
        return joined(left, right);
    if (op == "*" && repeats(left) && right.is_integral()) return repeated(left, right.integer());
    if (op == "*" && repeats(right) && left.is_integral()) return repeated(right, left.integer());
    if (op == "%" && left.is(Type::String)) throw unsupported("string formatting with %");
    throw TemplateError(
        fmt::format("it applies {} to {} and {}", op, left.description(), right.description()));
}

}  // namespace reins::jinja
