#include "checkpoint/export.h"

#include <unistd.h>

#include <list>
#include <numeric>

#include "contract/problem.h"

namespace reins {
namespace {

void write_exported_weights(const Checkpoint& checkpoint, const fs::path& base_model, bool tied,
                            const fs::path& out) {
    const TensorFiles base = TensorFiles::of_model(base_model);
    StoredTensors model = base.tensors();
    // A stored copy of the tied head would be the untrained one.
    if (tied) model.erase("lm_head.weight");
    StoredTensors value_head;
    std::list<std::vector<float>> trained;
    for (const auto& [name, shape] : checkpoint.shapes()) {
        auto& values =
            trained.emplace_back(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
        checkpoint.read(std::string(kWeightsGroup) + name, values);
        (name.starts_with(kValueHeadPrefix) ? value_head : model)[name] = {"F32", shape,
                                                                           std::as_bytes(std::span(values))};
    }
    write_safetensors(out / kWeightsFile, model);
    if (!value_head.empty()) write_safetensors(out / "value_head.safetensors", value_head);
}

void write_exported_model(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out) {
    Json config = read_json_file(base_model / "config.json");
    // Loading in a narrower type would round small updates away.
    for (const char* key : {"torch_dtype", "dtype"}) {
        if (config.contains(key)) config[key] = "float32";
    }
    write_file_atomically(out / "config.json", to_pretty(config));
    write_exported_weights(checkpoint, base_model, config.value("tie_word_embeddings", true), out);
    for (const char* file :
         {"generation_config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
          "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "chat_template.jinja"}) {
        if (fs::exists(base_model / file)) write_file_atomically(out / file, read_file(base_model / file));
    }
}

}  // namespace

void export_model(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out) {
    if (fs::exists(out) && !(fs::is_directory(out) && fs::is_empty(out))) {
        throw InputError("--out", out.string() + " exists and is not an empty folder.",
                         "Choose a new folder.");
    }
    checkpoint.verify_checksums();
    // The folder appears whole or not at all.
    const fs::path target = fs::weakly_canonical(fs::absolute(out) / "x").parent_path();
    const fs::path unfinished = target.string() + ".unfinished-" + std::to_string(::getpid());
    fs::create_directories(unfinished);
    try {
        write_exported_model(checkpoint, base_model, unfinished);
        if (!fs::exists(target)) return fs::rename(unfinished, target);
        // An empty folder stays itself: it may be someone's working folder.
        for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(unfinished), {}))
            fs::rename(file, target / file.filename());
        fs::remove(unfinished);
    } catch (...) {
        fs::remove_all(unfinished);
        throw;
    }
}

}  // namespace reins
