// The records of a run: its three streams, and the shape of samples and events.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "schema/records/turns.h"

namespace reins {

// Each is NAME.jsonl in the run folder.
enum class Stream { Metrics, Samples, Events };
inline constexpr std::array kStreams = {Stream::Metrics, Stream::Samples, Stream::Events};

std::string to_string(Stream stream);

// Columns that Reins adds to a row's own.
inline constexpr const char* kChatColumn = "prompt_messages";  // the chat that the prompt was rendered from
inline constexpr const char* kRawPromptColumn = "raw_prompt";  // before data.template
// True if the row's prompt was plain text, and Reins wrapped it in a chat automatically.
inline constexpr const char* kPlainPromptColumn = "plain_prompt";
// Why an episode ended by a timeout or a crash.
inline constexpr const char* kEpisodeFailureColumn = "environment/failure";
// With a second pass, each pass's record also has the other pass's text.
inline constexpr std::array kPassPromptColumns = {"first_prompt", "second_prompt"};
inline constexpr std::array kPassResponseColumns = {"first_response", "second_response"};

// A preference pair is two records in one group. kPreferenceColumn is "chosen" or "rejected". In both
// records, kMarginColumn is the chosen reward minus the rejected reward.
inline constexpr const char* kPreferenceColumn = "preference";
inline constexpr const char* kMarginColumn = "preference_margin";

// A sample's tokens. All lists but `prompt_ids` have a value for each response token, or are empty. They are
// written with five decimals.
struct TokenLists {
    std::vector<int32_t> ids;
    std::vector<float> logprob;
    std::vector<float> ref_logprob;
    // The record of a text from the data lacks these three.
    std::vector<float> entropy;
    std::vector<float> value;
    std::vector<float> advantage;
    std::vector<int32_t> prompt_ids;
    // 1 for a token that the policy sampled. Where it is 0, so are the other lists. Older runs lack it.
    std::vector<int32_t> mask;
};

struct SampleRecord {
    std::string id;  // "train-12-3": split, step and index in the step; a second pass appends "-2"
    int step = 0;
    std::string split;  // "train" or "eval"
    int rank = 0;       // the rank that generated it
    int64_t row = 0;    // the index in the data file, from 0
    int group = 0;      // the same for all samples of one prompt in one step
    int pass = 0;       // 1 for a second pass
    // The row's columns, the columns named above, and what rewards add as "<reward>/<field>".
    Json columns = Json::object();
    std::string prompt;
    std::string response;
    // "end" (a stop token), "stop" (a stop string), "length", or "given" for a text from the data. An episode
    // may also end by "max_turns", "timeout" or "crash".
    std::string finish;
    std::optional<double> reward;  // the weighted sum, before scaling and penalties
    std::vector<std::pair<std::string, std::optional<double>>> rewards;
    std::optional<double> advantage;  // the mean over its sampled tokens
    std::optional<double> kl;
    std::optional<TokenLists> tokens;
    std::string set;                // the eval set's name, for a sample from eval.sets
    std::optional<int64_t> length;  // in tokens that have a loss; older runs lack it
    std::vector<Turn> turns;        // of an episode in an environment
};

// Whether an episode with this `finish` was cut short by its environment, and so has no reward.
inline bool is_failed_finish(std::string_view finish) {
    return finish == "timeout" || finish == "crash";
}

// A line of samples.jsonl, with its newline.
std::string sample_line(const SampleRecord& sample);
// The `tokens` field of a generated sample.
Json to_json(const TokenLists& tokens);
// Does not read `tokens`, except to count them if `length` is absent. Throws Json::exception on a wrong type.
SampleRecord sample_from_json(const Json& json);

// {"time", "step", "type", "text", ...details}. The types: state, info, warning, checkpoint, diagnosis.
Json make_event(int step, const std::string& type, const std::string& text,
                const Json& details = Json::object());

}  // namespace reins
