// Parses the tags of a template into a syntax tree.
#include <fmt/format.h>

#include <algorithm>

#include "formats/jinja/depth_guard.h"
#include "formats/jinja/expression_parser.h"

namespace reins::jinja {
namespace {

class StatementParser {
public:
    explicit StatementParser(std::string_view source)
        : input_(source), values_(input_, program_.names_read) {}

    Program read_all() {
        program_.body = body({});
        return std::move(program_);
    }

private:
    using Kind = Statement::Kind;

    // Parses up to a tag named in `ends`. The last name in `ends` is the one that closes the block.
    Body body(const std::vector<std::string_view>& ends) {
        constexpr int max_depth = 100;
        const int first_line = input_.peek().line;
        const DepthGuard guard(depth_, max_depth, first_line);
        Body statements;
        while (input_.peek().kind != Lexeme::Kind::End) {
            Statement next{Kind::Print, input_.peek().line};
            if (input_.accept("{{")) {
                next.expressions.push_back(values_.expressions());
                input_.expect("}}");
            } else if (!input_.accept("{%")) {
                next.expressions.push_back(values_.constant(input_.take().text));
            } else if (std::ranges::any_of(ends, [&](std::string_view end) { return input_.next_is(end); })) {
                return statements;
            } else {
                read_tag(next);
                input_.expect("%}");
            }
            statements.push_back(std::move(next));
        }
        if (!ends.empty()) throw TemplateError(fmt::format("the block has no {}", ends.back()), first_line);
        return statements;
    }

    Body block(const std::vector<std::string_view>& ends) {
        input_.expect("%}");
        return body(ends);
    }

    // A block that break and continue cannot leave.
    Body closed_block(std::string_view end) {
        const int outer_loops = std::exchange(loops_, 0);
        Body statements = block({end});
        loops_ = outer_loops;
        input_.expect(end);
        return statements;
    }

    void read_tag(Statement& tag) {
        const std::string name = input_.take_name();
        if (name == "if") return read_if(tag);
        if (name == "for") return read_for(tag);
        if (name == "set") return read_set(tag);
        if (name == "macro") return read_macro(tag);
        if (name == "generation") {  // transformers marks the assistant's text with this tag
            tag.kind = Kind::Scoped;
            tag.bodies.push_back(closed_block("endgeneration"));
        } else if (name == "break" || name == "continue") {
            if (loops_ == 0) throw TemplateError(name + " is outside a loop", tag.line);
            tag.kind = name == "break" ? Kind::Break : Kind::Continue;
        } else if (name.starts_with("end") || name == "else" || name == "elif") {
            throw TemplateError(name + " does not belong to the open block", tag.line);
        } else {
            throw unsupported("the tag " + name, tag.line);
        }
    }

    void read_if(Statement& tag) {
        tag.kind = Kind::If;
        do {
            tag.expressions.push_back(values_.expressions(false));
            tag.bodies.push_back(block({"elif", "else", "endif"}));
        } while (input_.accept("elif"));
        tag.bodies.push_back(input_.accept("else") ? block({"endif"}) : Body());
        input_.expect("endif");
    }

    void read_for(Statement& tag) {
        tag.kind = Kind::For;
        tag.expressions.push_back(target());
        input_.expect("in");
        tag.expressions.push_back(values_.expressions(false));
        tag.expressions.push_back(input_.accept("if") ? values_.expression() : values_.constant(true));
        if (input_.next_is("recursive")) throw unsupported("a recursive loop", tag.line);
        ++loops_;
        tag.bodies.push_back(block({"else", "endfor"}));
        --loops_;
        tag.bodies.push_back(input_.accept("else") ? block({"endfor"}) : Body());
        input_.expect("endfor");
    }

    void read_set(Statement& tag) {
        tag.expressions.push_back(target());
        if (input_.next_is("|")) throw unsupported("a filter on a set block", tag.line);
        if (input_.accept("=")) {
            tag.kind = Kind::Set;
            tag.expressions.push_back(values_.expressions());
        } else {
            tag.kind = Kind::SetBlock;
            tag.bodies.push_back(closed_block("endset"));
        }
    }

    void read_macro(Statement& tag) {
        tag.kind = Kind::Macro;
        tag.names.push_back(input_.take_name());
        input_.expect("(");
        while (!input_.accept(")")) {
            tag.names.push_back(input_.take_name());
            tag.expressions.push_back(input_.accept("=") ? values_.expression()
                                                         : values_.constant(Undefined{tag.names.back()}));
            if (!input_.next_is(")")) input_.expect(",");
        }
        tag.bodies.push_back(closed_block("endmacro"));
    }

    // An assignment target: a name, a namespace's attribute, or a tuple of these.
    Expression target() {
        const int line = input_.peek().line;
        const bool bracketed = input_.accept("(");
        Expression tuple{Expression::Kind::Tuple, line};
        do {
            Expression item{Expression::Kind::Variable, line, input_.take_name()};
            if (input_.accept(".")) item = {Expression::Kind::Attribute, line, input_.take_name(), {item}};
            tuple.operands.push_back(std::move(item));
        } while (input_.accept(","));
        if (bracketed) input_.expect(")");
        return tuple.operands.size() == 1 ? tuple.operands.front() : tuple;
    }

    Program program_;
    Lexemes input_;
    ExpressionParser values_;
    int depth_ = 0;
    int loops_ = 0;
};

}  // namespace

Program parse_program(std::string_view source) {
    return StatementParser(source).read_all();
}

}  // namespace reins::jinja
