// Small tensor files, and the contents of their tensors.
#pragma once

#include <fmt/format.h>
#include <cstring>

#include "formats/tensors/safetensors.h"

namespace reins::test {

using Floats = std::vector<float>;

// A safetensors file. The header must be shorter than 256 bytes.
inline std::string safetensors_bytes(const std::string& header, const std::string& data) {
    return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

inline std::string tensor_header(const std::string& name, const std::string& dtype, const std::string& shape,
                                 const std::string& offsets) {
    return fmt::format(R"({{"{}": {{"dtype": "{}", "shape": {}, "data_offsets": {}}}}})", name, dtype, shape,
                       offsets);
}

inline std::string byte_tensor(const std::string& name, const std::string& data) {
    return safetensors_bytes(
        tensor_header(name, "U8", fmt::format("[{}]", data.size()), fmt::format("[0, {}]", data.size())),
        data);
}

inline std::string tensor_text(const StoredTensor& tensor) {
    return {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()};
}

inline Floats floats_of(const StoredTensor& tensor) {
    Floats values(tensor.bytes.size() / sizeof(float));
    std::memcpy(values.data(), tensor.bytes.data(), tensor.bytes.size());
    return values;
}

inline std::string saved_by_torch(const std::string& name) {
    return read_file(fs::path(REINS_SOURCE_DIR) / "tests/formats/weights" / name);
}

}  // namespace reins::test
