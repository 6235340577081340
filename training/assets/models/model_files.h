// Finds a model's files by folder, hub name or built-in name, downloading what is missing.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/files/files.h"

namespace reins {

// A small random GPT-2 with a byte tokenizer, generated on first use. It is the same on every machine.
inline constexpr std::string_view kTinyModel = "builtin:tiny";

// In download order. The files that make a tokenizer usable come last, so that an interrupted download is not
// mistaken for a model that has no optional files.
inline constexpr std::array kTokenizerFiles = {"tokenizer_config.json",
                                               "special_tokens_map.json",
                                               "added_tokens.json",
                                               "additional_chat_templates/tool_use.jinja",
                                               "chat_template.jinja",
                                               "tokenizer.json",
                                               "merges.txt",
                                               "vocab.json",
                                               "vocab.txt"};

// Holds the chat templates other than the default one, each as NAME.jinja.
inline constexpr std::string_view kTemplateFolder = "additional_chat_templates/";

struct ModelFiles {
    fs::path folder;
    std::string revision;      // the hub's commit; empty for a folder or a built-in model
    bool has_weights = false;  // the weights are in `folder` already
};

enum class Fetch {
    Tokenizer,    // the tokenizer's files; config.json only if there is one
    Description,  // also config.json and generation_config.json; checks that weights exist
    Everything,   // also the weights
};

// Called during a download. Returning false cancels it with DownloadCancelled; the partial file is kept.
using DownloadProgress = std::function<bool(const std::string& file, int64_t done, int64_t total)>;

struct DownloadCancelled : std::runtime_error {
    DownloadCancelled() : std::runtime_error("The download was cancelled.") {}
};

// Whether all weight files are present: Fetch::Description does not download them.
bool contains_weights(const fs::path& folder);

bool contains_tokenizer(const fs::path& folder);

// Returns `model`, made absolute if it is a path that exists.
std::string folder_or_name(const std::string& model);

// A folder must be an absolute path. `revision` is a branch, tag or commit. Throws InputError if the model is
// not available. A LoRA adapter needs no config.json or tokenizer, and Fetch::Description includes its
// weights.
ModelFiles fetch_model(const std::string& model, const std::string& revision, Fetch what,
                       const DownloadProgress& progress = {});

}  // namespace reins
