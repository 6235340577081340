#include "control/explain/kept_results.h"

#include "base/problem.h"
#include "control/explain/recorded_step.h"
#include "formats/checksum.h"

namespace reins {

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
}

}  // namespace reins
