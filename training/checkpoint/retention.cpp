#include "checkpoint/retention.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>

#include "checkpoint/checkpoint.h"
#include "contract/lines.h"

namespace reins {
namespace {

fs::path pin_file(const RunFolder& run, int step) {
    return checkpoint_folder(run, step) / "pinned";
}

}  // namespace

// A file system that cannot lock a folder costs only this protection, so that is no error.
Descriptor hold_checkpoint(const RunFolder& run, int step) {
    const fs::path folder = checkpoint_folder(run, step);
    Descriptor held(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    if (held) ::flock(held.get(), LOCK_SH);
    if (fs::exists(folder)) return held;
    throw InputError("--step", fmt::format("The checkpoint of step {} has just been pruned.", step),
                     "Choose a later one, or raise checkpoint.keep.");
}

bool is_pinned(const RunFolder& run, int step) {
    return fs::exists(pin_file(run, step));
}

void set_pinned(const RunFolder& run, int step, bool pinned) {
    const Descriptor held = hold_checkpoint(run, step);
    if (pinned) {
        open_file(pin_file(run, step), O_WRONLY | O_CREAT);
    } else {
        fs::remove(pin_file(run, step));
    }
    sync_to_disk(checkpoint_folder(run, step));
}

std::optional<int> best_step(const RunFolder& run, const std::vector<int>& steps) {
    constexpr const char* metric = "eval/reward/mean";
    const fs::path file = run.stream(Stream::Metrics);
    std::optional<std::pair<double, int>> best;
    for (const FileLine& line : read_lines(file, 0, INT64_MAX)) {
        // This runs after every save, and most steps have no evaluation.
        if (line.text.find(metric) == std::string::npos) continue;
        const Json record = Json::parse(line.text, nullptr, false);
        if (!record.is_object() || !record.value("step", Json()).is_number_integer()) {
            throw InputError("",
                             fmt::format("The line at byte {} of {} is damaged, so the best step is unknown.",
                                         line.offset, file.string()),
                             "Restore the file.");
        }
        const Json reward = record.value(metric, Json());
        const int step = record.at("step");
        if (reward.is_number() && std::ranges::binary_search(steps, step) && (!best || reward > best->first))
            best = {reward.get<double>(), step};
    }
    return best ? std::optional(best->second) : std::nullopt;
}

std::vector<int> surplus_steps(const RunFolder& run, int keep) {
    std::vector<int> steps = checkpoint_steps(run);
    if (std::ssize(steps) <= keep) return {};
    const std::optional<int> best = best_step(run, steps);
    steps.resize(steps.size() - keep);
    std::erase_if(steps, [&](int step) { return step == best || is_pinned(run, step); });
    return steps;
}

bool prune_checkpoint(const RunFolder& run, int step) {
    const Descriptor folder = open_file(checkpoint_folder(run, step), O_RDONLY);
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    if (is_pinned(run, step)) return false;
    delete_checkpoint(run, step);
    return true;
}

}  // namespace reins
