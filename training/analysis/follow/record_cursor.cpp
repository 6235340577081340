#include "analysis/follow/record_cursor.h"

namespace reins {
namespace {

std::string hash_of_line(const FileLine& line) {
    return std::to_string(std::hash<std::string>()(line.text));
}

}  // namespace

RecordCursor::RecordCursor(const Json& saved)
    : last_line_(saved.at(0)), next_(saved.at(1)), last_hash_(saved.at(2)) {}

Json RecordCursor::saved() const {
    return Json::array({last_line_, next_, last_hash_});
}

std::optional<std::vector<FileLine>> RecordCursor::advance(const fs::path& file, int64_t budget) {
    std::vector<FileLine> lines = read_lines(file, last_line_, next_ - last_line_ + budget);
    if (next_ > 0) {
        if (lines.empty() || lines.front().next != next_ || hash_of_line(lines.front()) != last_hash_)
            return std::nullopt;
        lines.erase(lines.begin());
    }
    if (!lines.empty()) {
        last_line_ = lines.back().offset;
        next_ = lines.back().next;
        last_hash_ = hash_of_line(lines.back());
    }
    return lines;
}

}  // namespace reins
