// The subset of Jinja that chat templates use, with the options and functions that transformers sets.
#pragma once

#include <ctime>
#include <memory>
#include <string>
#include <string_view>

#include "base/json/json.h"
#include "formats/jinja/error.h"
#include "formats/jinja/render_budget.h"

namespace reins::jinja {

struct Program;

// Cheap to copy, and safe to use from several threads. Throws TemplateError.
class Template {
public:
    explicit Template(std::string_view source);

    // `variables` is an object. `now` is the time that strftime_now reports.
    std::string render(const Json& variables, const std::tm& now, const Limits& limits = {}) const;
    bool reads(const std::string& variable) const;

private:
    std::shared_ptr<const Program> program_;
};

}  // namespace reins::jinja
