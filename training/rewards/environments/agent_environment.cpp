#include "rewards/environments/agent_environment.h"

#include "rewards/environments/hosted_environment.h"

namespace reins {
namespace {

// An episode's `context` has the agent's next state, the sum of its rewards, and its latest logs.
class AgentEnvironment final : public HostedEnvironment {
public:
    using HostedEnvironment::HostedEnvironment;

private:
    Json reset_row(const Prompt& prompt) const override { return agent_reset_state(prompt); }

    Prompt on_reset(HostedEpisode& episode, const Json& value) override {
        const Json observation = value.value("observation", Json());
        if (!observation.is_string())
            throw RewardBroken(R"(The agent's reset() gave no text. Return {"observation": text}.)");
        Prompt prompt = maker().with_text(episode.prompt, observation);
        const Json state = {{"observation_text", prompt.text},
                            {"action_text", ""},
                            {"label", agent_reset_state(prompt)["label"]}};
        episode.context = {{"state", state}, {"reward", 0.0}, {"logs", Json::object()}};
        return prompt;
    }

    // The agent also gets a truncated or last turn, because only its step gives that turn's reward.
    void on_turn(HostedEpisode& episode) override {
        const Tokens& tokens = episode.turn.tokens;
        const Tokenizer& tokenizer = maker().tokenizer();
        // As vLLM gives it to OpenRLHF: with special tokens, but without the one that ended the turn.
        const size_t size = tokens.size() - (episode.turn.finish == "end" && !tokens.empty() ? 1 : 0);
        const std::string action = tokenizer.decode_continuation(std::span(tokens).first(size), false);
        add_turn(episode, {.message = {{"role", "assistant"}, {"content", action}}}, std::ssize(tokens));
        episode.context["state"]["action_text"] = action;
        host().agent_step(episode.next.episode, episode.context["state"]);
    }

    void on_answer(HostedEpisode& episode, const HostReply& reply) override {
        if (!reply.failure.empty()) return;
        const Json& step = reply.value;
        Json& context = episode.context;
        context["reward"] =
            context["reward"].get<double>() + number_from_json(step.at("reward")).value_or(NAN);
        if (const Json logs = step.value("logs", Json()); logs.is_object()) context["logs"] = logs;
        const std::string feedback = step.at("feedback");
        Json& state = context["state"];
        state["observation_text"].get_ref<std::string&>() +=
            state["action_text"].get<std::string>() + feedback;

        // Feedback is the agent's own template, so its special tokens are meant as such.
        Tokens tokens = maker().tokenizer().encode_plain(feedback);
        std::vector<Turn> turns = {{.message = {{"role", "environment"}, {"content", feedback}},
                                    .seconds = step.value("seconds", 0.0),
                                    .truncated = step.value("truncated", false)}};
        if (step.at("done") == true) {
            if (!feedback.empty()) append(episode, std::move(turns), std::move(tokens));
            finish(episode);
        } else if (is_last_turn(episode)) {
            finish(episode, "max_turns");
        } else {
            continue_with(episode, std::move(turns), std::move(tokens));
        }
    }

    std::optional<Score> reward(const HostedEpisode& episode, const HostReply& /*finished*/) const override {
        return Score{.value = episode.context["reward"].get<double>(), .metrics = episode.context["logs"]};
    }
};

}  // namespace

std::unique_ptr<Environment> make_agent_environment(const EnvironmentConfig& config, const PromptMaker& maker,
                                                    std::shared_ptr<ToolHost> host) {
    return std::make_unique<AgentEnvironment>(config, maker, std::move(host));
}

Json agent_reset_state(const Prompt& prompt) {
    RewardConfig any_answer;
    any_answer.fields["answer_column"] = nullptr;
    const Json* label =
        prompt.columns.contains("label") ? &prompt.columns["label"] : find_answer(any_answer, prompt.columns);
    return {{"observation", prompt.text}, {"label", label != nullptr ? *label : Json("")}};
}

}  // namespace reins
