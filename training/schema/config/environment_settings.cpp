#include "schema/config/environment_settings.h"

#include <fmt/format.h>

#include <set>

#include "schema/config/config_file.h"
#include "schema/config/fix.h"
#include "schema/specs/reward_spec.h"

namespace reins {
namespace {

bool names_in_environment(const Json& document, const char* key) {
    const Json* value = find_value(document, key);
    return value != nullptr && !value->is_null();
}

void check_tool_names(const Json& environment, std::vector<Problem>& problems) {
    std::set<std::string> names;
    for (const Json& tool : environment["tools"]) {
        if (names.insert(tool.get<std::string>()).second) continue;
        problems.push_back({"environment.tools", fmt::format("{} is listed twice.", tool.dump()),
                            "List each function once."});
        break;
    }
    if (environment["python_tool"] == true && names.contains("python")) {
        problems.push_back({"environment.tools", R"(The built-in Python tool is also named "python".)",
                            "Rename your function, or turn off environment.python_tool."});
    }
}

void check_environment_parts(const Json& environment, std::vector<Problem>& problems) {
    const bool has_agent = !environment["agent"].is_null();
    const bool has_python_tool = environment["python_tool"] == true;
    const char* tool_setting = !environment["tools"].empty()       ? "environment.tools"
                               : !environment["factory"].is_null() ? "environment.factory"
                                                                   : nullptr;
    const bool needs_file = has_agent || tool_setting != nullptr;
    if (environment["file"].is_null() && needs_file) {
        problems.push_back({"environment.file",
                            fmt::format("There is no file in which to find {}.",
                                        has_agent ? "environment.agent" : tool_setting),
                            "Set it to the Python file that defines them."});
    } else if (environment["file"].is_null() && !has_python_tool) {
        problems.push_back({"environment.file", "The environment has no tools.",
                            "Set it to a Python file, or turn on environment.python_tool."});
    } else if (!environment["file"].is_null() && !needs_file) {
        problems.push_back({"environment.file", "Nothing in this file is chosen.",
                            "Choose its tools, class or agent: environment.tools, environment.factory or "
                            "environment.agent."});
    }
    if (has_agent && (tool_setting != nullptr || has_python_tool)) {
        problems.push_back(
            {"environment.agent",
             fmt::format("An agent answers every turn itself, so it cannot be combined with {}.",
                         tool_setting != nullptr ? tool_setting : "environment.python_tool"),
             "Remove one of the two."});
    }
    if (!has_agent && environment["max_turns"] == 1) {
        problems.push_back(fixed_by(
            2, {"environment.max_turns", "A call in the last turn is not run, so no tool is ever called.",
                "Set it to 2 or more.", Problem::Level::Warning}));
    }
}

void check_environment_rewards(const Json& resolved, std::vector<Problem>& problems) {
    size_t index = 0;
    for (const Json& reward : resolved["rewards"]) {
        const std::string key = fmt::format("rewards[{}].type", index++);
        if (!reward_spec_of(reward).comes_from_environment() || environment_may_give_reward(resolved))
            continue;
        problems.push_back(
            {key, "This reward comes from environment.factory or environment.agent, and neither is set.",
             "Set one of them, or remove this reward."});
    }
}

}  // namespace

bool environment_may_give_prompts(const Json& document) {
    return names_in_environment(document, "environment.factory");
}

bool environment_may_give_reward(const Json& document) {
    return environment_may_give_prompts(document) || names_in_environment(document, "environment.agent");
}

void check_environment_settings(const Json& resolved, std::vector<Problem>& problems) {
    check_environment_rewards(resolved, problems);
    const Json& environment = resolved["environment"];
    if (environment.is_null()) return;
    check_environment_parts(environment, problems);
    check_tool_names(environment, problems);
    if (!resolved["generation"]["second_pass"].is_null()) {
        problems.push_back(fixed_by(
            nullptr, {"generation.second_pass", "An episode in an environment cannot have a second pass.",
                      "Set it to null, or remove the environment."}));
    }
}

}  // namespace reins
