// Plays given turns in the real environment: scripted_policy CONFIG. Each line of input is an episode,
// {"prompt", "columns", "turns": [{"ids", "finish"}]}, and each line of output is what became of one.
#include <iostream>

#include "base/problem.h"
#include "rewards/environments/environment.h"
#include "rewards/environments/tool_host.h"
#include "schema/config/config_file.h"

using namespace reins;

namespace {

Observation next_observation(Environment& environment) {
    for (;;) {
        if (const auto observations = environment.poll(std::chrono::seconds(1)); !observations.empty())
            return observations.front();
    }
}

Prompt row_prompt(const PromptMaker& maker, const Json& script) {
    Row row{.columns = script.value("columns", Json::object())};
    const Json& prompt = script.at("prompt");
    if (prompt.is_array()) row.chat = prompt;
    row.prompt = prompt.is_array() ? prompt.back().at("content") : prompt;
    return maker.first_pass(row, {}).value();
}

Json play(Environment& environment, const Prompt& given, const Json& turns, int budget) {
    environment.start(0, given);
    Observation seen = next_observation(environment);
    const Prompt prompt = seen.prompt;
    Tokens ids;
    std::vector<int> mask;
    Json messages = Json::array();
    Json stats = Json::array();
    for (size_t index = 0; seen.kind != Observation::Kind::End; ++index) {
        PolicyTurn turn{turns.at(index).at("ids"), turns.at(index).at("finish"),
                        budget - static_cast<int>(ids.size())};
        if (std::ssize(turn.tokens) > turn.budget) {
            turn.tokens.resize(turn.budget);
            turn.finish = "length";
        }
        turn.budget -= static_cast<int>(turn.tokens.size());
        environment.step(0, turn);
        seen = next_observation(environment);
        ids.insert(ids.end(), turn.tokens.begin(), turn.tokens.end());
        mask.resize(ids.size(), 1);
        ids.insert(ids.end(), seen.tokens.begin(), seen.tokens.end());
        mask.resize(ids.size(), 0);
        for (const Turn& added : seen.turns) {
            messages.push_back(added.message);
            stats.push_back({{"tokens", {added.begin, added.end}}, {"failure", added.failure}});
        }
    }
    return {{"prompt_ids", prompt.tokens},
            {"prompt", prompt.text},
            {"columns", prompt.columns},
            {"truncated", prompt.truncated},
            {"ids", ids},
            {"mask", mask},
            {"messages", messages},
            {"stats", stats},
            {"finish", seen.finish},
            {"cause", seen.reward ? seen.reward->failure : seen.cause},
            {"reward", seen.reward ? Json(seen.reward->value) : Json()}};
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    return exit_status_of([&] {
        const Json document = load_config(argv[1]);
        const ResolvedConfig resolved = resolve_config(document);
        if (has_errors(resolved.problems)) throw InputError(resolved.problems);
        const Config config = typed_config(resolved.document);
        const fs::path folder = document.at("policy").at("model").get<std::string>();
        const PromptMaker maker(config, folder, Tokenizer(folder),
                                read_json_file(folder / "config.json").at("max_position_embeddings"));
        const std::shared_ptr<ToolHost> host = make_tool_host(config.environment.value(), {});
        const std::unique_ptr<Environment> environment = make_environment(config, maker, host);
        for (std::string line; std::getline(std::cin, line);) {
            const Json script = Json::parse(line);
            std::cout << to_line(play(*environment, row_prompt(maker, script), script.at("turns"),
                                      script.value("budget", config.generation.max_new_tokens)));
            host->release();
        }
        return 0;
    });
}
