// Text with {name} placeholders, for prompts, second passes, judges and reward inputs.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// A name consists of letters, digits and _. A dot selects a field or a list item. {{name}} produces a literal
// {name}. All other braces are plain text, so JSON needs no escapes.
class TextTemplate {
public:
    // Throws InputError for Jinja's {{ name }}, which would otherwise pass as plain text.
    explicit TextTemplate(const std::string& source);

    const std::vector<std::string>& names() const { return names_; }
    // A value that is not a string is written as JSON. Throws InputError for a name that is missing or null.
    std::string fill(const Json& values) const;

private:
    std::vector<std::string> literals_;  // the text before each name, and after the last
    std::vector<std::string> names_;
};

// Tries the exact name, then the name as a dotted path, then any letter case. Null if there is no match.
const Json* find_column(const Json& columns, const std::string& name);

}  // namespace reins
