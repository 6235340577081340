#include "formats/tensors/zip_archive.h"

#include "formats/tensors/byte_reader.h"

namespace reins {
namespace {

void require_zip_signature(ByteReader& in, std::string_view signature) {
    if (in.take(signature.size()) != signature) throw WeightsError("its zip directory is damaged");
}

struct ZipDirectory {
    uint64_t members = 0;
    uint64_t start = 0;
};

ZipDirectory find_zip_directory(std::string_view archive) {
    // The end record may be followed by a comment, and preceded by a pointer to its 64-bit form.
    constexpr size_t end_size = 22;
    constexpr size_t pointer_size = 20;
    const size_t tail = archive.size() - std::min(archive.size(), end_size + UINT16_MAX);
    const size_t found = archive.substr(tail).rfind("PK\x05\x06");
    if (found == std::string_view::npos)
        throw WeightsError("it has no zip directory, so it is truncated or damaged");
    const size_t end_offset = tail + found;
    ZipDirectory directory;
    ByteReader end32(archive, end_offset + 10);
    directory.members = end32.number<uint16_t>();
    end32.take(4);  // the directory's size
    directory.start = end32.number<uint32_t>();
    end32.take(end32.number<uint16_t>());  // the comment
    if (end_offset >= pointer_size && archive.substr(end_offset - pointer_size).starts_with("PK\x06\x07")) {
        ByteReader end(archive, ByteReader(archive, end_offset - pointer_size + 8).number<uint64_t>());
        require_zip_signature(end, "PK\x06\x06");
        end.take(28);  // its size, versions, and the counts of a split archive
        directory.members = end.number<uint64_t>();
        end.take(8);
        directory.start = end.number<uint64_t>();
    }
    return directory;
}

// Returns the extra field for numbers that do not fit in 32 bits, or an empty reader.
ByteReader zip64_field(ByteReader extras) {
    while (extras.rest().size() >= 4) {
        const auto kind = extras.number<uint16_t>();
        const std::string_view field = extras.take(extras.number<uint16_t>());
        if (kind == 1) return ByteReader(field);
    }
    return ByteReader({});
}

// A member's own header is padded for alignment, so its length differs from the directory's.
std::string_view zip_content(std::string_view archive, uint64_t header, uint64_t size) {
    ByteReader in(archive, header);
    require_zip_signature(in, kZipMemberSignature);
    in.take(22);
    const uint64_t name_size = in.number<uint16_t>();
    const uint64_t extras_size = in.number<uint16_t>();
    in.take(name_size + extras_size);
    return in.take(size);
}

}  // namespace

std::map<std::string_view, std::string_view> zip_members(std::string_view archive) {
    const ZipDirectory directory = find_zip_directory(archive);
    ByteReader in(archive, directory.start);
    std::map<std::string_view, std::string_view> members;
    for (uint64_t index = 0; index < directory.members; ++index) {
        require_zip_signature(in, "PK\x01\x02");
        in.take(4);  // versions
        const bool encrypted = (in.number<uint16_t>() & 1) != 0;
        const bool compressed = in.number<uint16_t>() != 0;
        in.take(8);  // time and checksum
        uint64_t stored_size = in.number<uint32_t>();
        uint64_t size = in.number<uint32_t>();
        const auto name_size = in.number<uint16_t>();
        const auto extras_size = in.number<uint16_t>();
        const auto comment_size = in.number<uint16_t>();
        in.take(8);  // disk and attributes
        uint64_t header = in.number<uint32_t>();
        const std::string_view name = in.take(name_size);
        ByteReader zip64 = zip64_field(ByteReader(in.take(extras_size)));
        in.take(comment_size);
        for (uint64_t* field : {&size, &stored_size, &header}) {
            if (*field == UINT32_MAX) *field = zip64.number<uint64_t>();
        }
        if (compressed || encrypted) {
            throw WeightsError("it is a compressed or encrypted archive, which torch.save does not write",
                               kSaveAsSafetensors);
        }
        members.emplace(name, zip_content(archive, header, stored_size));
    }
    return members;
}

}  // namespace reins
