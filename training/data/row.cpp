#include "data/row.h"

#include <fmt/format.h>

namespace reins {

void refuse_row(const fs::path& file, const Row& row, const InputError& error) {
    const Problem& problem = error.problems().front();
    throw InputError(problem.key,
                     fmt::format("{}, {} {}: {}", file.string(), row.unit(), row.line, problem.message),
                     problem.fix);
}

void refuse_line(const fs::path& file, int64_t line, const std::string& cause, const std::string& fix) {
    throw InputError("", fmt::format("{}, line {}: {}.", file.string(), line, cause), fix);
}

}  // namespace reins
