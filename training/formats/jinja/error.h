// The error thrown when a template cannot be parsed or rendered.
#pragma once

#include <stdexcept>
#include <string>

namespace reins::jinja {

// what() is a clause. The caller knows where the template came from, and adds that and the fix.
struct TemplateError : std::runtime_error {
    enum class Kind {
        Invalid,      // the template is wrong, or does not suit its variables
        Unsupported,  // what() names a Jinja feature that is not implemented
        Raised,       // what() is the template's own message to raise_exception
    };

    explicit TemplateError(const std::string& clause, int line = 0, Kind kind = Kind::Invalid)
        : std::runtime_error(clause), line(line), kind(kind) {}

    int line;  // 0 until the evaluator fills it in
    Kind kind;
};

inline TemplateError unsupported(const std::string& feature, int line = 0) {
    return TemplateError(feature, line, TemplateError::Kind::Unsupported);
}

}  // namespace reins::jinja
