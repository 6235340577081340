#include "contract/migration.h"

#include <fmt/format.h>

#include <fstream>

#include "contract/config_file.h"
#include "contract/json_limits.h"

namespace reins {
namespace {

// A watched run's configuration has the same number, but only a few of the settings.
bool is_format_1(const Json& stored) {
    return stored.is_object() && stored.value("version", Json()) == 1 &&
           find_value(stored, "data.chat.apply") != nullptr;
}

// Format 1 refused no unused column. A prompt-like column that its samples carry was not their prompt.
Json extra_columns_of(const RunFolder& run) {
    std::string first;
    std::ifstream samples(run.stream(Stream::Samples));
    std::getline(samples, first);
    const Json sample = json_or_discarded(first);
    Json names = Json::array({"*"});
    if (find_value(sample, "columns.text") != nullptr) names.push_back("text");
    return names;
}

// Format 1 guessed this encoding, and said so in the events.
bool was_read_as_1252(const Json& file, const RunFolder& run) {
    if (!file.is_string()) return false;
    std::ifstream events(run.stream(Stream::Events));
    const std::string told = file.get<std::string>() + " is not UTF-8 at line";
    for (std::string line; std::getline(events, line);) {
        if (line.find("is read as Windows-1252") == std::string::npos) continue;
        const Json event = json_or_discarded(line);
        if (event.is_object() && event.value("text", "").find(told) != std::string::npos) return true;
    }
    return false;
}

void keep_guessed_encodings(Json& stored, const RunFolder& run) {
    Json& data = stored["data"];
    if (data.value("encoding", "auto") != "auto") return;
    const bool is_1252 = was_read_as_1252(data["train"], run);
    // One setting serves both files, and must not garble a held-out file in UTF-8.
    if (is_1252 && (data["eval"].is_null() || was_read_as_1252(data["eval"], run)))
        data["encoding"] = "windows-1252";
    if (find_value(stored, "eval.sets") == nullptr) return;
    for (Json& set : stored["eval"]["sets"]) {
        if (!set.is_object() || set.value("encoding", "auto") != "auto") continue;
        const bool is_set_1252 = was_read_as_1252(set["data"], run);
        if (is_set_1252 || is_1252) set["encoding"] = is_set_1252 ? "windows-1252" : "auto";
    }
}

}  // namespace

Json migrated_config(Json stored, const RunFolder& run) {
    if (!is_format_1(stored)) return stored;
    Json& data = stored["data"];
    Json& chat = data["chat"];
    if (chat["apply"] == "auto") {
        const bool has_settings =
            !chat["system"].is_null() || !chat["template"].is_null() || !chat["arguments"].empty();
        chat["apply"] = has_settings ? "always" : "never";
    }
    data.emplace("max_left_out", 1.0);
    data.emplace("extra_columns", extra_columns_of(run));
    if (const Json* lora = find_value(stored, "policy.lora"); lora != nullptr && lora->is_object())
        stored["policy"]["lora"].emplace("ensure_weight_tying", false);
    keep_guessed_encodings(stored, run);
    return stored;
}

Json read_run_config(const RunFolder& run) {
    return migrated_config(read_json_file(run.config()), run);
}

std::vector<std::string> fixes_since(const Json& stored) {
    if (!is_format_1(stored)) return {};
    std::vector<std::string> fixes = {
        "system prompts, tools and reasoning in the rows reach the model",
        "end tokens, added tokens and tied weights are read as transformers reads them"};
    const std::string rewards = stored.value("rewards", Json()).dump() + stored.value("eval", Json()).dump();
    for (const auto& [type, fix] : {std::pair{"math", "math-verify compares math answers"},
                                    {"judge", "a judge's truncated or quoted score does not count"},
                                    {"python", "Python rewards get the text that TRL gives them"},
                                    {"http", "an OpenRLHF query keeps its special tokens"},
                                    {"classifier", "a multi-label probability is a sigmoid"}}) {
        if (rewards.find(fmt::format(R"("type":"{}")", type)) != std::string::npos) fixes.emplace_back(fix);
    }
    return {fmt::format(
        "The run began with configuration format 1, and takes these fixes from here on: {}. See CHANGELOG.md.",
        fmt::join(fixes, "; "))};
}

}  // namespace reins
