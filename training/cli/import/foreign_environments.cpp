// Imports TRL's tools and environments, verl's function tools, and OpenRLHF's agents.
#include <fmt/format.h>

#include "cli/import/script.h"
#include "cli/import/trainers.h"

namespace reins {
namespace {

// The name that `reference` has in environment.file, which the first reference sets. Empty if it is not
// there.
std::string name_in_environment_file(ConfigConverter& converter, const std::string& key,
                                     const Json& reference) {
    if (reference.is_null()) return "";  // the script's reader has left a note
    const std::string text = reference.is_string() ? reference.get<std::string>() : reference.dump();
    const PythonName found = converter.job().locate_python(text);
    const Json chosen = converter.setting("environment.file");
    if (found.file.empty() || (!chosen.is_null() && chosen != found.file.string())) {
        converter.note(key,
                       fmt::format("Not carried over: {} {}. Import it in the file environment.file, and "
                                   "name it in environment.{}.",
                                   text, found.file.empty() ? "was not found" : "is in another file",
                                   key == "tools" ? "tools" : "factory"));
        return "";
    }
    converter.set("environment.file", found.file.string());
    return found.name;
}

// Sets environment.file, and returns the names of `kind` in it. Throws InputError if there are none.
Json names_in_tool_file(ConfigConverter& converter, const std::string& key, const char* kind,
                        const char* expected) {
    const std::string path = converter.take_string(key);
    const fs::path file = converter.job().locate(path);
    if (file.empty())
        throw InputError(key, path + " was not found.", "Run the import in the folder where the job starts.");
    converter.set("environment.file", file.string());
    Json names = read_tool_script(file).at(kind);
    if (names.empty()) {
        throw InputError(key, fmt::format("{} has no {}.", file.string(), expected),
                         "Set environment.file by hand, with environment.tools or environment.agent.");
    }
    return names;
}

void import_verl_tools(ConfigConverter& converter, const std::string& section) {
    converter.set("environment.tools", names_in_tool_file(converter, section + "function_tool_path", "tools",
                                                          "function with @function_tool"));
    converter.map_keys({{"max_assistant_turns", "environment.max_turns"},
                        {"max_tool_response_length", "environment.max_result_characters", 256}},
                       section);
    converter.note_unsupported(
        {{"tool_config_path", nullptr,
          "Write each tool class as a function, or as a method of environment.factory."},
         {"max_user_turns", nullptr, "environment.max_turns counts the policy's turns, which are one more."}},
        section);
}

void import_openrlhf_agent(ConfigConverter& converter, const std::string& key) {
    const Json agents =
        names_in_tool_file(converter, key, "agents", "AgentExecutor, and no subclass of AgentInstanceBase");
    converter.set("environment.agent", agents.back());
    if (agents.size() > 1) converter.note(key, "The file has several agents. The last is used.");
}

}  // namespace

void import_trl_environment(ConfigConverter& converter) {
    if (!converter.take("rollout_func").is_null()) {
        converter.refuse("rollout_func", "Reins cannot run a rollout_func, which needs TRL's live trainer.",
                         "Write the rollout as tools or an environment_factory, and import again.");
    }
    const std::string factory =
        name_in_environment_file(converter, "environment_factory", converter.take("environment_factory"));
    if (!factory.empty()) converter.set("environment.factory", factory);
    Json tools = Json::array();
    for (const Json& tool : converter.take("tools")) {
        if (std::string name = name_in_environment_file(converter, "tools", tool); !name.empty())
            tools.push_back(std::move(name));
    }
    if (!tools.empty()) converter.set("environment.tools", tools);

    if (!converter.has("max_tool_calling_iterations")) return;
    // Each iteration runs the calls of one turn, and then generates another.
    const int64_t turns = converter.take_int("max_tool_calling_iterations", 0, 0) + 1;
    if (!converter.setting("environment.file").is_null()) {
        converter.set("environment.max_turns", turns);
    } else {
        converter.note("max_tool_calling_iterations",
                       fmt::format("Once there is an environment, set environment.max_turns to {}.", turns));
    }
}

std::string import_lone_environment(ConfigConverter& converter) {
    const std::string multi_turn = "actor_rollout_ref.rollout.multi_turn.";
    const std::string agent_key =
        converter.has("agent_func_path") ? "agent_func_path" : "train.agent_func_path";
    std::string source;
    if (converter.has(multi_turn + "function_tool_path")) {
        import_verl_tools(converter, multi_turn);
        source = "verl's function tools";
    } else if (converter.has(agent_key)) {
        import_openrlhf_agent(converter, agent_key);
        source = "OpenRLHF's agent";
    } else {
        return "";
    }
    for (const auto& entry : converter.job().settings.items()) converter.take(entry.key());
    converter.note("", fmt::format("Nothing but {} is carried over. Add the algorithm and the other settings "
                                   "with --set; `reins reference settings` lists them.",
                                   source));
    return source;
}

}  // namespace reins
