#include "schema/records/sample_batch.h"

#include "base/json/json_writer.h"
#include "base/text/utf8.h"
#include "schema/records/transcript.h"

namespace reins {
namespace {

// A tool may well repeat itself, and so do the calls to it.
std::string policy_prose(const SampleRecord& sample) {
    if (sample.turns.empty()) return sample.response;
    std::string text;
    for (const Turn& turn : sample.turns) {
        if (turn.message.value("role", Json()) == "assistant")
            text += turn_reasoning(turn) + turn_content(turn);
    }
    return text;
}

}  // namespace

std::optional<SampleSummary> summarize_sample(const SampleRecord& sample) {
    if (sample.finish == "given") return std::nullopt;
    const bool is_train = sample.split == "train";
    return SampleSummary{.step = sample.step,
                         .is_train = is_train,
                         .set = sample.set,
                         .group = sample.group,
                         .pass = sample.pass,
                         .response = is_train ? repair_utf8(policy_prose(sample)) : "",
                         .reward = sample.reward,
                         .rewards = sample.rewards};
}

void SampleBatch::append(const SampleBatch& other) {
    lines += other.lines;
    summaries.insert(summaries.end(), other.summaries.begin(), other.summaries.end());
}

SampleBatch batch_of(const std::vector<SampleRecord>& samples) {
    SampleBatch batch;
    for (const SampleRecord& sample : samples) {
        batch.lines += sample_line(sample);
        if (std::optional<SampleSummary> summary = summarize_sample(sample))
            batch.summaries.push_back(std::move(*summary));
    }
    return batch;
}

}  // namespace reins
