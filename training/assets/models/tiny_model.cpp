#include "assets/models/tiny_model.h"

#include <fmt/format.h>

#include <deque>
#include <random>

#include "base/json/json.h"
#include "formats/tensors/safetensors.h"

namespace reins {
namespace {

constexpr int64_t kTinyLayers = 2;
constexpr int64_t kTinyHiddenSize = 64;
constexpr int64_t kTinyPositions = 1024;
constexpr int64_t kTinyEosId = 256;
constexpr const char* kTinyEosToken = "<|endoftext|>";

// Twelve uniform numbers sum to nearly N(6, 1). The C++ standard fixes the engine's output but not that of
// its distributions, and an integer sum with one multiplication rounds the same on every platform.
float draw_weight(std::mt19937& engine) {
    int64_t sum = 0;
    for (int term = 0; term < 12; ++term) sum += static_cast<int64_t>(engine() >> 16);
    return static_cast<float>(sum - int64_t{6} * 65535) * (0.02F / 65536);
}

void write_tiny_weights(const fs::path& file) {
    std::mt19937 engine(1);
    std::deque<std::vector<float>> storage;
    StoredTensors tensors;
    const auto add = [&](const std::string& name, std::vector<int64_t> shape, std::vector<float> values) {
        const auto bytes = std::as_bytes(std::span(storage.emplace_back(std::move(values))));
        tensors["transformer." + name] = {"F32", std::move(shape), bytes};
    };
    const auto matrix = [&](const std::string& name, int64_t rows, int64_t columns) {
        std::vector<float> values(rows * columns);
        for (float& value : values) value = draw_weight(engine);
        add(name + ".weight", {rows, columns}, std::move(values));
    };
    const auto linear = [&](const std::string& name, int64_t inputs, int64_t outputs) {
        matrix(name, inputs, outputs);
        add(name + ".bias", {outputs}, std::vector<float>(outputs, 0));
    };
    const auto layer_norm = [&](const std::string& name) {
        add(name + ".weight", {kTinyHiddenSize}, std::vector<float>(kTinyHiddenSize, 1));
        add(name + ".bias", {kTinyHiddenSize}, std::vector<float>(kTinyHiddenSize, 0));
    };

    matrix("wte", kTinyEosId + 1, kTinyHiddenSize);
    matrix("wpe", kTinyPositions, kTinyHiddenSize);
    for (int layer = 0; layer < kTinyLayers; ++layer) {
        const std::string block = fmt::format("h.{}.", layer);
        layer_norm(block + "ln_1");
        linear(block + "attn.c_attn", kTinyHiddenSize, 3 * kTinyHiddenSize);
        linear(block + "attn.c_proj", kTinyHiddenSize, kTinyHiddenSize);
        layer_norm(block + "ln_2");
        linear(block + "mlp.c_fc", kTinyHiddenSize, 4 * kTinyHiddenSize);
        linear(block + "mlp.c_proj", 4 * kTinyHiddenSize, kTinyHiddenSize);
    }
    layer_norm("ln_f");
    std::string content;
    encode_safetensors(streamed(tensors), [&](std::span<const std::byte> bytes) {
        content.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
    write_file_atomically(file, content);
    sync_to_disk(file);
}

Json tiny_config() {
    return {{"architectures", Json::array({"GPT2LMHeadModel"})},
            {"model_type", "gpt2"},
            {"vocab_size", kTinyEosId + 1},
            {"n_positions", kTinyPositions},
            {"n_embd", kTinyHiddenSize},
            {"n_layer", kTinyLayers},
            {"n_head", 4},
            {"activation_function", "gelu_new"},
            {"layer_norm_epsilon", 1e-5},
            {"attn_pdrop", 0.0},
            {"embd_pdrop", 0.0},
            {"resid_pdrop", 0.0},
            {"tie_word_embeddings", true},
            {"bos_token_id", kTinyEosId},
            {"eos_token_id", kTinyEosId}};
}

// A byte's id is its value. GPT-2 writes visible Latin-1 bytes as themselves and the rest from U+0100 up.
Json tiny_vocabulary() {
    Json vocabulary;
    int spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
        const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        const std::string escaped = fmt::format(R"("\u{:04x}")", visible ? byte : spare++);
        vocabulary[Json::parse(escaped).get<std::string>()] = byte;
    }
    vocabulary[kTinyEosToken] = kTinyEosId;
    return vocabulary;
}

Json tiny_tokenizer() {
    const Json byte_level = {
        {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", false}, {"use_regex", true}};
    const Json end = {{"id", kTinyEosId}, {"content", kTinyEosToken}, {"single_word", false},
                      {"lstrip", false},  {"rstrip", false},          {"normalized", false},
                      {"special", true}};
    return {{"version", "1.0"},
            {"added_tokens", Json::array({end})},
            {"normalizer", nullptr},
            {"pre_tokenizer", byte_level},
            {"post_processor", byte_level},
            {"decoder", byte_level},
            {"model", {{"type", "BPE"}, {"vocab", tiny_vocabulary()}, {"merges", Json::array()}}}};
}

Json tiny_tokenizer_config() {
    return {{"tokenizer_class", "GPT2Tokenizer"},
            {"model_max_length", kTinyPositions},
            {"bos_token", kTinyEosToken},
            {"eos_token", kTinyEosToken},
            {"unk_token", kTinyEosToken}};
}

}  // namespace

fs::path tiny_model_folder() {
    // Raise the number with any change to the content, since existing copies are never rewritten.
    fs::path folder = fs::absolute(cache_folder() / "models" / "tiny-1");
    fs::create_directories(folder);
    // Each file is written atomically, and racing writers write the same bytes.
    const auto write_if_missing = [&](const char* name, Json (*content)()) {
        if (!fs::exists(folder / name)) write_file_atomically(folder / name, to_pretty(content()));
    };
    write_if_missing("config.json", tiny_config);
    write_if_missing("tokenizer.json", tiny_tokenizer);
    write_if_missing("tokenizer_config.json", tiny_tokenizer_config);
    if (!fs::exists(folder / kWeightsFile)) write_tiny_weights(folder / kWeightsFile);
    return folder;
}

}  // namespace reins
