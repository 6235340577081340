#include "app/record_parsing.h"

#include "app/wording.h"

namespace reins::app {
namespace {

StepMetrics to_step_metrics(const Json& record) {
    StepMetrics metrics{.step = record.at("step").get<int>()};
    for (const auto& [name, value] : record.items()) {
        const std::optional<double> number = number_from_json(value);
        if (number && name != "step") metrics.values.emplace_back(qt(name), *number);
    }
    return metrics;
}

Sample to_sample(const SampleRecord& record) {
    Sample sample{.id = qt(record.id),
                  .step = record.step,
                  .held_out = record.split == "eval",
                  .rank = record.rank,
                  .prompt = qt(record.prompt),
                  .response = qt(record.response),
                  .finish = qt(record.finish),
                  .reward = record.reward,
                  .kl = record.kl,
                  .advantage = record.advantage};
    for (const auto& [name, value] : record.rewards) sample.rewards.emplace_back(qt(name), value);
    return sample;
}

}  // namespace

Json parse_without_tokens(const std::string& line) {
    // Quotes inside a text are escaped, so this can only be a key.
    if (const size_t tokens = line.rfind(R"(,"tokens":{)"); tokens != std::string::npos) {
        const bool is_message = line.starts_with(R"({"type":"record")");
        Json head = Json::parse(line.substr(0, tokens) + (is_message ? "}}" : "}"), nullptr, false);
        if (head.is_object()) return head;
    }
    return Json::parse(line, nullptr, false);
}

bool add_record(RecordBatch& batch, Stream stream, const Json& record) {
    if (!record.is_object()) return false;
    try {
        switch (stream) {
            case Stream::Metrics:
                batch.metrics.push_back(to_step_metrics(record));
                break;
            case Stream::Samples:
                batch.samples.push_back(to_sample(sample_from_json(record)));
                break;
            case Stream::Events:
                batch.events.push_back({record.value("time", 0.0), record.value("step", 0),
                                        qt(record.value("type", "")), qt(record.value("text", ""))});
                break;
        }
    } catch (const Json::exception&) {
        return false;
    }
    return true;
}

}  // namespace reins::app
