// `reins set`: another learning rate or KL coefficient for a live run.
#include <iostream>

#include "base/json/json_limits.h"
#include "cli/commands.h"
#include "cli/control.h"
#include "control/alerts/alert.h"
#include "schema/config/live_settings.h"

namespace reins {

int set_command(const std::string& name, const std::vector<std::string>& assignments) {
    const RunFolder run = RunFolder::open(name).anchored();
    Json wanted = Json::object();
    for (const std::string& assignment : assignments) {
        const size_t equals = assignment.find('=');
        if (equals == std::string::npos)
            throw InputError("", assignment + " is not KEY=VALUE.", "Give it as in optimizer.lr=5e-6.");
        const std::string text = assignment.substr(equals + 1);
        // JSON has no ".5".
        const Json value = json_or_discarded(text.starts_with('.') ? "0" + text : text);
        wanted[assignment.substr(0, equals)] = value.is_discarded() ? Json(text) : value;
    }
    // Here too, since a request from another machine gets no reply.
    if (auto problems = check_live_change(read_json_file(run.config()), wanted); !problems.empty())
        throw InputError(std::move(problems));
    if (has_ended(run.read_status().state))
        throw InputError("", "The run has ended.", "Use `reins resume` or `reins fork` with --set.");

    const size_t earlier = events_of_type(run, "change").size();
    command_run(
        run, "set", [](const Status&) { return true; }, wanted);
    const std::vector<Json> changes = events_of_type(run, "change");
    for (size_t i = earlier; i < changes.size(); ++i) {
        const Json key = changes[i].value("key", Json());
        if (!key.is_string() ||
            wanted.value(key.get<std::string>(), Json()) != changes[i].value("value", Json()))
            continue;
        wanted.erase(key.get<std::string>());
        std::cerr << changes[i]["text"].get<std::string>() << '\n';
    }
    if (!wanted.empty()) throw std::runtime_error("The run did not take the change. Its events say why.");
    return 0;
}

}  // namespace reins
