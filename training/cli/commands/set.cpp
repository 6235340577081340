// `reins set`: changes a live run's learning rate, KL coefficient or reward weights.
#include <iostream>

#include "cli/commands.h"
#include "cli/control.h"
#include "control/alerts/alert.h"
#include "schema/config/live_settings.h"

namespace reins {

int set_command(const std::string& name, const std::vector<std::string>& assignments) {
    const RunFolder run = RunFolder::open(name).anchored();
    const Json config = read_json_file(run.config());
    Json requested = parse_live_change(assignments);
    // Validate here as well as in the supervisor, since a request from another machine gets no reply.
    if (auto problems = check_live_change(config, requested); !problems.empty())
        throw InputError(std::move(problems));
    requested = with_live_keys(config, requested);
    if (has_ended(run.read_status().state))
        throw InputError("", "The run has ended.", "Use `reins resume` or `reins fork` with --set.");

    const size_t earlier = events_of_type(run, "change").size();
    command_run(
        run, "set", [](const Status&) { return true; }, requested);
    const std::vector<Json> changes = events_of_type(run, "change");
    for (size_t i = earlier; i < changes.size(); ++i) {
        const Json key = changes[i].value("key", Json());
        if (!key.is_string() ||
            requested.value(key.get<std::string>(), Json()) != changes[i].value("value", Json()))
            continue;
        requested.erase(key.get<std::string>());
        std::cerr << changes[i]["text"].get<std::string>() << '\n';
    }
    if (!requested.empty()) throw std::runtime_error("The run did not apply the change. Its events say why.");
    return 0;
}

}  // namespace reins
