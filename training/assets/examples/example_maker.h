// From a row to the tokens that an offline algorithm reads, and those among them that it learns.
#pragma once

#include <variant>

#include "assets/examples/answer_spans.h"
#include "assets/examples/classifier_text.h"
#include "assets/examples/example_rows.h"
#include "assets/examples/examples.h"
#include "assets/examples/prompt_maker.h"

namespace reins {

struct MadeExample {
    Example example;
    bool cut = false;
};

// Templates that cannot be filled or rendered throw InputError.
class ExampleMaker {
public:
    ExampleMaker(const Config& config, const fs::path& folder, const ModelInfo& info, std::time_t today);

    std::variant<MadeExample, Unusable> make(const ExampleRow& row);

    int limit() const { return limit_; }

private:
    // Each is empty for a row that is too long.
    std::optional<MadeExample> scored(const ExampleRow& row, const ClassifierText& classifier) const;
    std::optional<MadeExample> whole_text(const Row& row) const;
    std::optional<MadeExample> answered(const ExampleRow& row);

    ExampleText completed_text(const std::string& prompt, const std::string& response) const;
    ExampleText completed_chat(const Prompt& prompt, const Json& response, bool learns_earlier_turns);
    void end_once(Tokens& tokens) const;
    void finish(ExampleText& text) const;

    Config config_;
    int context_;
    int limit_;
    PromptMaker prompts_;
    std::optional<ClassifierText> classifier_;
    Tokens end_tokens_;  // the first is the one that a text gets
    std::optional<AnswerEnding> ending_;
};

}  // namespace reins
