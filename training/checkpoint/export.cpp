#include "checkpoint/export.h"

#include <unistd.h>

#include "checkpoint/export_weights.h"
#include "checkpoint/pad_token.h"
#include "contract/config.h"
#include "contract/config_file.h"
#include "contract/problem.h"
#include "hub/adapter_files.h"
#include "text/stops.h"

namespace reins {
namespace {

void copy_if_there(const fs::path& from, const char* file, const fs::path& out) {
    if (fs::exists(from / file)) write_file_atomically(out / file, read_file(from / file));
}

void write_exported_tokenizer(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out) {
    for (const char* file : kTokenizerFiles) copy_if_there(base_model, file, out);
    const Json* chat_template = find_value(checkpoint.config(), "data.chat.template");
    if (chat_template == nullptr || !chat_template->is_string()) return;
    write_file_atomically(out / "chat_template.jinja", chat_template->get<std::string>());
    // Older versions of transformers look only here.
    if (const fs::path file = out / "tokenizer_config.json"; fs::exists(file)) {
        Json settings = read_json_file(file);
        settings["chat_template"] = *chat_template;
        write_file_atomically(file, to_pretty(settings));
    }
}

void write_export(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out,
                  const std::function<void(const fs::path&)>& write_policy) {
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
        write_exported_tokenizer(checkpoint, base_model, unfinished);
        write_policy(unfinished);
        if (const StreamedTensors head = value_head_tensors(checkpoint); !head.empty())
            stream_safetensors(unfinished / "value_head.safetensors", head);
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

// Loading in a narrower type would round small updates away.
void write_float32_config(Json config, const fs::path& folder) {
    for (const char* key : {"torch_dtype", "dtype"}) {
        if (config.contains(key)) config[key] = "float32";
    }
    if (!config.contains("dtype")) config["torch_dtype"] = "float32";
    write_file_atomically(folder / "config.json", to_pretty(config));
}

// A model that has learned to end its answers with the run's stop tokens should stop at them elsewhere too.
void write_generation_config(const Checkpoint& checkpoint, const fs::path& base_model,
                             const fs::path& folder) {
    constexpr const char* file = "generation_config.json";
    copy_if_there(base_model, file, folder);
    const Json* algorithm = find_value(checkpoint.config(), "algorithm.name");
    const Json* stops = find_value(checkpoint.config(), "generation.stop_tokens");
    if (algorithm == nullptr || !is_offline(*algorithm) || stops == nullptr || stops->empty()) return;
    Json settings = fs::exists(folder / file) ? read_json_file(folder / file) : Json::object();
    settings["eos_token_id"] = stop_token_set(read_model_info(base_model, ModelRole::Policy).end_tokens,
                                              Tokenizer(base_model), stops->get<std::vector<std::string>>());
    write_file_atomically(folder / file, to_pretty(settings));
}

void write_whole_policy(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& folder) {
    Json config = read_json_file(base_model / "config.json");
    const TensorFiles base = TensorFiles::of_model(base_model);
    const WholeModel model = whole_model(checkpoint, base, config);
    config["tie_word_embeddings"] = model.tied;
    write_float32_config(std::move(config), folder);
    write_generation_config(checkpoint, base_model, folder);
    stream_safetensors(folder / kWeightsFile, model.tensors);
}

void write_whole_scorer(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& folder) {
    const ModelInfo scorer = read_scorer_info(base_model);
    Json config = read_json_file(base_model / "config.json");
    for (const char* key : {"num_labels", "_num_labels", "problem_type"}) config.erase(key);
    config["architectures"] = Json::array({classifier_architecture(scorer)});
    config["id2label"] = {{"0", scorer.labels.front()}};
    config["label2id"] = {{scorer.labels.front(), 0}};
    if (scorer.is_decoder()) config["pad_token_id"] = write_pad_token(base_model, folder);
    write_float32_config(std::move(config), folder);
    const TensorFiles base = TensorFiles::of_model(base_model);
    stream_safetensors(folder / kWeightsFile, whole_scorer(checkpoint, base, scorer));
}

}  // namespace

bool trains_adapter(const Checkpoint& checkpoint) {
    return checkpoint.state().contains("adapter") && !checkpoint.state().at("adapter").is_null();
}

bool trains_on_nf4(const Checkpoint& checkpoint) {
    const Json* quantization = find_value(checkpoint.config(), "policy.quantization");
    return quantization != nullptr && *quantization == "nf4";
}

bool trains_reward_model(const Checkpoint& checkpoint) {
    const Json* algorithm = find_value(checkpoint.config(), "algorithm.name");
    return algorithm != nullptr && *algorithm == "reward_model";
}

bool trains_score_head(const Checkpoint& checkpoint) {
    return checkpoint.shapes().contains(std::string(trains_adapter(checkpoint) ? kAdapterPrefix : "") +
                                        "score.weight");
}

void export_model(const Checkpoint& checkpoint, const fs::path& base_model, const fs::path& out) {
    const auto write = trains_reward_model(checkpoint) ? write_whole_scorer : write_whole_policy;
    write_export(checkpoint, base_model, out,
                 [&](const fs::path& folder) { write(checkpoint, base_model, folder); });
}

void export_adapter(const Checkpoint& checkpoint, const std::string& base_name, const ModelFiles& base,
                    const fs::path& out) {
    write_export(checkpoint, base.folder, out, [&](const fs::path& folder) {
        Json config = parse_adapter_config(checkpoint.state().at("adapter")).json;
        // Where PEFT finds the very model that was trained on, also if it is built in or has moved.
        const bool on_hub = !base.revision.empty();
        config["base_model_name_or_path"] = on_hub ? base_name : base.folder.string();
        config["revision"] = on_hub ? Json(base.revision) : Json();
        write_file_atomically(folder / kAdapterConfigFile, to_pretty(config));
        if (trains_score_head(checkpoint)) write_pad_token(base.folder, folder);
        stream_safetensors(folder / kAdapterWeightsFile, trained_policy_tensors(checkpoint));
    });
}

}  // namespace reins
