// `reins alerts`: a run's alerts, computed from its records.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "cli/commands.h"
#include "control/alerts/recorded_run.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

void check_thresholds(const std::vector<std::string>& assignments) {
    for (const std::string& assignment : assignments) {
        const std::string key = assignment.substr(0, assignment.find('='));
        const Setting* setting = key.starts_with("alerts.") ? find_setting(key) : nullptr;
        if (setting == nullptr) {
            throw InputError(key, "This is not an alert setting.",
                             "`reins reference settings` lists them, under Alerts.");
        }
        Json document = Json::object();
        apply_assignment(document, assignment);
        if (const Json& value = *find_value(document, key); !setting->accepts(value))
            throw InputError(key, "That value is not allowed here.", setting->fix_for(value));
    }
}

// Waits briefly. Returns false once the reader has closed standard output.
bool stdout_has_reader() {
    pollfd output{STDOUT_FILENO, 0, 0};
    return ::poll(&output, 1, 250) <= 0;
}

}  // namespace

int alerts_command(const std::string& name, const std::vector<std::string>& assignments, bool follow) {
    check_thresholds(assignments);
    const RunFolder run = RunFolder::open(name);
    AlertReplay replay(run, assignments);
    int count = 0;
    for (bool keep_following = true; keep_following; keep_following = keep_following && stdout_has_reader()) {
        // Read the status before the records, so that the last step's records are not missed.
        keep_following = follow && !has_ended(run.read_status().state);
        for (const Alert& alert : replay.catch_up()) {
            std::cout << to_line(alert_event(alert)) << std::flush;
            ++count;
        }
    }
    if (const int64_t damaged = replay.damaged_lines(); damaged > 0)
        std::cerr << fmt::format("warning: Damaged record lines were skipped: {}.\n", damaged);
    if (count == 0) std::cerr << fmt::format("No alert up to step {}.\n", replay.last_step());
    return 0;
}

}  // namespace reins
