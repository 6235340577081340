#include "control/explain/kept_results.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "base/problem.h"
#include "control/explain/recorded_step.h"
#include "formats/checksum.h"

namespace reins {
namespace {

constexpr uintmax_t kMaxKeptBytes = uintmax_t{1} << 30;

// Another process may be doing the same, so a file can vanish meanwhile.
void drop_oldest_explanations(const fs::path& newest) {
    std::error_code gone;
    std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> kept;
    for (const fs::directory_entry& file : fs::directory_iterator(newest.parent_path())) {
        const uintmax_t size = file.file_size(gone);
        if (!gone && file.path() != newest) kept.emplace_back(file.last_write_time(gone), size, file.path());
    }
    std::ranges::sort(kept, std::greater());
    uintmax_t total = 0;
    for (const auto& [time, size, file] : kept) {
        total += size;
        if (total > kMaxKeptBytes) fs::remove(file, gone);
    }
}

}  // namespace

fs::path explanation_file(const RunFolder& run, int step, const std::vector<std::string>& assignments) {
    std::string key = REINS_VERSION + to_line(assignments);
    for (const Stream stream : {Stream::Metrics, Stream::Samples}) {
        for (const std::string& line : lines_of_step(run, stream, step)) key += sha256_of_text(line);
    }
    return cache_folder() / "explanations" / (sha256_of_text(key) + ".json");
}

std::optional<Explanation> kept_explanation(const fs::path& file) {
    try {
        return parse_reply<Explanation>(read_file(file));
    } catch (const InputError&) {
        return std::nullopt;
    }
}

void keep_explanation(const fs::path& file, const Explanation& explanation) {
    fs::create_directories(file.parent_path());
    // The results quote the samples, which may be private.
    fs::permissions(file.parent_path(), fs::perms::owner_all);
    write_file_atomically(file, to_line(explanation));
    drop_oldest_explanations(file);
}

}  // namespace reins
