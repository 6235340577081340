// Configurations as documents: reading files and presets, dotted keys, --set, and filling in defaults.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

struct Preset {
    std::string name;
    std::string title;
    std::string teaches;
    std::string downloads;
};

std::vector<Preset> presets();

// Reads a JSON or YAML file, or a preset by name. Relative paths in it come back absolute, so the document
// can be saved anywhere. Nothing else is checked or filled in. Throws InputError.
Json load_config(const std::string& file_or_preset);

// Keys are dotted; a list's item is "rewards[0].weight" or "rewards.0.weight".
const Json* find_value(const Json& document, const std::string& key);
// Makes the objects on the way. Throws InputError if something else stands there.
void set_value(Json& document, const std::string& key, Json value);

// Applies "KEY=VALUE". The value is JSON, or else a string; a relative path starts at the working folder.
void apply_assignment(Json& document, const std::string& assignment);

struct ResolvedConfig {
    // Every setting that applies, in the table's order. A refused value is replaced by the default.
    Json document;
    std::vector<Problem> problems;
};

// Checks keys, types, ranges and how settings fit each other. It opens no file.
ResolvedConfig resolve_config(const Json& document);

}  // namespace reins
