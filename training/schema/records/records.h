// The records of a run: its three streams, and the shape of samples and events.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

// Each is NAME.jsonl in the run folder.
enum class Stream { Metrics, Samples, Events };
inline constexpr std::array kStreams = {Stream::Metrics, Stream::Samples, Stream::Events};

std::string to_string(Stream stream);

// Columns that Reins adds to a row's own.
inline constexpr const char* kChatColumn = "prompt_messages";  // the chat that the prompt was rendered from
inline constexpr const char* kRawPromptColumn = "raw_prompt";  // before data.template
// True where the row's prompt was plain text, and Reins made a chat of it unasked.
inline constexpr const char* kPlainPromptColumn = "plain_prompt";
// With two passes, each one's record has the other's text.
inline constexpr std::array kPassPromptColumns = {"first_prompt", "second_prompt"};
inline constexpr std::array kPassResponseColumns = {"first_response", "second_response"};

// A preference pair is two records of one group. The first column is "chosen" or "rejected", and the second,
// in both, the chosen one's reward less the rejected one's.
inline constexpr const char* kPreferenceColumn = "preference";
inline constexpr const char* kMarginColumn = "preference_margin";

struct SampleRecord {
    std::string id;  // "train-12-3": split, step and index in the step; "-2" ends a second pass's
    int step = 0;
    std::string split;  // "train" or "eval"
    int rank = 0;       // that generated it
    int64_t row = 0;    // of the data file's rows, from 0
    int group = 0;      // the samples of one prompt in one step share it
    int pass = 0;       // 1 for a second pass
    // The row's, those above, and what rewards add as "<reward>/<field>".
    Json columns = Json::object();
    std::string prompt;
    std::string response;
    // "end" (a stop token), "stop" (a stop string), "length", or "given" for a text from the data
    std::string finish;
    std::optional<double> reward;  // the weighted sum, before scaling and penalties
    std::vector<std::pair<std::string, std::optional<double>>> rewards;
    std::optional<double> advantage;  // the mean over its tokens
    std::optional<double> kl;
    // Lists over the response's tokens: ids, logprob, ref_logprob, entropy, value, advantage; and prompt_ids.
    Json tokens = Json::object();
    std::string set;                // its name, if it is of one of eval.sets
    std::optional<int64_t> length;  // the response's tokens; older runs lack it
};

Json to_json(const SampleRecord& sample);
// Throws Json::exception on a wrong type.
SampleRecord sample_from_json(const Json& json);

// {"time", "step", "type", "text", ...details}. The types: state, info, warning, checkpoint, diagnosis.
Json make_event(int step, const std::string& type, const std::string& text,
                const Json& details = Json::object());

}  // namespace reins
