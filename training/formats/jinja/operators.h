// Arithmetic and comparisons, as in Python.
#pragma once

#include <string>

#include "formats/jinja/value.h"

namespace reins::jinja {

// `op` is one of + - * / // % ** ~ == != < <= > >= in, or "not in".
Value apply_operator(const std::string& op, const Value& left, const Value& right);
// Throws for values that cannot be ordered.
bool is_less(const Value& left, const Value& right);

}  // namespace reins::jinja
