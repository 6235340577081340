#include "formats/tables/row.h"

#include <fmt/format.h>

namespace reins {

void RowList::add(const Row& row) {
    constexpr size_t shown = 5;
    ++size_;
    if (first_.size() == shown) return;
    if (row.shard == nullptr) unit_ = row.unit();
    first_.push_back(row.shard == nullptr ? std::to_string(row.line)
                                          : fmt::format("{} {} {}", fs::path(*row.shard).filename().string(),
                                                        row.unit(), row.line));
}

std::string RowList::locations() const {
    return fmt::format("{}{}{}", unit_.empty() ? "" : unit_ + (size_ > 1 ? "s " : " "),
                       fmt::join(first_, ", "), size_ > std::ssize(first_) ? ", ..." : "");
}

Problem with_row_location(const fs::path& file, const Row& row, Problem problem) {
    problem.message.insert(0, fmt::format("{}, {} {}: ", file.string(), row.unit(), row.line));
    return problem;
}

void refuse_row(const fs::path& file, const Row& row, const InputError& error) {
    throw InputError({with_row_location(file, row, error.problems().front())});
}

void refuse_line(const fs::path& file, int64_t line, const std::string& cause, const std::string& fix) {
    throw InputError("", fmt::format("{}, line {}: {}.", file.string(), line, cause), fix);
}

}  // namespace reins
