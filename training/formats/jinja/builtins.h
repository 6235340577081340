// Filters, tests, methods and functions. Each kind has a lookup table in its own file.
#pragma once

#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "formats/jinja/value.h"

namespace reins::jinja {

struct Parameter {
    std::string name;
    Value default_value;
};

struct Builtin {
    std::vector<Parameter> parameters;
    // Receives one positional argument for each parameter.
    Value (*run)(const Value& subject, const Arguments& arguments);
    bool variadic = false;  // `run` receives the unbound arguments instead
};

using Builtins = std::map<std::string, Builtin>;

const Builtins& value_filters();     // filters.cpp
const Builtins& sequence_filters();  // sequence_filters.cpp
const Builtins& predicates();        // predicates.cpp: what Jinja calls tests
const Builtins& string_methods();    // methods.cpp
const Builtins& mapping_methods();
Variables global_functions(const std::tm& now);  // functions.cpp

// These throw TemplateError for an unknown name.
const Builtin& filter_named(const std::string& name, int line = 0);
const Builtin& test_named(const std::string& name, int line = 0);
// Null if values of this type have no such method.
const Builtin* find_method(Type type, const std::string& name);

// Returns one value for each parameter, in order. Throws on an argument that matches no parameter.
Values bind_arguments(const std::string& callee, const std::vector<Parameter>& parameters,
                      const Arguments& args);
Value call_builtin(const std::string& name, const Builtin& builtin, const Value& subject,
                   const Arguments& args);

}  // namespace reins::jinja
