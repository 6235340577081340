#include "formats/tensors/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "formats/tensors/byte_reader.h"

namespace reins {
namespace {

// The archive as a libzip source. libzip does not report where a member's data starts, which is needed to use
// a tensor in place. The position of its reads shows that.
struct ZipSource {
    std::string_view bytes;
    uint64_t position = 0;
    std::string_view last_read = {};
    zip_error_t error = {};
};

zip_int64_t answer_libzip(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& source = *static_cast<ZipSource*>(state);
    switch (command) {
        case ZIP_SOURCE_SUPPORTS:
            return ZIP_SOURCE_SUPPORTS_SEEKABLE;
        case ZIP_SOURCE_OPEN:
            source.position = 0;
            return 0;
        case ZIP_SOURCE_READ:
            source.last_read = source.bytes.substr(source.position, size);
            std::ranges::copy(source.last_read, static_cast<char*>(data));
            source.position += source.last_read.size();
            return std::ssize(source.last_read);
        case ZIP_SOURCE_SEEK: {
            const zip_int64_t target = zip_source_seek_compute_offset(source.position, source.bytes.size(),
                                                                      data, size, &source.error);
            if (target < 0) return -1;
            source.position = target;
            return 0;
        }
        case ZIP_SOURCE_TELL:
            return static_cast<zip_int64_t>(source.position);
        case ZIP_SOURCE_STAT: {
            auto* stat = static_cast<zip_stat_t*>(data);
            stat->valid |= ZIP_STAT_SIZE;
            stat->size = source.bytes.size();
            return sizeof *stat;
        }
        case ZIP_SOURCE_ERROR:
            return zip_error_to_data(&source.error, data, size);
        default:
            return 0;
    }
}

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipArchive open_zip(ZipSource& source) {
    zip_error_t error{};
    zip_source_t* adapter = zip_source_function_create(answer_libzip, &source, &error);
    if (zip_t* archive = adapter != nullptr ? zip_open_from_source(adapter, ZIP_RDONLY, &error) : nullptr)
        return {archive, zip_discard};
    zip_source_free(adapter);
    throw WeightsError(zip_error_code_zip(&error) == ZIP_ER_NOZIP
                           ? "it has no zip directory, so it is truncated or damaged"
                           : "its zip directory is damaged");
}

// libzip trusts the directory, so it would return zeros from a gap that an interrupted download has left.
bool ends_with_header_of(std::string_view bytes, std::string_view name) {
    constexpr size_t fixed_size = 30;
    bytes.remove_prefix(bytes.size() - std::min(bytes.size(), fixed_size + name.size() + UINT16_MAX));
    const size_t header = bytes.rfind(kZipMemberSignature);
    return header != std::string_view::npos &&
           bytes.substr(std::min(bytes.size(), header + fixed_size)).starts_with(name);
}

// The data starts where libzip reads the member's first byte.
std::string_view member_data(zip_t* archive, const ZipSource& source, const zip_stat_t& member) {
    if (member.comp_size == 0) return {};
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, member.index, 0),
                                                                  zip_fclose);
    char first = 0;
    if (!file || zip_fread(file.get(), &first, 1) != 1 || source.last_read.size() != 1 ||
        !ends_with_header_of(source.bytes.substr(0, source.position - 1), member.name))
        throw WeightsError("its zip directory is damaged");
    return ByteReader(source.bytes, source.position - 1).take(member.comp_size);
}

}  // namespace

std::map<std::string, std::string_view> zip_members(std::string_view bytes) {
    ZipSource source{bytes};
    const ZipArchive archive = open_zip(source);
    std::map<std::string, std::string_view> members;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
        zip_stat_t member{};
        if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &member) != 0 || member.name == nullptr)
            throw WeightsError("its zip directory is damaged");
        if (member.comp_method != ZIP_CM_STORE || member.encryption_method != ZIP_EM_NONE) {
            throw WeightsError("it is a compressed or encrypted archive, which torch.save does not write",
                               kSaveAsSafetensors);
        }
        members.emplace(member.name, member_data(archive.get(), source, member));
    }
    return members;
}

}  // namespace reins
