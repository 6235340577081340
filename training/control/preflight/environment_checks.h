// Checks the environment against the policy's chat template and the data, by playing an episode in it.
#pragma once

#include "assets/examples/prompt_maker.h"
#include "control/preflight/inspection.h"

namespace reins {

// What a dataset's prompts are like before the environment adds its tools and the text of reset().
class EpisodeRows {
public:
    void add(const Prompt& prompt);

    // The first row, and the first with each other value in the column `environment`, which picks a factory.
    const std::vector<Prompt>& first() const { return first_; }
    const std::map<int64_t, int64_t>& lengths() const { return lengths_; }  // how many rows have each

private:
    std::vector<Prompt> first_;
    std::map<int64_t, int64_t> lengths_;
};

// Refuses a template that cannot show tools, and makes the token that ends a call a stop token.
void check_tool_template(Inspection& inspection, const PromptMaker& maker);

// Plays an episode in which the policy says nothing, for each of the first rows. Returns their prompts, or
// none if the environment's code may not run or fails.
std::vector<Prompt> try_environment(Inspection& inspection, const EpisodeRows& rows);

// `started` is what try_environment() returned. Returns the tokens that the environment adds to a prompt.
int64_t check_episode_prompts(Inspection& inspection, const DataSource& source, const EpisodeRows& rows,
                              const std::vector<Prompt>& started, int limit);

}  // namespace reins
