// Weight files: safetensors, and the zip archives and pickles of torch.save.
#include "formats/tensors/byte_reader.h"
#include "formats/tensors/torch_weights.h"
#include "tests/fuzz/targets.h"

namespace reins::fuzz {
namespace {

// Writing them reads every byte, and throws if a shape does not fit its bytes.
void require_writable(const StoredTensors& tensors) {
    uint64_t size = 0;
    for (const auto& [name, tensor] : tensors) size += tensor.bytes.size();
    if (size > 1 << 20) return;
    std::string written;
    encode_safetensors(streamed(tensors), [&](std::span<const std::byte> bytes) {
        written.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
    require(parse_safetensors(written).size() == tensors.size(), "the tensors can be read back");
}

}  // namespace

// A whole file, or a header and its "data", so that a change of the header need not also fix its length.
bool safetensors(std::string_view input) {
    std::string file(input);
    if (const Parts parts(input); parts.named.contains("data")) {
        const uint64_t length = parts.text.size();
        file = std::string(reinterpret_cast<const char*>(&length), sizeof length) + parts.text +
               parts.named.at("data");
    }
    // An exact-size buffer, so that the sanitizer catches a read past the end.
    const std::vector<char> exact(file.begin(), file.end());
    StoredTensors tensors;
    try {
        tensors = parse_safetensors({exact.data(), exact.size()});
    } catch (const WeightsError&) {
        return false;
    }
    require_writable(tensors);
    return true;
}

bool torch_weights(std::string_view input) {
    std::vector<std::shared_ptr<const void>> copies;
    StoredTensors tensors;
    try {
        tensors = parse_torch_weights(input, copies);
    } catch (const WeightsError&) {
        return false;
    }
    require_writable(tensors);
    return true;
}

}  // namespace reins::fuzz
