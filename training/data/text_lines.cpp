#include "data/text_lines.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <array>

#include "contract/problem.h"

namespace reins {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr const char* kSaveAsUtf8 = "Save the file as UTF-8 text.";

// A broken character becomes a byte that is no UTF-8, for the check of its line to find.
std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit_at = [&](size_t at) {
        if (at + 1 >= bytes.size()) return -1;
        const auto first = static_cast<unsigned char>(bytes[at]);
        const auto second = static_cast<unsigned char>(bytes[at + 1]);
        return big_endian ? first << 8 | second : second << 8 | first;
    };
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += 2) {
        int character = unit_at(at);
        if ((character & 0xFC00) == 0xD800 && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
            at += 2;
            character = 0x10000 + ((character & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
        }
        std::array<utf8proc_uint8_t, 4> encoded{0xFF};
        const auto length =
            utf8proc_codepoint_valid(character) ? utf8proc_encode_char(character, encoded.data()) : 1;
        text.append(reinterpret_cast<const char*>(encoded.data()), length);
    }
    return text;
}

// Checks the line, and says whether it holds more than white space.
bool has_content(const fs::path& file, int64_t number, std::string_view line) {
    bool content = false;
    for (int64_t column = 1; !line.empty(); ++column) {
        utf8proc_int32_t character = 0;
        const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(line.data()),
                                             std::ssize(line), &character);
        if (length < 0) {
            refuse_line(file, number,
                        fmt::format("character {} is broken, or in another encoding than UTF-8", column),
                        kSaveAsUtf8);
        }
        if (character == 0) {
            refuse_line(file, number,
                        "it holds a zero byte, so the file is binary, UTF-32 or unmarked UTF-16",
                        kSaveAsUtf8);
        }
        content = content || (character > ' ' && utf8proc_category(character) != UTF8PROC_CATEGORY_ZS);
        line.remove_prefix(length);
    }
    return content;
}

}  // namespace

std::vector<TextLine> read_text_lines(const fs::path& file) {
    std::string content = read_file(file);
    const bool big_endian = content.starts_with("\xFE\xFF");
    if (big_endian || content.starts_with("\xFF\xFE")) content = from_utf16(content, big_endian);

    std::vector<TextLine> lines;
    std::string_view rest = content;
    for (int64_t number = 1; !rest.empty(); ++number) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(line.size());
        if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
        // Joining files leaves marks on later lines too.
        while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
        if (has_content(file, number, line)) lines.push_back({number, std::string(line)});
    }
    return lines;
}

void refuse_line(const fs::path& file, int64_t line, const std::string& cause, const std::string& fix) {
    throw InputError("", fmt::format("{}, line {}: {}.", file.string(), line, cause), fix);
}

}  // namespace reins
