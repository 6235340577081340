#include "rewards/environments/tool_environment.h"

#include "formats/chat/tool_chat.h"
#include "rewards/environments/hosted_environment.h"
#include "schema/records/records.h"

namespace reins {
namespace {

std::vector<Turn> result_turns(const Json& results) {
    std::vector<Turn> turns;
    for (const Json& result : results) {
        // As in TRL, rewards get a list as a list. The policy gets its text.
        const Json content = result.value("items", result.at("content"));
        turns.push_back({.message = {{"role", "tool"}, {"name", result.at("name")}, {"content", content}},
                         .seconds = result.value("seconds", 0.0),
                         .failure = result.value("failure", ""),
                         .truncated = result.value("truncated", false)});
    }
    return turns;
}

// An episode's `context` is the schemas of its tools.
class ToolEnvironment final : public HostedEnvironment {
public:
    ToolEnvironment(const EnvironmentConfig& config, const PromptMaker& prompts,
                    std::shared_ptr<ToolHost> tools)
        : HostedEnvironment(config, prompts, std::move(tools)) {
        chat_for(Json::object());
    }

private:
    Json reset_row(const Prompt& prompt) const override { return reset_arguments(prompt); }

    Prompt on_reset(HostedEpisode& episode, const Json& value) override {
        episode.context = value.at("tools");
        const Json& text = value.at("observation");
        return maker().with_tools(episode.prompt, episode.context,
                                  text.is_null() ? "" : text.get<std::string>());
    }

    void on_turn(HostedEpisode& episode) override {
        const PolicyTurn& turn = episode.turn;
        ParsedTurn parsed =
            chat_for(episode.prompt.columns).parse(turn.tokens, turn.finish == "length", episode.context);
        Json calls = Json::array();
        for (const Json& call : parsed.message.value("tool_calls", Json::array())) {
            const Json& function = call["function"];
            calls.push_back({{"name", function["name"]}, {"arguments", function["arguments"]}});
        }
        add_turn(episode,
                 {.message = std::move(parsed.message), .failure = parsed.malformed ? "malformed_call" : ""},
                 std::ssize(turn.tokens));
        if (calls.empty()) return finish(episode);
        if (is_last_turn(episode)) return finish(episode, "max_turns");
        // Even if no result could fit, since a call may change what get_reward() returns.
        host().call(episode.next.episode, calls);
    }

    void on_answer(HostedEpisode& episode, const HostReply& reply) override {
        std::vector<Turn> turns = result_turns(reply.value);
        if (!reply.failure.empty()) {
            // They have no tokens, and are kept to show which call failed.
            for (Turn& turn : turns) add_turn(episode, std::move(turn), 0);
            return;
        }
        Json results = Json::array();
        for (const Json& result : reply.value)
            results.push_back(
                {{"role", "tool"}, {"name", result.at("name")}, {"content", result.at("content")}});
        continue_with(episode, std::move(turns),
                      chat_for(episode.prompt.columns).result_tokens(episode.turn.tokens, results));
    }

    std::optional<Score> reward(const HostedEpisode& /*episode*/, const HostReply& finished) const override {
        if (!finished.failure.empty()) return Score::failed(finished.detail);
        if (const auto value = number_from_json(finished.value.value("reward", Json())))
            return Score{.value = *value};
        return host().description().has_reward ? std::optional(Score::not_applicable()) : std::nullopt;
    }

    // A row may have template arguments of its own, such as enable_thinking.
    const ToolChat& chat_for(const Json& columns) {
        Json arguments = maker().template_arguments(columns);
        if (arguments.is_object()) arguments.erase("tools");
        return chats_
            .try_emplace(to_line(arguments), maker().template_for(false), maker().tokenizer(), arguments)
            .first->second;
    }

    std::map<std::string, ToolChat> chats_;
};

}  // namespace

std::unique_ptr<Environment> make_tool_environment(const EnvironmentConfig& config, const PromptMaker& maker,
                                                   std::shared_ptr<ToolHost> host) {
    return std::make_unique<ToolEnvironment>(config, maker, std::move(host));
}

Json reset_arguments(const Prompt& prompt) {
    Json row = prompt.columns;
    row.erase(kChatColumn);
    row.erase(kPlainPromptColumn);
    // A row with no prompt has one empty message in its place.
    if (prompt.content().empty() && (!prompt.is_chat || prompt.columns[kChatColumn].size() == 1)) return row;
    const bool is_plain = !prompt.is_chat || prompt.columns.contains(kPlainPromptColumn);
    row["prompt"] = is_plain ? Json(prompt.content()) : prompt.columns[kChatColumn];
    return row;
}

}  // namespace reins
