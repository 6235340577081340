#include "hub/safetensors.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <set>

#include "contract/json.h"
#include "contract/problem.h"
#include "contract/pulse.h"
#include "hub/hub_cache.h"

namespace reins {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr uint64_t kLargestHeader = 100'000'000;  // the format's own limit

[[noreturn]] void refuse_weights(const fs::path& file, const std::string& cause) {
    throw InputError("", fmt::format("Cannot use {}: {}.", file.string(), cause),
                     "Copy or download the file again.");
}

// 0 for an unknown type.
uint64_t element_size(const std::string& dtype) {
    static const std::map<std::string, uint64_t> sizes = {
        {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
        {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
        {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
    const auto found = sizes.find(dtype);
    return found == sizes.end() ? 0 : found->second;
}

// Why the tensor's type, shape and bytes disagree, or "".
std::string tensor_fault(const StoredTensor& tensor) {
    uint64_t size = element_size(tensor.dtype);
    if (size == 0) return fmt::format("has the unsupported type {}", tensor.dtype);
    bool possible = true;
    for (const int64_t extent : tensor.shape) {
        possible = possible && extent >= 0 && !__builtin_mul_overflow(size, extent, &size);
    }
    if (possible && size == tensor.bytes.size()) return "";
    return fmt::format("has {} bytes, which do not make {} [{}]", tensor.bytes.size(), tensor.dtype,
                       fmt::join(tensor.shape, ", "));
}

bool is_list_of_counts(const nlohmann::json& entry, const char* key) {
    return entry.contains(key) && entry[key].is_array() &&
           std::all_of(entry[key].begin(), entry[key].end(),
                       [](const nlohmann::json& item) { return item.is_number_unsigned(); });
}

StoredTensor locate_tensor(const fs::path& file, const std::string& name, const nlohmann::json& entry,
                           std::span<const std::byte> data) {
    if (!is_list_of_counts(entry, "shape") || !is_list_of_counts(entry, "data_offsets") ||
        entry["data_offsets"].size() != 2 || !entry.contains("dtype") || !entry["dtype"].is_string()) {
        refuse_weights(file, fmt::format("tensor {} lacks a proper dtype, shape or data_offsets", name));
    }
    const auto begin = entry["data_offsets"][0].get<uint64_t>();
    const auto end = entry["data_offsets"][1].get<uint64_t>();
    if (begin > end || end > data.size()) {
        refuse_weights(
            file, fmt::format("tensor {} lies at bytes {} to {} of {}, so the file is cut or damaged", name,
                              begin, end, data.size()));
    }
    StoredTensor tensor{entry["dtype"].get<std::string>(), entry["shape"].get<std::vector<int64_t>>(),
                        data.subspan(begin, end - begin)};
    const std::string fault = tensor_fault(tensor);
    if (!fault.empty()) refuse_weights(file, fmt::format("tensor {} {}", name, fault));
    return tensor;
}

void require_exact_cover(const fs::path& file, const StoredTensors& tensors,
                         std::span<const std::byte> data) {
    std::vector<std::pair<size_t, size_t>> places;
    for (const auto& [name, tensor] : tensors) {
        places.emplace_back(tensor.bytes.data() - data.data(), tensor.bytes.size());
    }
    places.emplace_back(data.size(), 0);
    std::sort(places.begin(), places.end());
    size_t covered = 0;
    for (const auto& [begin, size] : places) {
        if (begin != covered) {
            refuse_weights(file, fmt::format("its tensors overlap or leave a gap at data byte {}", covered));
        }
        covered += size;
    }
}

StoredTensors parse_tensors(const fs::path& file, std::span<const std::byte> content) {
    const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
    if (text.starts_with("version https://")) {
        throw InputError("", file.string() + " is a Git LFS pointer, not the weights.",
                         "Run `git lfs pull` in its folder.");
    }
    uint64_t length = 0;
    std::memcpy(&length, content.data(), sizeof length);
    if (length > kLargestHeader || length > content.size() - sizeof length) {
        refuse_weights(file, "its header is too long for it, so it is cut or no safetensors file");
    }
    const auto header = nlohmann::json::parse(text.substr(sizeof length, length), nullptr, false);
    if (!header.is_object()) refuse_weights(file, "its header is not a JSON object");

    const auto data = content.subspan(sizeof length + length);
    StoredTensors tensors;
    for (const auto& [name, entry] : header.items()) {
        if (name != "__metadata__") tensors.emplace(name, locate_tensor(file, name, entry, data));
    }
    require_exact_cover(file, tensors, data);
    return tensors;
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
    std::map<std::string, std::string> places;
    for (const auto& [tensor, shard] : content["weight_map"].items()) {
        if (!shard.is_string() || !stays_inside(shard.get<std::string>())) {
            refuse_weights(index,
                           fmt::format("it does not place tensor {} in a file of its own folder", tensor));
        }
        places.emplace(tensor, shard.get<std::string>());
    }
    return places;
}

}  // namespace

TensorFiles::TensorFiles(const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
        size_t size = 0;
        try {
            size = fs::file_size(file);
            if (size < sizeof(uint64_t)) refuse_weights(file, "it is too short to hold a header");
            mappings_.push_back(map_file(file, size));
        } catch (const std::system_error& error) {
            refuse_weights(file, error.code().message());
        }
        StoredTensors added =
            parse_tensors(file, {static_cast<const std::byte*>(mappings_.back().get()), size});
        tensors_.merge(added);
        if (!added.empty()) {
            refuse_weights(file, fmt::format("tensor {} is in an earlier file too", added.begin()->first));
        }
    }
}

TensorFiles TensorFiles::of_model(const fs::path& folder) {
    const auto entry =
        std::ranges::find_if(kWeightsEntries, [&](const char* name) { return fs::exists(folder / name); });
    const fs::path index = folder / (entry == kWeightsEntries.end() ? kWeightsFile : *entry);
    if (!is_shard_index(index.string())) return TensorFiles(std::vector{index});
    std::vector<fs::path> files;
    for (const std::string& name : shard_names(index)) files.push_back(folder / name);
    TensorFiles shards(files);
    for (const auto& [tensor, shard] : read_weight_map(index)) {
        if (!shards.tensors().contains(tensor)) {
            refuse_weights(folder / shard, fmt::format("it lacks tensor {}, which the index lists", tensor));
        }
    }
    return shards;
}

std::vector<std::string> shard_names(const fs::path& index) {
    std::set<std::string> names;
    for (const auto& [tensor, shard] : read_weight_map(index)) names.insert(shard);
    return {names.begin(), names.end()};
}

void write_safetensors(const fs::path& file, const StoredTensors& tensors) {
    // Widest types first, after a header padded to 8 bytes, so that every tensor is aligned.
    std::vector<const StoredTensors::value_type*> order;
    for (const auto& entry : tensors) order.push_back(&entry);
    std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
        return element_size(a->second.dtype) > element_size(b->second.dtype);
    });
    nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
    size_t offset = 0;
    for (const auto* entry : order) {
        const auto& [name, tensor] = *entry;
        const std::string fault = tensor_fault(tensor);
        if (!fault.empty()) {
            throw std::invalid_argument(fmt::format("Tensor {} for {} {}.", name, file.string(), fault));
        }
        header[name] = {{"dtype", tensor.dtype},
                        {"shape", tensor.shape},
                        {"data_offsets", {offset, offset + tensor.bytes.size()}}};
        offset += tensor.bytes.size();
    }
    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const uint64_t length = text.size();

    // A rename leaves whole the file that a reader may have mapped.
    static std::atomic<int> writes;
    const fs::path temporary = fmt::format("{}.{}-{}.tmp", file.string(), ::getpid(), writes++);
    try {
        const Descriptor to = open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
        write_all(to, {reinterpret_cast<const char*>(&length), sizeof length}, file);
        write_all(to, text, file);
        for (const auto* entry : order) {
            const auto bytes = entry->second.bytes;
            write_all(to, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, file);
            pulse::tick();
        }
        sync_to_disk(temporary);
        fs::rename(temporary, file);
    } catch (const std::system_error&) {
        ::unlink(temporary.c_str());
        throw;
    }
}

}  // namespace reins
