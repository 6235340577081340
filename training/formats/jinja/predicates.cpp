// Jinja's tests, as in `value is defined`.
#include "formats/jinja/builtins.h"
#include "formats/jinja/operators.h"

namespace reins::jinja {
namespace {

template <Type... types>
Value has_type(const Value& value, const Arguments& /*args*/) {
    return (value.is(types) || ...);
}

template <bool truthy>
Value is_exactly(const Value& value, const Arguments& /*args*/) {
    return value.is(Type::Boolean) && value.truthy() == truthy;
}

template <char... op>
Value compares(const Value& value, const Arguments& args) {
    return apply_operator({op...}, value, args[0]);
}

template <int remainder>
Value has_parity(const Value& value, const Arguments& /*args*/) {
    return apply_operator("%", value, 2) == remainder;
}

Value is_defined(const Value& value, const Arguments& /*args*/) {
    return !value.is(Type::Undefined);
}

Value is_divisible(const Value& value, const Arguments& args) {
    return apply_operator("%", value, args[0]) == 0;
}

// In Jinja, a sequence is anything that has a length and can be indexed.
Value is_sequence(const Value& value, const Arguments& args) {
    return value.is(SequenceKind::List) || value.is(SequenceKind::Tuple) ||
           has_type<Type::Undefined, Type::String, Type::Mapping>(value, args).truthy();
}

Value is_same(const Value& value, const Arguments& args) {
    if (!args[0].is(Type::Boolean) && !args[0].is(Type::None))
        throw unsupported("the test sameas with " + args[0].description());
    return value.type() == args[0].type() && value == args[0];
}

}  // namespace

const Builtins& predicates() {
    static const std::vector<Parameter> other = {{"other"}};
    static const Builtins table = {
        {"boolean", {{}, has_type<Type::Boolean>}},
        {"callable", {{}, has_type<Type::Undefined, Type::Function>}},
        {"defined", {{}, is_defined}},
        {"divisibleby", {{{"num"}}, is_divisible}},
        {"even", {{}, has_parity<0>}},
        {"false", {{}, is_exactly<false>}},
        {"float", {{}, has_type<Type::Float>}},
        {"in", {{{"seq"}}, compares<'i', 'n'>}},
        {"integer", {{}, has_type<Type::Integer>}},
        {"iterable", {{}, has_type<Type::Undefined, Type::String, Type::Sequence, Type::Mapping>}},
        {"mapping", {{}, has_type<Type::Mapping>}},
        {"none", {{}, has_type<Type::None>}},
        {"number", {{}, has_type<Type::Boolean, Type::Integer, Type::Float>}},
        {"odd", {{}, has_parity<1>}},
        {"sameas", {other, is_same}},
        {"sequence", {{}, is_sequence}},
        {"string", {{}, has_type<Type::String>}},
        {"true", {{}, is_exactly<true>}},
        {"undefined", {{}, has_type<Type::Undefined>}},

        {"==", {other, compares<'=', '='>}},
        {"eq", {other, compares<'=', '='>}},
        {"equalto", {other, compares<'=', '='>}},
        {"!=", {other, compares<'!', '='>}},
        {"ne", {other, compares<'!', '='>}},
        {"<", {other, compares<'<'>}},
        {"lt", {other, compares<'<'>}},
        {"lessthan", {other, compares<'<'>}},
        {"<=", {other, compares<'<', '='>}},
        {"le", {other, compares<'<', '='>}},
        {">", {other, compares<'>'>}},
        {"gt", {other, compares<'>'>}},
        {"greaterthan", {other, compares<'>'>}},
        {">=", {other, compares<'>', '='>}},
        {"ge", {other, compares<'>', '='>}},
    };
    return table;
}

}  // namespace reins::jinja
