// What the first start says about the presets and the hardware.
#pragma once

#include <QString>
#include <vector>

#include "schema/config/config_file.h"
#include "schema/replies/picker_replies.h"

namespace reins::app {

struct ListedPreset : Preset {
    std::string algorithm;
};

// Reads files, and can throw.
std::vector<ListedPreset> list_presets();
// The size of the preset's models whose weights are not in the cache.
int64_t bytes_to_download(const Preset& preset, const std::vector<CachedModel>& cached);

// "2 × NVIDIA H100, 80 GB each", with a line for each kind of GPU, or "No GPU".
QString describe_gpus(const DevicesReply& devices);

}  // namespace reins::app
