#include "formats/jinja/builtins.h"

#include <algorithm>

namespace reins::jinja {
namespace {

const Builtin* find_builtin(const Builtins& table, const std::string& name) {
    const auto found = table.find(name);
    return found == table.end() ? nullptr : &found->second;
}

}  // namespace

const Builtin& filter_named(const std::string& name, int line) {
    if (const Builtin* filter = find_builtin(value_filters(), name)) return *filter;
    if (const Builtin* filter = find_builtin(sequence_filters(), name)) return *filter;
    throw unsupported("the filter " + name, line);
}

const Builtin& test_named(const std::string& name, int line) {
    if (const Builtin* test = find_builtin(predicates(), name)) return *test;
    throw unsupported("the test " + name, line);
}

const Builtin* find_method(Type type, const std::string& name) {
    if (type == Type::String) return find_builtin(string_methods(), name);
    return type == Type::Mapping ? find_builtin(mapping_methods(), name) : nullptr;
}

Values bind_arguments(const std::string& callee, const std::vector<Parameter>& parameters,
                      const Arguments& args) {
    if (args.positional.size() > parameters.size()) throw TemplateError(callee + " gets too many arguments");
    Values bound = args.positional;
    while (bound.size() < parameters.size()) bound.push_back(parameters[bound.size()].default_value);
    for (const auto& [name, value] : args.named) {
        const auto position = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
        if (position == std::ssize(parameters) || position < std::ssize(args.positional))
            throw TemplateError(
                std::string(callee).append(" gets an unknown or repeated argument ").append(name));
        bound[position] = value;
    }
    return bound;
}

Value call_builtin(const std::string& name, const Builtin& builtin, const Value& subject,
                   const Arguments& args) {
    size_t bytes = subject.bytes();
    for (const Value& value : args.positional) bytes += value.bytes();
    for (const auto& [label, value] : args.named) bytes += value.bytes();
    charge_work(bytes);
    if (builtin.variadic) return builtin.run(subject, args);
    return builtin.run(subject, {bind_arguments(name, builtin.parameters, args)});
}

}  // namespace reins::jinja
