// Reads little-endian fields from a file's bytes, never past their end.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace reins {

// A problem with a weights file. what() is a clause; the caller adds the file's name.
struct WeightsError : std::runtime_error {
    explicit WeightsError(const std::string& cause, std::string remedy = "Copy or download the file again.")
        : std::runtime_error(cause), fix(std::move(remedy)) {}

    std::string fix;
};

inline constexpr const char* kSaveAsSafetensors =
    "If you trust the file, load it in Python, call save_pretrained(FOLDER) and use that folder.";

class ByteReader {
public:
    explicit ByteReader(std::string_view bytes, uint64_t start = 0) : rest_(bytes) { take(start); }

    std::string_view rest() const { return rest_; }

    std::string_view take(uint64_t count) {
        if (count > rest_.size()) throw WeightsError("its data ends early, so it is truncated or damaged");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    template <typename Number>
    Number number() {
        Number value = 0;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

private:
    std::string_view rest_;
};

}  // namespace reins
