#include "formats/tensorboard/tfevents.h"

#include <isa-l/crc.h>

#include <bit>
#include <protozero/pbf_builder.hpp>
#include <protozero/pbf_message.hpp>
#include <string_view>

namespace reins::tfevents {
namespace {

// Field numbers, from TensorBoard's event.proto and summary.proto.
enum class EventField : protozero::pbf_tag_type {
    WallTime = 1,
    Step = 2,
    FileVersion = 3,
    Summary = 5,
    SessionLog = 7
};
enum class SummaryField : protozero::pbf_tag_type { Value = 1 };
enum class ValueField : protozero::pbf_tag_type { Tag = 1, SimpleValue = 2 };
enum class SessionLogField : protozero::pbf_tag_type { Status = 1 };
constexpr int kStatusStart = 1;

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;

std::string little_endian(uint64_t value, size_t bytes) {
    std::string encoded;
    for (size_t i = 0; i < bytes; ++i) encoded += static_cast<char>(value >> (8 * i));
    return encoded;
}

// TFRecord's masked CRC-32C.
std::string checksum(std::string_view bytes) {
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));  // which is only read
    const uint32_t crc = ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
    return little_endian(std::rotr(crc, 15) + 0xA282EAD8U, kChecksumBytes);
}

std::string event_record(double time, int64_t step, EventField field, const std::string& content) {
    std::string event;
    protozero::pbf_builder<EventField> builder(event);
    builder.add_double(EventField::WallTime, time);
    builder.add_int64(EventField::Step, step);
    builder.add_bytes(field, content);
    const std::string length = little_endian(event.size(), kLengthBytes);
    return length + checksum(length) + event + checksum(event);
}

std::optional<std::string> read_checked(std::istream& file, size_t bytes) {
    std::string text(bytes + kChecksumBytes, '\0');
    if (!file.read(text.data(), std::ssize(text))) return std::nullopt;
    std::string content = text.substr(0, bytes);
    return text.ends_with(checksum(content)) ? std::optional(std::move(content)) : std::nullopt;
}

std::optional<Record> parse_event(const std::string& event) {
    using enum protozero::pbf_wire_type;
    try {
        protozero::pbf_message<EventField> fields(event);
        if (!fields.next(EventField::Step, varint)) return std::nullopt;
        const int64_t step = fields.get_int64();
        return Record{.step = step, .has_scalars = fields.next(EventField::Summary, length_delimited)};
    } catch (const protozero::exception&) {
        return std::nullopt;
    }
}

}  // namespace

std::string file_version(double time) {
    return event_record(time, 0, EventField::FileVersion, "brain.Event:2");
}

std::string session_start(double time, int64_t step) {
    std::string log;
    protozero::pbf_builder<SessionLogField>(log).add_enum(SessionLogField::Status, kStatusStart);
    return event_record(time, step, EventField::SessionLog, log);
}

std::string scalars(double time, int64_t step, const std::vector<std::pair<std::string, double>>& values) {
    std::string summary;
    protozero::pbf_builder<SummaryField> builder(summary);
    for (const auto& [tag, value] : values) {
        protozero::pbf_builder<ValueField> entry(builder, SummaryField::Value);
        entry.add_string(ValueField::Tag, tag);
        entry.add_float(ValueField::SimpleValue, static_cast<float>(value));
    }
    return event_record(time, step, EventField::Summary, summary);
}

std::optional<Record> read_record(std::istream& file) {
    const std::optional<std::string> length = read_checked(file, kLengthBytes);
    if (!length) return std::nullopt;
    uint64_t bytes = 0;
    for (size_t i = 0; i < kLengthBytes; ++i)
        bytes |= uint64_t{static_cast<uint8_t>((*length)[i])} << (8 * i);
    constexpr uint64_t max_bytes = 1 << 26;
    const std::optional<std::string> event = bytes <= max_bytes ? read_checked(file, bytes) : std::nullopt;
    return event ? parse_event(*event) : std::nullopt;
}

}  // namespace reins::tfevents
