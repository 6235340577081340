#include "rewards/environments/built_in.h"

#include <map>
#include <utility>

#include "base/problem.h"
#include "schema/records/records.h"

namespace reins {
namespace {

class SingleTurnEnvironment : public Environment {
public:
    void start(EpisodeId episode, const Prompt& prompt) override {
        answer({.episode = episode, .kind = Observation::Kind::Prompt, .prompt = prompt});
    }
    void step(EpisodeId episode, const PolicyTurn& /*turn*/) override { answer({.episode = episode}); }
    std::vector<Observation> poll(std::chrono::milliseconds /*patience*/) override {
        return std::exchange(answers_, {});
    }
    bool continues() const override { return false; }
    std::string slowest_tool() const override { return ""; }

protected:
    void answer(Observation observation) { answers_.push_back(std::move(observation)); }

private:
    std::vector<Observation> answers_;
};

class SecondPassEnvironment : public SingleTurnEnvironment {
public:
    explicit SecondPassEnvironment(const PromptMaker& maker) : maker_(maker) {}

    void start(EpisodeId episode, const Prompt& prompt) override {
        passes_[episode] = {prompt};
        SingleTurnEnvironment::start(episode, prompt);
    }

    void step(EpisodeId episode, const PolicyTurn& turn) override {
        Pass& pass = passes_.at(episode);
        const std::string response = response_text(pass.prompt, turn.tokens, maker_.tokenizer());
        if (pass.is_second) {
            return answer({.episode = episode,
                           .first_columns = {{kPassPromptColumns[1], pass.prompt.content()},
                                             {kPassResponseColumns[1], response}}});
        }
        std::optional<Prompt> second = maker_.second_pass(pass.prompt, response);
        if (!second) {
            throw InputError("generation.second_pass.template",
                             "The second pass's prompt does not fit the model's context.",
                             "Shorten the template, or lower generation.second_pass.max_new_tokens.");
        }
        pass = {std::move(*second), true};
        SingleTurnEnvironment::start(episode, pass.prompt);
    }

private:
    struct Pass {
        Prompt prompt;
        bool is_second = false;
    };

    const PromptMaker& maker_;
    std::map<EpisodeId, Pass> passes_;
};

}  // namespace

std::unique_ptr<Environment> make_single_turn_environment() {
    return std::make_unique<SingleTurnEnvironment>();
}

std::unique_ptr<Environment> make_second_pass_environment(const PromptMaker& maker) {
    return std::make_unique<SecondPassEnvironment>(maker);
}

}  // namespace reins
