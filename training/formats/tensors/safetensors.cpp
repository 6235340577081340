#include "formats/tensors/safetensors.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/json/json_limits.h"
#include "formats/tensors/byte_reader.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr uint64_t kMaxSafetensorsHeader = 100'000'000;  // the format's own limit

// Returns nullopt for an unknown dtype or an impossible shape.
std::optional<uint64_t> size_in_bytes(const std::string& dtype, const std::vector<int64_t>& shape) {
    uint64_t size = element_size(dtype);
    if (size == 0) return std::nullopt;
    for (const int64_t extent : shape) {
        if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) return std::nullopt;
    }
    return size;
}

std::string size_mismatch(const std::string& dtype, const std::vector<int64_t>& shape, uint64_t bytes) {
    if (element_size(dtype) == 0) return fmt::format("has the unsupported type {}", dtype);
    return fmt::format("has {} bytes, which do not match {} [{}]", bytes, dtype, fmt::join(shape, ", "));
}

bool is_list_of_counts(const nlohmann::json& entry, const char* key) {
    return entry.contains(key) && entry[key].is_array() &&
           std::all_of(entry[key].begin(), entry[key].end(),
                       [](const nlohmann::json& item) { return item.is_number_unsigned(); });
}

StoredTensor locate_tensor(const std::string& name, const nlohmann::json& entry,
                           std::span<const std::byte> data) {
    if (!is_list_of_counts(entry, "shape") || !is_list_of_counts(entry, "data_offsets") ||
        entry["data_offsets"].size() != 2 || !entry.contains("dtype") || !entry["dtype"].is_string()) {
        throw WeightsError(fmt::format("tensor {} lacks a valid dtype, shape or data_offsets", name));
    }
    const auto begin = entry["data_offsets"][0].get<uint64_t>();
    const auto end = entry["data_offsets"][1].get<uint64_t>();
    if (begin > end || end > data.size()) {
        throw WeightsError(
            fmt::format("tensor {} is at bytes {} to {} of {}, so the file is truncated or damaged", name,
                        begin, end, data.size()));
    }
    StoredTensor tensor{entry["dtype"].get<std::string>(), entry["shape"].get<std::vector<int64_t>>(),
                        data.subspan(begin, end - begin)};
    if (size_in_bytes(tensor.dtype, tensor.shape) != end - begin)
        throw WeightsError(
            fmt::format("tensor {} {}", name, size_mismatch(tensor.dtype, tensor.shape, end - begin)));
    return tensor;
}

void require_exact_cover(const StoredTensors& tensors, std::span<const std::byte> data) {
    std::vector<std::pair<size_t, size_t>> ranges;
    for (const auto& [name, tensor] : tensors) {
        ranges.emplace_back(tensor.bytes.data() - data.data(), tensor.bytes.size());
    }
    ranges.emplace_back(data.size(), 0);
    std::sort(ranges.begin(), ranges.end());
    size_t covered = 0;
    for (const auto& [begin, size] : ranges) {
        if (begin != covered) {
            throw WeightsError(fmt::format("its tensors overlap or leave a gap at data byte {}", covered));
        }
        covered += size;
    }
}

}  // namespace

uint64_t element_size(const std::string& dtype) {
    static const std::map<std::string, uint64_t> sizes = {
        {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
        {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
        {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
    const auto found = sizes.find(dtype);
    return found == sizes.end() ? 0 : found->second;
}

StoredTensors parse_safetensors(std::string_view text) {
    const auto content = std::as_bytes(std::span(text));
    const auto length = ByteReader(text).number<uint64_t>();
    if (length > kMaxSafetensorsHeader || length > content.size() - sizeof length) {
        throw WeightsError("its header is too long, so it is truncated or not a safetensors file");
    }
    const std::string_view header_text = text.substr(sizeof length, length);
    if (nests_too_deeply(header_text)) throw WeightsError("its header nests too deeply");
    const auto header = nlohmann::json::parse(header_text, nullptr, false);
    if (!header.is_object()) throw WeightsError("its header is not a JSON object");

    const auto data = content.subspan(sizeof length + length);
    StoredTensors tensors;
    for (const auto& [name, entry] : header.items()) {
        if (name != "__metadata__") tensors.emplace(name, locate_tensor(name, entry, data));
    }
    require_exact_cover(tensors, data);
    return tensors;
}

StreamedTensor streamed(const StoredTensor& tensor) {
    return {tensor.dtype, tensor.shape, [bytes = tensor.bytes](const ByteSink& sink) { sink(bytes); }};
}

StreamedTensors streamed(const StoredTensors& tensors) {
    StreamedTensors all;
    for (const auto& [name, tensor] : tensors) all[name] = streamed(tensor);
    return all;
}

void encode_safetensors(const StreamedTensors& tensors, const ByteSink& sink) {
    // Widest types first, after a header padded to 8 bytes, so that every tensor is aligned.
    std::vector<const StreamedTensors::value_type*> order;
    for (const auto& entry : tensors) order.push_back(&entry);
    std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
        return element_size(a->second.dtype) > element_size(b->second.dtype);
    });
    nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
    uint64_t offset = 0;
    for (const auto* entry : order) {
        const auto& [name, tensor] = *entry;
        const uint64_t end = offset + size_in_bytes(tensor.dtype, tensor.shape).value_or(0);
        header[name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
        offset = end;
    }
    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const uint64_t length = text.size();
    sink(std::as_bytes(std::span(&length, 1)));
    sink(std::as_bytes(std::span(text)));

    for (const auto* entry : order) {
        const auto& [name, tensor] = *entry;
        uint64_t written = 0;
        tensor.produce([&](std::span<const std::byte> bytes) {
            written += bytes.size();
            sink(bytes);
        });
        if (size_in_bytes(tensor.dtype, tensor.shape) != written) {
            throw std::invalid_argument(
                fmt::format("Tensor {} {}.", name, size_mismatch(tensor.dtype, tensor.shape, written)));
        }
        heartbeat::tick();
    }
}

void stream_safetensors(const fs::path& file, const StreamedTensors& tensors) {
    // Unlink first, so that an earlier file stays intact for any reader that has it mapped.
    ::unlink(file.c_str());
    try {
        const Descriptor to = open_file(file, O_WRONLY | O_CREAT | O_TRUNC);
        // One flush of many gigabytes at the end would look like a stall.
        constexpr size_t flush_every = size_t{1} << 28;
        size_t unflushed = 0;
        encode_safetensors(tensors, [&](std::span<const std::byte> bytes) {
            write_all(to, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, file);
            if ((unflushed += bytes.size()) < flush_every) return;
            sync_to_disk(file);
            heartbeat::tick();
            unflushed = 0;
        });
        sync_to_disk(file);
    } catch (...) {
        ::unlink(file.c_str());
        throw;
    }
}

}  // namespace reins
