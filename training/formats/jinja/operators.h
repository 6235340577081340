// Arithmetic and comparisons, as in Python.
#pragma once

#include <string>

#include "formats/jinja/value.h"

namespace reins::jinja {

// `sign` is one of + - * / // % ** ~ == != < <= > >= in, or "not in".
Value apply_operator(const std::string& sign, const Value& left, const Value& right);
// Throws for values that have no order.
bool is_less(const Value& left, const Value& right);

}  // namespace reins::jinja
