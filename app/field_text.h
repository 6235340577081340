// A setting's value as the text in its field, and back.
#pragma once

#include <QString>
#include <optional>

#include "contract/settings.h"

namespace reins::app {

// Null, and an empty list, are an empty field.
QString field_text(const Setting& setting, const Json& value);
// Empty where the setting goes back to its default. Text of the wrong kind stays text, to be reported.
std::optional<Json> field_value(const Setting& setting, const QString& text);
// What an empty field means.
QString field_placeholder(const Setting& setting);
// The help, with null in the form's terms.
QString field_help(const Setting& setting);

}  // namespace reins::app
