// Converts between a setting's value and the text in its form field.
#pragma once

#include <QString>
#include <optional>

#include "schema/settings/settings.h"

namespace reins::app {

// Null, an empty list and an empty object become an empty field.
QString field_text(const Setting& setting, const Json& value);
// Empty means "reset to the default". Text of the wrong type stays a string, so that validation reports it.
std::optional<Json> field_value(const Setting& setting, const QString& text);
// A sentence on why the text is not a JSON object. Empty if it is valid.
std::string json_object_error(const std::string& text);
// Convert between a sweep's values and comma-separated text.
QString sweep_text(const Json& values);
Json sweep_values(const Setting& setting, const QString& text);
// A sentence on why the values are not a valid sweep of the setting. Empty if they are valid.
std::string sweep_error(const Setting& setting, const Json& values);
// "Set batch.mini to 32", for changes by dotted key.
QString describe_setting_changes(const Json& changes);
// What an empty field means.
QString field_placeholder(const Setting& setting, const std::string& algorithm = {});
// The setting's help, with "null" reworded as "not set".
QString field_help(const Setting& setting);

}  // namespace reins::app
