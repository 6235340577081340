// Runs a parsed template, within limits on its depth and its steps.
#pragma once

#include <string>

#include "formats/jinja/syntax.h"

namespace reins::jinja {

std::string run(const Body& body, Variables variables);

}  // namespace reins::jinja
