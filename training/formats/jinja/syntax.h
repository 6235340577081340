// A parsed template.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jinja/value.h"

namespace reins::jinja {

struct Expression {
    // With each kind's operands.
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
    std::string name;  // of a variable, attribute, filter or test; an operator's sign
    std::vector<Expression> operands;
    std::vector<std::string> labels;  // the names of the last arguments; a comparison's signs
    Value constant;
    int height = 0;
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
    // With each kind's parts.
    enum class Kind {
        Print,     // expressions: the value
        If,        // expressions: the tests; bodies: one for each, then the else
        For,       // expressions: the target, the items, the filter; bodies: the loop, the else
        Set,       // expressions: the target, the value
        SetBlock,  // expressions: the target; bodies: the value
        Macro,     // names: its own, the parameters'; expressions: the parameters' defaults; bodies: one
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
