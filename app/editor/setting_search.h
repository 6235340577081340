// Searches the settings: by words, and by another trainer's name for a setting.
#pragma once

#include <QString>
#include <string>
#include <vector>

#include "schema/settings/settings.h"

namespace reins::app {

class ConfigDraft;

// Whether each word is in the setting's key, label, help or choices.
bool matches_search(const Setting& setting, const QString& search);

// A setting that was found by another trainer's name.
struct NameMatch {
    QString title;  // "TRL's num_generations is Samples per prompt (batch.samples_per_prompt)"
    QString notes;  // how the meaning differs, and why the draft has no such field
    // The field to edit: the setting's, or that of the group or the reward type that would enable it. Empty
    // if the draft has none.
    std::string field;
    std::string algorithm;  // the only algorithm that has the setting, if the draft has another

    bool operator==(const NameMatch&) const = default;
};

// Accepts a name as it is pasted from a script, such as "--num-generations 8" or "+data.train_files=x". Part
// of a name matches only if no whole name does. The settings that the draft can use come first.
std::vector<NameMatch> match_foreign_names(const ConfigDraft& draft, const QString& search);

// The few settings that a first run needs.
bool is_basic(const Setting& setting);

}  // namespace reins::app
