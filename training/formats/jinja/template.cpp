#include "formats/jinja/template.h"

#include "formats/jinja/builtins.h"
#include "formats/jinja/evaluator.h"
#include "formats/jinja/syntax.h"

namespace reins::jinja {

Template::Template(std::string_view source) : program_(std::make_shared<Program>(parse_program(source))) {}

std::string Template::render(const Json& variables, const std::tm& now, const Limits& limits) const {
    const RenderBudget budget(limits);
    Variables globals = global_functions(now);
    for (const auto& [name, value] : variables.items()) {
        if (reads(name)) globals[name] = from_json(value);
    }
    return run(program_->body, std::move(globals));
}

bool Template::reads(const std::string& variable) const {
    return program_->names_read.contains(variable);
}

}  // namespace reins::jinja
