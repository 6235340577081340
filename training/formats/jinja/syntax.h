// The syntax tree of a parsed template.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jinja/value.h"

namespace reins::jinja {

struct Expression {
    // The comments list each kind's operands.
    enum class Kind {
        Constant,
        Variable,
        List,         // the items
        Tuple,        // the items
        Mapping,      // key, value, key, value...
        Attribute,    // the owner
        Item,         // the owner, the key
        Slice,        // the owner, start, stop, step
        Call,         // the function, the arguments
        Filter,       // the subject, the arguments
        Test,         // the subject, the arguments
        Not,          // one
        And,          // two
        Or,           // two
        Operator,     // two
        Comparison,   // two or more, as in a < b < c
        Conditional,  // the test, the value if it holds, the other value
    };

    Kind kind = Kind::Constant;
    int line = 0;
    std::string name;  // of a variable, attribute, filter or test; or an operator's symbol
    std::vector<Expression> operands;
    std::vector<std::string> labels;  // the names of trailing keyword arguments, or a comparison's operators
    Value constant;
    int height = 0;
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
    // The comments list the fields that each kind uses.
    enum class Kind {
        Print,     // expressions: the value
        If,        // expressions: the tests; bodies: one for each, then the else
        For,       // expressions: the target, the items, the filter; bodies: the loop, the else
        Set,       // expressions: the target, the value
        SetBlock,  // expressions: the target; bodies: the value
        Macro,     // names: the macro, its parameters; expressions: their defaults; bodies: one
        Scoped,    // bodies: one
        Break,
        Continue,
    };

    Kind kind;
    int line;
    std::vector<Expression> expressions;
    std::vector<Body> bodies;
    std::vector<std::string> names;
};

struct Program {
    Body body;
    std::set<std::string> names_read;
};

// Refuses unknown tags, filters, tests and methods, even in branches that would never run.
Program parse_program(std::string_view source);

}  // namespace reins::jinja
