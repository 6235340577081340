#include "analysis/follow/record_cursor.h"

#include <string>

#include "formats/checksum.h"

namespace reins {

follow::Cursor cursor_after(const FileLine& line) {
    return {line.offset, line.next, std::to_string(crc32_of_text(line.text))};
}

std::optional<std::vector<FileLine>> read_lines_after(const follow::Cursor& cursor, const fs::path& file,
                                                      int64_t budget) {
    std::vector<FileLine> lines = read_lines(file, cursor.last_line, cursor.next - cursor.last_line + budget);
    if (cursor.next == 0) return lines;
    if (lines.empty() || lines.front().next != cursor.next ||
        cursor_after(lines.front()).last_hash != cursor.last_hash)
        return std::nullopt;
    lines.erase(lines.begin());
    return lines;
}

}  // namespace reins
