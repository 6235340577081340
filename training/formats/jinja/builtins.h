// Filters, tests, methods and functions. Each is a row of a table in the file of its kind.
#pragma once

#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "formats/jinja/value.h"

namespace reins::jinja {

struct Parameter {
    std::string name;
    Value otherwise;
};

struct Builtin {
    std::vector<Parameter> parameters;
    // Gets one positional argument for each parameter.
    Value (*run)(const Value& subject, const Arguments& arguments);
    bool variadic = false;  // gets the arguments as they were given instead
};

using Builtins = std::map<std::string, Builtin>;

const Builtins& value_filters();     // filters.cpp
const Builtins& sequence_filters();  // sequence_filters.cpp
const Builtins& predicates();        // predicates.cpp: what Jinja calls tests
const Builtins& text_methods();      // methods.cpp
const Builtins& mapping_methods();
Variables global_functions(const std::tm& now);  // functions.cpp

// These refuse a name that has no row.
const Builtin& filter_named(const std::string& name, int line = 0);
const Builtin& test_named(const std::string& name, int line = 0);
// Null if values of this type have no such method.
const Builtin* find_method(Type type, const std::string& name);

// One value for each parameter, in their order. Throws on an argument that fits none.
Values bind_arguments(const std::string& callee, const std::vector<Parameter>& parameters,
                      const Arguments& given);
Value call_builtin(const std::string& name, const Builtin& builtin, const Value& subject,
                   const Arguments& given);

}  // namespace reins::jinja
