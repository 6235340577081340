#include "schema/config/migration.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/json/json_limits.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

// A watched run's configuration also has version 1, but only a few of the settings.
bool is_format_1(const Json& stored) {
    return stored.is_object() && stored.value("version", Json()) == 1 &&
           find_value(stored, "health.stall_seconds") != nullptr && stored.value("data", Json()).is_object();
}

// Format 1 allowed unused columns. A "text" column recorded in its samples was not used as the prompt.
Json extra_columns_of(const RunFolder& run) {
    std::string first;
    std::ifstream samples(run.stream(Stream::Samples));
    std::getline(samples, first);
    const Json sample = json_or_discarded(first);
    Json names = Json::array({"*"});
    if (find_value(sample, "columns.text") != nullptr) names.push_back("text");
    return names;
}

// The encoding that format 1 guessed for the file, or "auto" if it needed no guess. Format 1 logged a
// Windows-1252 guess in the events.
std::string guessed_encoding(const Json& file, const RunFolder& run) {
    if (!file.is_string()) return "auto";
    std::ifstream events(run.stream(Stream::Events));
    const std::string logged = file.get<std::string>() + " is not UTF-8 at line";
    for (std::string line; std::getline(events, line);) {
        if (line.find("is read as Windows-1252") == std::string::npos) continue;
        const Json event = json_or_discarded(line);
        if (event.is_object() && event.value("text", "").find(logged) != std::string::npos)
            return "windows-1252";
    }
    std::string start(4, ' ');
    if (std::error_code ignored; fs::is_regular_file(file.get<std::string>(), ignored))
        std::ifstream(file.get<std::string>()).read(start.data(), 4);
    std::ranges::transform(start, start.begin(), [](char byte) {
        return byte == 0 ? '0' : byte > 0 && byte < 127 ? 'a' : '?';
    });
    return start == "a0a0" ? "utf-16le" : start == "0a0a" ? "utf-16be" : "auto";
}

bool is_ascii(const Json& file) {
    if (std::error_code ignored; !file.is_string() || !fs::is_regular_file(file.get<std::string>(), ignored))
        return false;
    std::ifstream in(file.get<std::string>());
    return std::all_of(std::istreambuf_iterator(in), {}, [](unsigned char byte) { return byte < 0x80; });
}

void keep_guessed_encodings(Json& stored, const RunFolder& run) {
    Json& data = stored["data"];
    if (data.value("encoding", "auto") != "auto") return;
    const std::string train = guessed_encoding(data["train"], run);
    const std::string eval = data["eval"].is_null() ? train : guessed_encoding(data["eval"], run);
    // One setting covers both files, so it must be correct for both.
    if (train == eval || (train == "windows-1252" && is_ascii(data["eval"]))) data["encoding"] = train;
    if (eval == "windows-1252" && is_ascii(data["train"])) data["encoding"] = eval;
    if (find_value(stored, "eval.sets") == nullptr) return;
    for (Json& set : stored["eval"]["sets"]) {
        if (!set.is_object() || set.value("encoding", "auto") != "auto") continue;
        if (const std::string guessed = guessed_encoding(set["data"], run);
            guessed != data.value("encoding", "auto"))
            set["encoding"] = guessed;
    }
}

}  // namespace

Json migrated_config(Json stored, const RunFolder& run) {
    if (!is_format_1(stored)) return stored;
    const auto is_set = [&](const char* key) {
        const Json* value = find_value(stored, key);
        return value != nullptr && !value->empty();
    };
    const auto equals = [&](const char* key, const char* value) {
        return is_set(key) && *find_value(stored, key) == value;
    };
    // The first release had no data.chat. Reward models have always used their chat template.
    if ((!is_set("data.chat.apply") || equals("data.chat.apply", "auto")) &&
        !equals("algorithm.name", "reward_model")) {
        const bool has_settings =
            is_set("data.chat.system") || is_set("data.chat.template") || is_set("data.chat.arguments");
        set_value(stored, "data.chat.apply", has_settings ? "always" : "never");
    }
    Json& data = stored["data"];
    data.emplace("max_left_out", 1.0);
    data.emplace("extra_columns", extra_columns_of(run));
    if (const Json* lora = find_value(stored, "policy.lora"); lora != nullptr && lora->is_object())
        stored["policy"]["lora"].emplace("ensure_weight_tying", false);
    keep_guessed_encodings(stored, run);
    return stored;
}

std::optional<RunFolder> run_of_config(const fs::path& file) {
    const RunFolder parent(fs::absolute(file).parent_path());
    return parent.holds_run() && file.filename() == parent.config().filename() ? std::optional(parent)
                                                                               : std::nullopt;
}

Json read_run_config(const RunFolder& run) {
    return migrated_config(read_json_file(run.config()), run);
}

std::vector<std::string> fixes_since(const Json& stored) {
    if (!is_format_1(stored)) return {};
    std::vector<std::string> fixes = {
        "system prompts, tools and reasoning in the rows reach the model",
        "EOS tokens, added tokens and tied weights are read as transformers reads them"};
    const std::string rewards = stored.value("rewards", Json()).dump() + stored.value("eval", Json()).dump();
    for (const auto& [type, fix] : {std::pair{"math", "math-verify compares math answers"},
                                    {"judge", "a judge's truncated or quoted score does not count"},
                                    {"python", "Python rewards get the text that TRL gives them"},
                                    {"http", "an OpenRLHF query keeps its special tokens"},
                                    {"classifier", "a classifier is read as transformers reads it"}}) {
        if (rewards.find(fmt::format(R"("type":"{}")", type)) != std::string::npos) fixes.emplace_back(fix);
    }
    return {
        fmt::format("The run began with configuration format 1. These fixes apply from now on: {}. See "
                    "CHANGELOG.md.",
                    fmt::join(fixes, "; "))};
}

}  // namespace reins
