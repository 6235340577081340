// Configurations as documents: reading files and presets, dotted keys, --set, and filling in defaults.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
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
    std::map<std::string, int64_t> download_mb;  // of each hub model that it uses
};

// The first is the one to recommend.
std::vector<Preset> presets();

// Reads a JSON or YAML file, or a preset by name. Makes relative paths absolute, so the document can be saved
// anywhere. Does not validate or fill in defaults. Throws InputError.
Json load_config(const std::string& file_or_preset);

// If policy.model is "preset:NAME", the configuration of the run that makes that model: the preset, with the
// seed and the devices of `document`. Throws InputError.
std::optional<Json> first_stage(const Json& document);

// Keys are dotted. A list item is "rewards[0].weight" or "rewards.0.weight".
const Json* find_value(const Json& document, const std::string& key);
// Creates missing parent objects. Throws InputError if a parent is some other kind of value.
void set_value(Json& document, const std::string& key, Json value);

// Applies "KEY=VALUE". The value is parsed as JSON, or else taken as a string. A relative path starts at the
// working folder.
void apply_assignment(Json& document, const std::string& assignment);

struct ResolvedConfig {
    // Every setting that applies, in the table's order. An invalid value is replaced by the default.
    Json document;
    std::vector<Problem> problems;
};

// Checks keys, types, ranges and combinations of settings. Opens no files.
ResolvedConfig resolve_config(const Json& document);

}  // namespace reins
