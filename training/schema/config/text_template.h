// Text with {name} where a value goes: for prompts, second passes, judges and what a reward sees.
#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// A name is letters, digits and _, and a dot reaches inside an object or list. {{name}} writes {name} itself.
// All other braces are plain text, so JSON needs no escapes.
class TextTemplate {
public:
    // Throws InputError for Jinja's {{ name }}, which would else pass as plain text.
    explicit TextTemplate(const std::string& source);

    const std::vector<std::string>& names() const { return names_; }
    // A value that is no text is written as JSON. Throws InputError for a name that is missing or null.
    std::string fill(const Json& values) const;

private:
    std::vector<std::string> texts_;  // before each name, and after the last
    std::vector<std::string> names_;
};

// By its whole name, else by the dots in it, else in another letter case. Null if there is none.
const Json* find_column(const Json& columns, const std::string& name);

}  // namespace reins
