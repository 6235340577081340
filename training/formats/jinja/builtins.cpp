#include "formats/jinja/builtins.h"

#include <algorithm>

namespace reins::jinja {
namespace {

const Builtin* row_of(const Builtins& table, const std::string& name) {
    const auto row = table.find(name);
    return row == table.end() ? nullptr : &row->second;
}

}  // namespace

const Builtin& filter_named(const std::string& name, int line) {
    if (const Builtin* filter = row_of(value_filters(), name)) return *filter;
    if (const Builtin* filter = row_of(sequence_filters(), name)) return *filter;
    throw unsupported("the filter " + name, line);
}

const Builtin& test_named(const std::string& name, int line) {
    if (const Builtin* test = row_of(predicates(), name)) return *test;
    throw unsupported("the test " + name, line);
}

const Builtin* find_method(Type type, const std::string& name) {
    if (type == Type::Text) return row_of(text_methods(), name);
    return type == Type::Mapping ? row_of(mapping_methods(), name) : nullptr;
}

Values bind_arguments(const std::string& callee, const std::vector<Parameter>& parameters,
                      const Arguments& given) {
    if (given.positional.size() > parameters.size()) throw TemplateError(callee + " gets too many arguments");
    Values bound = given.positional;
    while (bound.size() < parameters.size()) bound.push_back(parameters[bound.size()].otherwise);
    for (const auto& [name, value] : given.named) {
        const auto place = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
        if (place == std::ssize(parameters) || place < std::ssize(given.positional))
            throw TemplateError(std::string(callee).append(" has no place for the argument ").append(name));
        bound[place] = value;
    }
    return bound;
}

Value call_builtin(const std::string& name, const Builtin& builtin, const Value& subject,
                   const Arguments& given) {
    size_t bytes = subject.bytes();
    for (const Value& value : given.positional) bytes += value.bytes();
    for (const auto& [label, value] : given.named) bytes += value.bytes();
    spend(bytes);
    if (builtin.variadic) return builtin.run(subject, given);
    return builtin.run(subject, {bind_arguments(name, builtin.parameters, given)});
}

}  // namespace reins::jinja
