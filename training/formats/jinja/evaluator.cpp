#include "formats/jinja/evaluator.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/jinja/access.h"
#include "formats/jinja/builtins.h"
#include "formats/jinja/depth_guard.h"
#include "formats/jinja/operators.h"
#include "formats/jinja/printing.h"

namespace reins::jinja {
namespace {

// Real templates take about a hundred steps per message.
constexpr int64_t kMaxSteps = 5'000'000;
constexpr int kMaxEvalDepth = 500;

class Output {
public:
    void append(std::string_view more) {
        append_checked(text_, more);
        charge_.add(more.size());
    }
    std::string take() { return std::move(text_); }

private:
    std::string text_;
    MemoryCharge charge_;
};

// Each loop iteration and each macro call has its own scope, and assigns only to that scope.
struct Scope {
    const Scope* outer = nullptr;
    Variables variables;

    Value find(const std::string& name) const {
        if (const auto found = variables.find(name); found != variables.end()) return found->second;
        return outer != nullptr ? outer->find(name) : Undefined{name};
    }
};

Value loop_variable(const Values& items, int64_t index) {
    const int64_t length = std::ssize(items);
    Variables loop = {{"index", index + 1},
                      {"index0", index},
                      {"revindex", length - index},
                      {"revindex0", length - index - 1},
                      {"first", index == 0},
                      {"last", index + 1 == length},
                      {"length", length},
                      {"depth", 1},
                      {"depth0", 0}};
    if (index > 0) loop["previtem"] = items[index - 1];
    if (index + 1 < length) loop["nextitem"] = items[index + 1];
    return Value(std::move(loop));
}

void assign(const Expression& target, const Value& value, Scope& scope) {
    if (target.kind == Expression::Kind::Variable) {
        scope.variables[target.name] = value;
    } else if (target.kind == Expression::Kind::Attribute) {
        scope.find(target.operands[0].name).attributes()[target.name] = value.storable();
    } else {
        const Values parts = value.elements();
        if (parts.size() != target.operands.size())
            throw TemplateError(
                fmt::format("it unpacks {} values into {} names", parts.size(), target.operands.size()));
        for (size_t index = 0; index < parts.size(); ++index)
            assign(target.operands[index], parts[index], scope);
    }
}

class Evaluator {
public:
    std::string render(const Body& body, Scope scope) {
        Output out;
        execute(body, scope, out);
        return out.take();
    }

private:
    enum class Flow { Next, Break, Continue };

    // Counts a step, and adds `line` to an error that has no line number yet.
    template <class Work>
    auto step(int line, const Work& work) {
        const DepthGuard guard(depth_, kMaxEvalDepth, line);
        if (++steps_ > kMaxSteps)
            throw TemplateError(fmt::format("it takes more than {} steps", kMaxSteps), line);
        try {
            charge_work(0);
            return work();
        } catch (TemplateError& error) {
            if (error.line == 0) error.line = line;
            throw;
        }
    }

    Flow execute(const Body& body, Scope& scope, Output& out) {
        for (const Statement& statement : body) {
            const Flow flow = step(statement.line, [&] { return execute(statement, scope, out); });
            if (flow != Flow::Next) return flow;
        }
        return Flow::Next;
    }

    Flow execute(const Statement& statement, Scope& scope, Output& out) {
        using enum Statement::Kind;
        const std::vector<Expression>& parts = statement.expressions;
        switch (statement.kind) {
            case Print:
                out.append(to_text(evaluate(parts[0], scope)));
                break;
            case Set:
                assign(parts[0], evaluate(parts[1], scope), scope);
                break;
            case SetBlock:
                assign(parts[0], render(statement.bodies[0], {&scope}), scope);
                break;
            case Scoped:
                out.append(render(statement.bodies[0], {&scope}));
                break;
            case Macro:
                scope.variables[statement.names[0]] = macro(statement, scope);
                break;
            case Break:
                return Flow::Break;
            case Continue:
                return Flow::Continue;
            case For:
                return loop(statement, scope, out);
            case If: {
                size_t branch = 0;
                while (branch < parts.size() && !evaluate(parts[branch], scope).truthy()) ++branch;
                return execute(statement.bodies[branch], scope, out);
            }
        }
        return Flow::Next;
    }

