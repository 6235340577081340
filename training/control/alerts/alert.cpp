#include "control/alerts/alert.h"

#include "base/json/json_limits.h"
#include "base/json/json_lines.h"

namespace reins {

Json alert_event(const Alert& alert) {
    return make_event(alert.step, "alert", alert.text,
                      {{"alert", alert.name},
                       {"setting", alert.setting},
                       {"metric", alert.metric},
                       {"since", alert.since}});
}

Alert alert_from_event(const Json& event) {
    const auto text = [&](const char* key) {
        const Json value = event.value(key, Json());
        return value.is_string() ? value.get<std::string>() : std::string();
    };
    const int step = event.value("step", 0);
    const Json since = event.value("since", Json());
    return {text("alert"), text("metric"), text("setting"),
            text("text"),  step,           since.is_number_integer() ? since.get<int>() : step};
}

std::vector<Json> events_of_type(const RunFolder& run, const std::string& type) {
    std::vector<Json> events;
    for (const FileLine& line : read_lines(run.stream(Stream::Events), 0, INT64_MAX)) {
        if (line.text.find(type) == std::string::npos) continue;
        Json event = json_or_discarded(line.text);
        if (event.is_object() && event.value("type", Json()) == Json(type) &&
            event.value("step", Json()).is_number_integer() && event.value("text", Json()).is_string())
            events.push_back(std::move(event));
    }
    return events;
}

}  // namespace reins
