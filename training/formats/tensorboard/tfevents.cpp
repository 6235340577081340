#include "formats/tensorboard/tfevents.h"

#include <array>
#include <bit>
#include <string_view>

namespace reins::tfevents {
namespace {

// A field's number times 8, plus its wire type: 0 varint, 1 eight bytes, 2 length-delimited, 5 four bytes.
constexpr char kEventWallTime = 1 * 8 + 1;
constexpr char kEventStep = 2 * 8 + 0;
constexpr char kEventFileVersion = 3 * 8 + 2;
constexpr char kEventSummary = 5 * 8 + 2;
constexpr char kEventSessionLog = 7 * 8 + 2;
constexpr char kSummaryValue = 1 * 8 + 2;
constexpr char kValueTag = 1 * 8 + 2;
constexpr char kValueSimple = 2 * 8 + 5;
constexpr char kSessionStatus = 1 * 8 + 0;
constexpr char kStatusStart = 1;

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;

constexpr std::array<uint32_t, 256> kCrc32cTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
        table[byte] = crc;
    }
    return table;
}();

std::string little_endian(uint64_t value, size_t bytes) {
    std::string encoded;
    for (size_t i = 0; i < bytes; ++i) encoded += static_cast<char>(value >> (8 * i));
    return encoded;
}

// TFRecord's masked CRC-32C.
std::string checksum(std::string_view bytes) {
    uint32_t crc = ~0U;
    for (const unsigned char byte : bytes) crc = kCrc32cTable[(crc ^ byte) & 0xFF] ^ (crc >> 8);
    return little_endian(std::rotr(~crc, 15) + 0xA282EAD8U, kChecksumBytes);
}

std::string varint(uint64_t value) {
    std::string encoded;
    for (; value >= 0x80; value >>= 7) encoded += static_cast<char>(value | 0x80);
    return encoded + static_cast<char>(value);
}

std::string length_delimited(char field, const std::string& bytes) {
    return field + varint(bytes.size()) + bytes;
}

std::string event_record(double time, int64_t step, char field, const std::string& content) {
    const std::string event = kEventWallTime + little_endian(std::bit_cast<uint64_t>(time), sizeof time) +
                              kEventStep + varint(step) + length_delimited(field, content);
    const std::string length = little_endian(event.size(), kLengthBytes);
    return length + checksum(length) + event + checksum(event);
}

std::optional<std::string> read_checked(std::istream& file, size_t bytes) {
    std::string text(bytes + kChecksumBytes, '\0');
    if (!file.read(text.data(), std::ssize(text))) return std::nullopt;
    std::string content = text.substr(0, bytes);
    return text.ends_with(checksum(content)) ? std::optional(std::move(content)) : std::nullopt;
}

}  // namespace

std::string file_version(double time) {
    return event_record(time, 0, kEventFileVersion, "brain.Event:2");
}

std::string session_start(double time, int64_t step) {
    return event_record(time, step, kEventSessionLog, {kSessionStatus, kStatusStart});
}

std::string scalars(double time, int64_t step, const std::vector<std::pair<std::string, double>>& values) {
    std::string summary;
    for (const auto& [tag, value] : values) {
        const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
        summary += length_delimited(kSummaryValue, length_delimited(kValueTag, tag) + kValueSimple +
                                                       little_endian(bits, sizeof bits));
    }
    return event_record(time, step, kEventSummary, summary);
}

std::optional<Record> read_record(std::istream& file) {
    const std::optional<std::string> length = read_checked(file, kLengthBytes);
    if (!length) return std::nullopt;
    uint64_t bytes = 0;
    for (size_t i = 0; i < kLengthBytes; ++i)
        bytes |= uint64_t{static_cast<uint8_t>((*length)[i])} << (8 * i);
    constexpr uint64_t max_bytes = 1 << 26;
    const std::optional<std::string> event = bytes <= max_bytes ? read_checked(file, bytes) : std::nullopt;
    size_t at = 1 + sizeof(double);
    if (!event || event->size() <= at || (*event)[at] != kEventStep) return std::nullopt;
    Record record;
    for (int shift = 0; shift < 63 && ++at + 1 < event->size(); shift += 7) {
        record.step |= int64_t{(*event)[at] & 0x7F} << shift;
        if (((*event)[at] & 0x80) != 0) continue;
        record.has_scalars = (*event)[at + 1] == kEventSummary;
        return record;
    }
    return std::nullopt;
}

}  // namespace reins::tfevents