    Flow loop(const Statement& statement, const Scope& outer, Output& out) {
        const auto scope_for = [&](const Value& item) {
            Scope scope{&outer};
            assign(statement.expressions[0], item, scope);
            return scope;
        };
        Values items = evaluate(statement.expressions[1], outer).elements();
        const MemoryCharge charge(items.size() * sizeof(Value));
        std::erase_if(items, [&](const Value& item) {
            return !evaluate(statement.expressions[2], scope_for(item)).truthy();
        });
        // In Jinja the else block runs unless some iteration reaches the end of the body.
        bool completed_iteration = false;
        for (int64_t index = 0; index < std::ssize(items); ++index) {
            Scope scope = scope_for(items[index]);
            scope.variables["loop"] = loop_variable(items, index);
            const Flow flow = execute(statement.bodies[0], scope, out);
            if (flow == Flow::Break) break;
            completed_iteration = completed_iteration || flow == Flow::Next;
        }
        Scope scope{&outer};
        return completed_iteration ? Flow::Next : execute(statement.bodies[1], scope, out);
    }

    Value macro(const Statement& definition, const Scope& defining_scope) {
        return Value(Function([this, &definition, &defining_scope](const Arguments& args) -> Value {
            std::vector<Parameter> parameters;
            for (size_t index = 1; index < definition.names.size(); ++index)
                parameters.push_back({definition.names[index]});
            const Values bound = bind_arguments(definition.names[0], parameters, args);
            Scope scope{&defining_scope};
            for (size_t index = 0; index < bound.size(); ++index) {
                const std::string& name = parameters[index].name;
                const bool passed =
                    index < args.positional.size() ||
                    std::ranges::any_of(args.named, [&](const auto& pair) { return pair.first == name; });
                scope.variables[name] =
                    passed ? bound[index] : evaluate(definition.expressions[index], scope);
            }
            return render(definition.bodies[0], std::move(scope));
        }));
    }

    Value evaluate(const Expression& expression, const Scope& scope) {
        return step(expression.line, [&] { return compute(expression, scope); });
    }

    Value compute(const Expression& node, const Scope& scope) {
        using enum Expression::Kind;
        const auto operand = [&](size_t index) { return evaluate(node.operands[index], scope); };
        if (node.kind == Constant) return node.constant;
        if (node.kind == Variable) return scope.find(node.name);
        if (node.kind == List || node.kind == Tuple)
            return Value(arguments(node, 0, scope).positional,
                         node.kind == List ? SequenceKind::List : SequenceKind::Tuple);
        if (node.kind == Mapping) return mapping(arguments(node, 0, scope).positional);

        Value first = operand(0);
        switch (node.kind) {
            case Attribute:
                return attribute_of(first, node.name);
            case Item:
                return item_of(first, operand(1));
            case Slice:
                return slice_of(first, operand(1), operand(2), operand(3));
            case Call:
                return first.function()(arguments(node, 1, scope));
            case Filter:
                return call_builtin(node.name, filter_named(node.name), first, arguments(node, 1, scope));
            case Test:
                return call_builtin(node.name, test_named(node.name), first, arguments(node, 1, scope));
            case Not:
                return !first.truthy();
            case And:
                return first.truthy() ? operand(1) : first;
            case Or:
                return first.truthy() ? first : operand(1);
            case Conditional:
                return operand(first.truthy() ? 1 : 2);
            case Comparison:
                for (size_t index = 0; index < node.labels.size(); ++index) {
                    Value next = operand(index + 1);
                    if (!apply_operator(node.labels[index], first, next).truthy()) return false;
                    first = std::move(next);
                }
                return true;
            default:
                return apply_operator(node.name, first, operand(1));
        }
    }

    // Evaluates the operands from index `first` on.
    Arguments arguments(const Expression& node, size_t first, const Scope& scope) {
        const size_t unnamed = node.operands.size() - node.labels.size();
        Arguments args;
        for (size_t index = first; index < node.operands.size(); ++index) {
            Value value = evaluate(node.operands[index], scope);
            if (index < unnamed) {
                args.positional.push_back(std::move(value));
            } else {
                args.named.emplace_back(node.labels[index - unnamed], std::move(value));
            }
        }
        return args;
    }

    static Value mapping(const Values& keys_and_values) {
        Entries entries;
        for (size_t index = 0; index < keys_and_values.size(); index += 2)
            set_entry(entries, keys_and_values[index], keys_and_values[index + 1]);
        return Value(std::move(entries));
    }

    int depth_ = 0;
    int64_t steps_ = 0;
};

}  // namespace

std::string run(const Body& body, Variables variables) {
    return Evaluator().render(body, {nullptr, std::move(variables)});
}

}  // namespace reins::jinja
