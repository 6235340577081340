#include "assets/export/export.h"

#include <unistd.h>

#include "assets/adapters/adapter_files.h"
#include "assets/export/export_weights.h"
#include "assets/export/pad_token.h"
#include "assets/models/stored_weights.h"
#include "base/files/permissions.h"
#include "base/problem.h"
#include "formats/tokenizers/stops.h"
#include "formats/tokenizers/tokenizer_files.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/specs/algorithm_spec.h"

namespace reins {
namespace {

void copy_if_exists(const fs::path& from, const fs::path& file, const fs::path& out) {
    if (!fs::is_regular_file(from / file)) return;
    fs::create_directories((out / file).parent_path());
    write_file_atomically(out / file, read_file(from / file));
}

void write_exported_tokenizer(const Checkpoint& checkpoint, const fs::path& from, const fs::path& out) {
    for (const char* file : kTokenizerFiles) copy_if_exists(from, file, out);
    copy_if_exists(from, "tokenizer.model", out);
    const Json* own = find_value(checkpoint.config(), "data.chat.template");
    if (own == nullptr || !own->is_string()) {
        std::error_code absent;
        for (const auto& entry : fs::directory_iterator(from / kTemplateFolder, absent))
            copy_if_exists(from, fs::path(kTemplateFolder) / entry.path().filename(), out);
        return;
    }
    // The run also used its template for chats with tools.
    fs::remove_all(out / kTemplateFolder);
    write_file_atomically(out / "chat_template.jinja", own->get<std::string>());
    // Older versions of transformers look only here.
    if (const fs::path file = out / "tokenizer_config.json"; fs::exists(file)) {
        Json settings = read_json_file(file);
        settings["chat_template"] = *own;
        write_file_atomically(file, to_pretty(settings));
    }
}

// AutoTokenizer also consults config.json, which an adapter's folder lacks.
void keep_tokenizer_class(const fs::path& from, const fs::path& out) {
    const std::string expected = portable_tokenizer_class(from);
    if (tokenizer_class(out) == expected) return;
    const fs::path file = out / "tokenizer_config.json";
    Json settings = fs::exists(file) ? read_json_file(file) : Json::object();
    settings["tokenizer_class"] = expected;
    write_file_atomically(file, to_pretty(settings));
}

// Creates the folder atomically. `write` receives a temporary folder to fill, and the final path.
void in_new_folder(const fs::path& out, const std::function<void(const fs::path&, const fs::path&)>& write) {
    if (fs::exists(out) && !(fs::is_directory(out) && fs::is_empty(out)))
        throw InputError("--out", out.string() + " exists and is not an empty folder.",
                         "Choose a new folder.");
    const fs::path target = fs::weakly_canonical(fs::absolute(out) / "x").parent_path();
    const fs::path unfinished = target.string() + ".unfinished-" + std::to_string(::getpid());
    fs::create_directories(unfinished);
    try {
        write(unfinished, target);
        if (!fs::exists(target)) return fs::rename(unfinished, target);
        // Move the files into an existing folder instead of replacing it: it may be someone's working folder.
        restrict_like(target, {unfinished});
        for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(unfinished), {}))
            fs::rename(file, target / file.filename());
        fs::remove(unfinished);
    } catch (...) {
        fs::remove_all(unfinished);
        throw;
    }
}

// Loading in lower precision would round small updates away.
void write_float32_config(Json config, const fs::path& folder) {
    for (const char* key : {"torch_dtype", "dtype"}) {
        if (config.contains(key)) config[key] = "float32";
    }
    if (!config.contains("dtype")) config["torch_dtype"] = "float32";
    write_file_atomically(folder / "config.json", to_pretty(config));
}

// Empty unless the run used more stop tokens than its base model has.
Tokens extended_stop_tokens(const Checkpoint& checkpoint, const ExportSources& sources) {
    const Json* own = find_value(checkpoint.config(), "generation.stop_tokens");
    const Tokens eos_ids = read_model_info(sources.base.folder, ModelRole::Policy).eos_token_ids;
    const Tokens stops =
        stop_token_set(eos_ids, Tokenizer(sources.tokenizer),
                       own != nullptr ? own->get<std::vector<std::string>>() : std::vector<std::string>());
    return stops.size() == eos_ids.size() ? Tokens() : stops;
}

void write_generation_config(const Checkpoint& checkpoint, const ExportSources& sources,
                             const fs::path& folder) {
    constexpr const char* file = "generation_config.json";
    copy_if_exists(sources.base.folder, file, folder);
    const Tokens stops = extended_stop_tokens(checkpoint, sources);
    if (stops.empty()) return;
    Json settings = fs::exists(folder / file) ? read_json_file(folder / file) : Json::object();
    settings["eos_token_id"] = stops;
    settings.erase("_from_model_config");  // with it, transformers may prefer config.json
    write_file_atomically(folder / file, to_pretty(settings));
}

