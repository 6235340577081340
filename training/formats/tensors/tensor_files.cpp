// Opens a model's weight files, in either format, as one set of tensors.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "base/json/json.h"
#include "base/problem.h"
#include "formats/tensors/byte_reader.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/torch_weights.h"

namespace reins {
namespace {

[[noreturn]] void refuse_weights(const fs::path& file, const WeightsError& error) {
    throw InputError("", fmt::format("Cannot use {}: {}.", file.string(), error.what()), error.fix);
}

[[noreturn]] void refuse_weights(const fs::path& file, const std::string& cause) {
    refuse_weights(file, WeightsError(cause));
}

std::shared_ptr<const void> map_file(const fs::path& file, size_t size) {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, open_file(file, O_RDONLY).get(), 0);
    if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category());
    return {start, [size](void* mapped) { ::munmap(mapped, size); }};
}

// Tensor name to file name.
std::map<std::string, std::string> read_weight_map(const fs::path& index) {
    const auto content = nlohmann::json::parse(read_file(index), nullptr, false);
    if (!content.contains("weight_map") || !content["weight_map"].is_object() ||
        content["weight_map"].empty()) {
        refuse_weights(index, "it is not JSON with a weight_map");
    }
    std::map<std::string, std::string> weight_map;
    for (const auto& [tensor, shard] : content["weight_map"].items()) {
        if (!shard.is_string() || !is_contained_path(shard.get<std::string>())) {
            refuse_weights(index,
                           fmt::format("it does not map tensor {} to a file inside its own folder", tensor));
        }
        weight_map.emplace(tensor, shard.get<std::string>());
    }
    return weight_map;
}

StoredTensors open_weights(const fs::path& file, std::vector<std::shared_ptr<const void>>& memory) {
    const size_t size = fs::file_size(file);
    if (size < sizeof(uint64_t)) throw WeightsError("it is too short to hold a header");
    const std::string_view text(static_cast<const char*>(memory.emplace_back(map_file(file, size)).get()),
                                size);
    if (text.starts_with("version https://")) {
        throw InputError("", file.string() + " is a Git LFS pointer, not the weights.",
                         "Run `git lfs pull` in its folder.");
    }
    return file.extension() == ".bin" ? parse_torch_weights(text, memory) : parse_safetensors(text);
}

}  // namespace

TensorFiles::TensorFiles(const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
        StoredTensors added;
        try {
            added = open_weights(file, memory_);
        } catch (const std::system_error& error) {
            refuse_weights(file, error.code().message());
        } catch (const WeightsError& error) {
            refuse_weights(file, error);
        }
        tensors_.merge(added);
        if (!added.empty()) {
            refuse_weights(file, fmt::format("tensor {} is also in an earlier file", added.begin()->first));
        }
    }
}

TensorFiles TensorFiles::of_model(const fs::path& folder) {
    const auto entry =
        std::ranges::find_if(kWeightsEntries, [&](const char* name) { return fs::exists(folder / name); });
    const fs::path index = folder / (entry == kWeightsEntries.end() ? kWeightsFile : *entry);
    std::vector<fs::path> files = {index};
    const bool is_sharded = is_shard_index(index.string());
    if (is_sharded) files.clear();
    for (const std::string& name : is_sharded ? shard_names(index) : std::vector<std::string>())
        files.push_back(folder / name);
    TensorFiles shards(files);
    for (const auto& [tensor, shard] :
         is_sharded ? read_weight_map(index) : decltype(read_weight_map(index))()) {
        if (!shards.tensors().contains(tensor)) {
            refuse_weights(folder / shard, fmt::format("it lacks tensor {}, which the index lists", tensor));
        }
    }
    return shards;
}

void TensorFiles::rename(const std::string& from, const std::string& to) {
    if (tensors_.contains(from) && !tensors_.contains(to))
        tensors_.emplace(to, tensors_.extract(from).mapped());
}

std::vector<std::string> shard_names(const fs::path& index) {
    std::set<std::string> names;
    for (const auto& [tensor, shard] : read_weight_map(index)) names.insert(shard);
    return {names.begin(), names.end()};
}

}  // namespace reins
