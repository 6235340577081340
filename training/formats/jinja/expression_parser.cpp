#include "formats/jinja/expression_parser.h"

#include <algorithm>
#include <charconv>

#include "formats/jinja/builtins.h"
#include "formats/jinja/depth_guard.h"

namespace reins::jinja {
namespace {

constexpr int kMaxBracketDepth = 100;
constexpr int kMaxExpressionHeight = 300;  // the tree of a + b + c is as tall as the chain is long
constexpr size_t kMaxArguments = 255;      // map('map', 'map', ...) recurses once for each

void add_operand(Expression& to, Expression operand) {
    to.height = std::max(to.height, operand.height + 1);
    if (to.height > kMaxExpressionHeight) throw TemplateError("an expression is too long", to.line);
    to.operands.push_back(std::move(operand));
}

// map and select accept the name of a filter or test as a string.
void check_named_builtin(const Expression& filter) {
    const bool by_path = filter.name == "selectattr" || filter.name == "rejectattr";
    const size_t position = by_path ? 2 : 1;
    if (position >= filter.operands.size() - filter.labels.size()) return;
    const Value& name = filter.operands[position].constant;
    if (!name.is(Type::String)) return;
    if (filter.name == "map") filter_named(name.text(), filter.line);
    if (by_path || filter.name == "select" || filter.name == "reject") test_named(name.text(), filter.line);
}

void check_callee(const Expression& callee) {
    static const std::set<std::string> unimplemented = {"caller", "cycler", "joiner", "lipsum"};
    if (callee.kind == Expression::Kind::Variable && unimplemented.contains(callee.name))
        throw unsupported("the function " + callee.name, callee.line);
    if (callee.kind == Expression::Kind::Attribute && !string_methods().contains(callee.name) &&
        !mapping_methods().contains(callee.name)) {
        throw unsupported("the method " + callee.name, callee.line);
    }
}

}  // namespace

template <class... Operands>
Expression ExpressionParser::node(Kind kind, std::string name, Operands... operands) const {
    Expression result{.kind = kind, .line = input_.peek().line, .name = std::move(name)};
    (add_operand(result, std::move(operands)), ...);
    return result;
}

Expression ExpressionParser::constant(Value value) const {
    return {.line = input_.peek().line, .constant = std::move(value)};
}

Expression ExpressionParser::expression() {
    const DepthGuard guard(depth_, kMaxBracketDepth, input_.peek().line);
    Expression value = binary(0);
    while (input_.accept("if")) {
        Expression condition = binary(0);
        Expression other = input_.accept("else") ? expression() : constant({});
        value = node(Kind::Conditional, "", std::move(condition), std::move(value), std::move(other));
    }
    return value;
}

Expression ExpressionParser::expressions(bool with_conditional) {
    const auto parse_item = [&] { return with_conditional ? expression() : binary(0); };
    Expression first = parse_item();
    if (!input_.next_is(",")) return first;
    Expression tuple = node(Kind::Tuple, "", std::move(first));
    while (input_.accept(",") && !input_.next_is(")") && !input_.next_is("}}") && !input_.next_is("%}"))
        add_operand(tuple, parse_item());
    return tuple;
}

// From lowest precedence to highest. `not` and the comparisons are between `and` and +.
Expression ExpressionParser::binary(size_t level) {
    static const std::vector<std::vector<std::string>> levels = {
        {"or"}, {"and"}, {"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}};
    const auto operand = [&] {
        return level == 1                  ? negation()
               : level + 1 < levels.size() ? binary(level + 1)
                                           : with_filters(unary());
    };
    const Kind kind = level == 0 ? Kind::Or : level == 1 ? Kind::And : Kind::Operator;
    Expression left = operand();
    while (std::ranges::any_of(levels[level], [&](const std::string& op) { return input_.next_is(op); })) {
        left = node(kind, input_.peek().text, std::move(left));
        input_.take();
        add_operand(left, operand());
    }
    return left;
}

Expression ExpressionParser::negation() {
    if (!input_.accept("not")) return comparison();
    const DepthGuard guard(depth_, kMaxBracketDepth, input_.peek().line);
    return node(Kind::Not, "", negation());
}

Expression ExpressionParser::comparison() {
    constexpr size_t additive_level = 2;
    const auto next_op = [&]() -> std::string {
        for (const char* op : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
            if (input_.accept(op)) return op;
        }
        return input_.next_is("in", 1) && input_.accept("not") && input_.accept("in") ? "not in" : "";
    };
    Expression chain = node(Kind::Comparison, "", binary(additive_level));
    for (std::string op = next_op(); !op.empty(); op = next_op()) {
        chain.labels.push_back(op);
        add_operand(chain, binary(additive_level));
    }
    return std::move(chain.labels.empty() ? chain.operands.front() : chain);
}

Expression ExpressionParser::unary() {
    if (!input_.next_is("-") && !input_.next_is("+")) return with_postfixes(primary());
    const DepthGuard guard(depth_, kMaxBracketDepth, input_.peek().line);
    const std::string op = input_.take().text;
    return node(Kind::Operator, op, constant(0), unary());
}

Expression ExpressionParser::primary() {
    const Lexeme::Kind kind = input_.peek().kind;
    if (kind == Lexeme::Kind::Name) return named();
    if (kind == Lexeme::Kind::Integer || kind == Lexeme::Kind::Float) return number();
    if (kind == Lexeme::Kind::String) {
        std::string text;
        while (input_.peek().kind == Lexeme::Kind::String) text += input_.take().text;
        return constant(text);
    }
    if (input_.accept("[")) return collection(Kind::List, "]");
    if (input_.accept("{")) return collection(Kind::Mapping, "}");
    if (!input_.accept("(")) input_.fail("a value");
    Expression inner = input_.next_is(")") ? node(Kind::Tuple, "") : expressions();
    input_.expect(")");
    return inner;
}

Expression ExpressionParser::number() {
    const Lexeme& digits = input_.take();
    const auto read = [&](auto value) {
        if (std::from_chars(digits.text.data(), digits.text.data() + digits.text.size(), value).ec !=
            std::errc())
            throw unsupported("a number beyond 64 bits", digits.line);
        return constant(value);
    };
    return digits.kind == Lexeme::Kind::Float ? read(0.0) : read(int64_t{0});
}

Expression ExpressionParser::named() {
    if (input_.accept("true") || input_.accept("True")) return constant(true);
    if (input_.accept("false") || input_.accept("False")) return constant(false);
    if (input_.accept("none") || input_.accept("None")) return constant(None{});
    Expression variable = node(Kind::Variable, input_.peek().text);
    if (variable.name == "varargs" || variable.name == "kwargs")
        throw unsupported("the variable " + variable.name, variable.line);
    names_read_.insert(input_.take().text);
    return variable;
}

Expression ExpressionParser::collection(Kind kind, const char* close) {
    Expression result = node(kind, "");
    while (!input_.accept(close)) {
        add_operand(result, expression());
        if (kind == Kind::Mapping) {
            input_.expect(":");
            add_operand(result, expression());
        }
        if (!input_.next_is(close)) input_.expect(",");
    }
    return result;
}

Expression ExpressionParser::with_postfixes(Expression owner) {
    while (true) {
        if (input_.accept("[")) {
            owner = subscript(std::move(owner));
        } else if (input_.next_is("(")) {
            check_callee(owner);
            owner = with_arguments(node(Kind::Call, "", std::move(owner)));
        } else if (!input_.accept(".")) {
            return owner;
        } else if (input_.peek().kind == Lexeme::Kind::Integer) {
            owner = node(Kind::Item, "", std::move(owner), number());
        } else {
            owner = node(Kind::Attribute, input_.take_name(), std::move(owner));
        }
    }
}

Expression ExpressionParser::subscript(Expression owner) {
    const auto bound = [&] {
        return input_.next_is(":") || input_.next_is("]") ? constant(None{}) : expression();
    };
    Expression access = node(Kind::Item, "", std::move(owner));
    add_operand(access, input_.next_is(":") ? bound() : expression());
    if (input_.accept(":")) {
        access.kind = Kind::Slice;
        add_operand(access, bound());
        add_operand(access, input_.accept(":") ? bound() : constant(None{}));
    }
    input_.expect("]");
    return access;
}

Expression ExpressionParser::with_filters(Expression subject) {
    while (true) {
        if (input_.accept("is")) {
            subject = test(std::move(subject));
        } else if (input_.accept("|")) {
            subject = node(Kind::Filter, input_.take_name(), std::move(subject));
            filter_named(subject.name, subject.line);
            if (input_.next_is("(")) subject = with_arguments(std::move(subject));
            check_named_builtin(subject);
        } else {
            return subject;
        }
    }
}

Expression ExpressionParser::test(Expression subject) {
    const bool negated = input_.accept("not");
    Expression result = node(Kind::Test, input_.take_name(), std::move(subject));
    const bool takes_argument = !test_named(result.name, result.line).parameters.empty();
    if (input_.next_is("(")) {
        result = with_arguments(std::move(result));
    } else if (takes_argument) {
        add_operand(result, with_postfixes(primary()));
    }
    return negated ? node(Kind::Not, "", std::move(result)) : std::move(result);
}

Expression ExpressionParser::with_arguments(Expression call) {
    input_.expect("(");
    while (!input_.accept(")")) {
        if (call.operands.size() > kMaxArguments)
            throw TemplateError("a call has too many arguments", call.line);
        if (input_.next_is("*") || input_.next_is("**"))
            throw unsupported("arguments unpacked with *", input_.peek().line);
        if (input_.next_is("=", 1) || !call.labels.empty()) {
            call.labels.push_back(input_.take_name());
            input_.expect("=");
        }
        add_operand(call, expression());
        if (!input_.next_is(")")) input_.expect(",");
    }
    return call;
}

}  // namespace reins::jinja
