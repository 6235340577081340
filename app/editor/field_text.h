// A setting's value as the text in its field, and back.
#pragma once

#include <QString>
#include <optional>

#include "schema/settings/settings.h"

namespace reins::app {

// Null, and an empty list or object, are an empty field.
QString field_text(const Setting& setting, const Json& value);
// Empty where the setting goes back to its default. Text of the wrong kind stays text, to be reported.
std::optional<Json> field_value(const Setting& setting, const QString& text);
// Why the text is not a JSON object, as a sentence. Empty if it is one.
std::string flaw_in_object(const std::string& text);
// A sweep's values, separated by commas, and back.
QString sweep_text(const Json& values);
Json sweep_values(const Setting& setting, const QString& text);
// Why the values are no sweep of the setting, as a sentence. Empty if they are one.
std::string flaw_in_sweep(const Setting& setting, const Json& values);
// "Set batch.mini to 32", for changes by dotted key.
QString changes_in_words(const Json& changes);
// Whether each word is in the setting's key, label, help or choices.
bool matches_search(const Setting& setting, const QString& search);
// What an empty field means.
QString field_placeholder(const Setting& setting, const std::string& algorithm = {});
// The help, with null in the form's terms.
QString field_help(const Setting& setting);

}  // namespace reins::app
