// An episode whose tokens are the bytes of its texts.
#pragma once

#include "schema/records/records.h"

namespace reins::test {

struct ScriptedEpisode {
    SampleRecord record{.step = 1,
                        .split = "train",
                        .prompt = "What is 2 + 3?",
                        .finish = "end",
                        .reward = 1,
                        .tokens = TokenLists(),
                        .length = 0};

    // Each token has a log-probability of −1, and a KL of `kl`.
    ScriptedEpisode& says(const std::string& text, float kl = 1) {
        add({.message = {{"role", "assistant"}, {"content", text}}}, text, -1, -1 - kl);
        *record.length += std::ssize(text);
        return *this;
    }

    ScriptedEpisode& calls(const std::string& name, const Json& arguments) {
        record.turns.back().message["tool_calls"].push_back(
            {{"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}});
        return *this;
    }

    ScriptedEpisode& gets(const std::string& name, const std::string& result, Turn stats = {}) {
        stats.message = {{"role", "tool"}, {"name", name}, {"content", result}};
        add(std::move(stats), result.substr(0, 20), 0, 0);
        return *this;
    }

private:
    void add(Turn turn, const std::string& text, float logprob, float ref_logprob) {
        TokenLists& tokens = *record.tokens;
        turn.begin = std::ssize(tokens.ids);
        for (const unsigned char byte : text) tokens.ids.push_back(byte);
        turn.end = std::ssize(tokens.ids);
        tokens.logprob.resize(tokens.ids.size(), logprob);
        tokens.ref_logprob.resize(tokens.ids.size(), ref_logprob);
        tokens.mask.resize(tokens.ids.size(), logprob != 0 ? 1 : 0);
        record.response += text;
        record.turns.push_back(std::move(turn));
    }
};

}  // namespace reins::test
