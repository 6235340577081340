// A warning that training is going wrong, and its form in events.jsonl.
#pragma once

#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

struct Alert {
    std::string name;     // the rule's name, such as "kl_runaway"
    std::string metric;   // the metric that shows the symptom
    std::string setting;  // the setting to change first
    std::string text;     // what was seen, the likely cause, and what to do
    int step = 0;
    int since = 0;  // the first of the consecutive steps that showed the symptom

    bool operator==(const Alert&) const = default;
};

Json alert_event(const Alert& alert);
Alert alert_from_event(const Json& event);

// The well-formed events of this type, oldest first.
std::vector<Json> events_of_type(const RunFolder& run, const std::string& type);

}  // namespace reins