// With an index, vLLM ignores other weight files, such as the value head's.
void write_weights(const StreamedTensors& tensors, bool needs_index, const fs::path& folder) {
    stream_safetensors(folder / kWeightsFile, tensors);
    if (!needs_index) return;
    Json index = {{"metadata", Json::object()}};
    for (const auto& entry : tensors) index["weight_map"][entry.first] = kWeightsFile;
    write_file_atomically(folder / kWeightsIndex, to_pretty(index));
}

void write_full_model(const Checkpoint& checkpoint, const ExportSources& sources, Merge merge,
                      const fs::path& folder) {
    const fs::path& base_model = sources.base.folder;
    const bool is_reward_model = trains_reward_model(checkpoint);
    const ModelInfo info = is_reward_model ? read_trainable_classifier_info(base_model)
                                           : read_model_info(base_model, ModelRole::Policy);
    const TensorFiles base = open_model_weights(base_model, info);
    const std::optional<TensorFiles> start =
        sources.adapter ? std::optional(TensorFiles::of_adapter(*sources.adapter)) : std::nullopt;
    const ExportedModel model = assemble_full_model(checkpoint, info, base, start, merge);

    Json config = read_json_file(base_model / "config.json");
    config["vocab_size"] = model.vocab_size;
    if (is_reward_model) {
        for (const char* key : {"num_labels", "_num_labels", "problem_type"}) config.erase(key);
        config["architectures"] = Json::array({info.classifier_class});
        config["id2label"] = {{"0", info.labels.front()}};
        config["label2id"] = {{info.labels.front(), 0}};
        if (info.is_decoder()) config["pad_token_id"] = write_pad_token(sources.tokenizer, folder);
    } else {
        config["tie_word_embeddings"] = model.tied;
        write_generation_config(checkpoint, sources, folder);
    }
    write_float32_config(std::move(config), folder);
    write_weights(model.tensors, merge == Merge::Trained && !value_head_tensors(checkpoint).empty(), folder);
}

void write_adapter(const Checkpoint& checkpoint, const ExportSources& sources, const std::string& base_name,
                   const Json& revision, const fs::path& folder) {
    const bool is_reward_model = trains_reward_model(checkpoint);
    const std::optional<TensorFiles> start =
        sources.adapter ? std::optional(TensorFiles::of_adapter(*sources.adapter)) : std::nullopt;
    ExportedAdapter adapter =
        assemble_adapter(checkpoint,
                         is_reward_model ? read_trainable_classifier_info(sources.base.folder)
                                         : read_model_info(sources.base.folder, ModelRole::Policy),
                         start);
    adapter.config["base_model_name_or_path"] = base_name;
    adapter.config["revision"] = revision;
    write_file_atomically(folder / kAdapterConfigFile, to_pretty(adapter.config));
    if (trains_score_head(checkpoint)) write_pad_token(sources.tokenizer, folder);
    if (!is_reward_model) write_generation_config(checkpoint, sources, folder);
    stream_safetensors(folder / kAdapterWeightsFile, adapter.tensors);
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
    return algorithm != nullptr && algorithm->is_string() &&
           algorithm_spec(algorithm->get<std::string>()).trains_reward_model;
}

bool trains_score_head(const Checkpoint& checkpoint) {
    return checkpoint.shapes().contains(std::string(trains_adapter(checkpoint) ? kAdapterPrefix : "") +
                                        "score.weight");
}

bool needs_own_base(const Checkpoint& checkpoint, const ExportSources& sources) {
    return trains_on_nf4(checkpoint) ||
           (!trains_reward_model(checkpoint) && !extended_stop_tokens(checkpoint, sources).empty());
}

void write_export(const Checkpoint& checkpoint, const ExportSources& sources, ExportForm form,
                  const fs::path& out) {
    in_new_folder(out, [&](const fs::path& folder, const fs::path& target) {
        checkpoint.verify_checksums();
        restrict_like(folder, {checkpoint.folder()});
        write_exported_tokenizer(checkpoint, sources.tokenizer, folder);
        if (form == ExportForm::FullModel) {
            write_full_model(checkpoint, sources, Merge::Trained, folder);
        } else if (form == ExportForm::AdapterWithBase) {
            fs::create_directory(folder / "base");
            write_exported_tokenizer(checkpoint, sources.tokenizer, folder / "base");
            write_full_model(checkpoint, sources, Merge::Nothing, folder / "base");
            keep_tokenizer_class(sources.tokenizer, folder / "base");
            write_adapter(checkpoint, sources, target / "base", nullptr, folder);
        } else {
            // Name the base so that PEFT finds the exact model that was trained on, even if it is built in or
            // has moved.
            const bool on_hub = !sources.base.revision.empty();
            write_adapter(checkpoint, sources, on_hub ? sources.base_name : sources.base.folder.string(),
                          on_hub ? Json(sources.base.revision) : Json(), folder);
        }
        keep_tokenizer_class(sources.tokenizer, folder);
        if (const StreamedTensors head = value_head_tensors(checkpoint); !head.empty())
            stream_safetensors(folder / "value_head.safetensors", head);
    });
}

}  // namespace reins
