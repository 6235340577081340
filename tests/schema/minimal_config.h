// The smallest valid configuration, with `--set` assignments applied.
#pragma once

#include "schema/config/config_file.h"

namespace reins::test {

inline Json minimal_config(const std::vector<std::string>& assignments = {}) {
    Json document = Json::parse(
        R"({"policy": {"model": "a/b"}, "data": {"train": "/p.txt"}, "rewards": [{"type": "length"}]})");
    for (const std::string& assignment : assignments) apply_assignment(document, assignment);
    return document;
}

}  // namespace reins::test
