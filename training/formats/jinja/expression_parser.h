// Parses the expressions inside tags, with Jinja's precedence.
#pragma once

#include <set>
#include <string>

#include "formats/jinja/lexer.h"
#include "formats/jinja/syntax.h"

namespace reins::jinja {

class ExpressionParser {
public:
    ExpressionParser(Lexemes& input, std::set<std::string>& names_read)
        : input_(input), names_read_(names_read) {}

    Expression expression();
    // One expression, or a tuple without brackets. In a loop header, `if` is not part of the expression.
    Expression expressions(bool with_conditional = true);
    Expression constant(Value value) const;

private:
    using Kind = Expression::Kind;

    Expression binary(size_t level);
    Expression negation();
    Expression comparison();
    Expression unary();
    Expression primary();
    Expression number();
    Expression named();
    Expression collection(Kind kind, const char* close);
    Expression with_postfixes(Expression owner);
    Expression with_filters(Expression subject);
    Expression subscript(Expression owner);
    Expression test(Expression subject);
    Expression with_arguments(Expression call);

    template <class... Operands>
    Expression node(Kind kind, std::string name, Operands... operands) const;

    Lexemes& input_;
    std::set<std::string>& names_read_;
    int depth_ = 0;
};

}  // namespace reins::jinja
