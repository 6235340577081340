// Reads and writes safetensors files, as bytes, and reads PyTorch's older .bin files the same way.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files/files.h"

namespace reins {

struct StoredTensor {
    std::string dtype;  // as the format names it: "F32", "BF16", "F16", ...
    std::vector<int64_t> shape;
    std::span<const std::byte> bytes;  // not always aligned to the element size
};

using StoredTensors = std::map<std::string, StoredTensor>;

// In bytes; 0 for an unknown type.
uint64_t element_size(const std::string& dtype);

// `text` is a complete file, and the tensors are views into it. Throws WeightsError.
StoredTensors parse_safetensors(std::string_view text);

// The tensors of one or more files, memory-mapped. The bytes live as long as any copy of this object.
// Damaged or missing files throw InputError.
class TensorFiles {
public:
    explicit TensorFiles(const std::vector<fs::path>& files);
    // Opens the first of kWeightsEntries that the folder has, or the shards that it lists.
    static TensorFiles of_model(const fs::path& folder);
    // Opens a LoRA adapter. After kAdapterPrefix, the names are pairs of MODULE.lora_A.weight and
    // MODULE.lora_B.weight with equal rank, or the model's own names for tensors that the adapter replaces.
    static TensorFiles of_adapter(const fs::path& folder);

    const StoredTensors& tensors() const { return tensors_; }
    // Does nothing unless there is a tensor named `from`, and none named `to`.
    void rename(const std::string& from, const std::string& to);

private:
    std::vector<std::shared_ptr<const void>> memory_;
    StoredTensors tensors_;
};

inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kWeightsIndex = "model.safetensors.index.json";
// The file names of a full model's weights, or of their shard index, in order of preference.
inline constexpr std::array kWeightsEntries = {kWeightsFile, kWeightsIndex, "pytorch_model.bin",
                                               "pytorch_model.bin.index.json"};

inline bool is_shard_index(std::string_view name) {
    return name.ends_with(".index.json");
}

// The distinct files that an index lists. Throws InputError for a path outside the index's folder.
std::vector<std::string> shard_names(const fs::path& index);

using ByteSink = std::function<void(std::span<const std::byte>)>;

// A tensor whose bytes are produced only when it is written.
struct StreamedTensor {
    std::string dtype;
    std::vector<int64_t> shape;
    std::function<void(const ByteSink&)> produce;
};

using StreamedTensors = std::map<std::string, StreamedTensor>;

StreamedTensor streamed(const StoredTensor& tensor);
StreamedTensors streamed(const StoredTensors& tensors);

// Sends a file's bytes to `sink`, with the metadata that transformers requires.
void encode_safetensors(const StreamedTensors& tensors, const ByteSink& sink);
// Writes the file in place and flushes it to disk. For an atomic write, rename its folder afterwards.
void stream_safetensors(const fs::path& file, const StreamedTensors& tensors);

}  // namespace reins
