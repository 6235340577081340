// Turns a row into the tokens and the loss mask of an offline algorithm.
#pragma once

#include <variant>

#include "assets/examples/answer_spans.h"
#include "assets/examples/classifier_text.h"
#include "assets/examples/example_rows.h"
#include "assets/examples/examples.h"
#include "assets/examples/prompt_maker.h"

namespace reins {

struct EncodedExample {
    Example example;
    bool truncated = false;
};

// Templates that cannot be filled or rendered throw InputError.
class ExampleMaker {
public:
    ExampleMaker(const Config& config, const fs::path& folder, const ModelInfo& info, std::time_t today);

    std::variant<EncodedExample, SkipReason> make(const ExampleRow& row);

    int limit() const { return limit_; }

private:
    // These three return nothing for a row that is too long.
    std::optional<EncodedExample> reward_model_example(const ExampleRow& row,
                                                       const ClassifierText& classifier) const;
    std::optional<EncodedExample> plain_text_example(const Row& row) const;
    std::optional<EncodedExample> response_example(const ExampleRow& row);

    // Both return a trajectory whose prompt is not yet split off its response.
    Trajectory encode_completion(const std::string& prompt, const std::string& response) const;
    Trajectory encode_chat_response(const Prompt& prompt, const Json& response, bool learns_earlier_turns);
    void ensure_eos(Tokens& tokens) const;
    void finish_loss_mask(Trajectory& text) const;

    Config config_;
    int max_positions_;
    int limit_;
    PromptMaker prompts_;
    std::optional<ClassifierText> classifier_;
    Tokens eos_token_ids_;  // the first one is appended to texts
    std::optional<AnswerEnding> ending_;
};

}  // namespace reins
