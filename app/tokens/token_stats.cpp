#include "app/tokens/token_stats.h"

#include <algorithm>
#include <cmath>

#include "app/backend/document_fields.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

struct TokenMetricInfo {
    const char* field;
    const char* name;
    const char* help;
};

constexpr std::array<TokenMetricInfo, kTokenMetrics.size()> kTokenMetricInfo = {{
    {"", "KL",
     "The policy's log-probability minus the reference's, in nats. Above 0, training has made the token more "
     "likely. The sum is the sample's KL."},
    {"logprob", "log-probability",
     "The token's log-probability under the policy, in nats. Lower means less expected."},
    {"entropy", "entropy",
     "Entropy of the policy's next-token distribution, in nats. 0 means it was certain."},
    {"advantage", "advantage", "Above 0, the update made the token more likely; below 0, less likely."},
    {"value", "value", "The return that the critic expected before the token was chosen."},
    {"", "change",
     "The token's log-probability after the step minus before, in nats. Above 0, the step taught it."},
}};

const TokenMetricInfo& token_metric_info(TokenMetric metric) {
    return kTokenMetricInfo.at(static_cast<size_t>(metric));
}

std::vector<double> token_list(const Json& list, size_t tokens) {
    std::vector<double> values;
    if (!list.is_array() || list.size() != tokens) return values;
    values.reserve(tokens);
    for (const Json& value : list) values.push_back(number_from_json(value).value_or(NAN));
    return values;
}

}  // namespace

QString token_metric_name(TokenMetric metric) {
    return token_metric_info(metric).name;
}

QString token_metric_help(TokenMetric metric) {
    return token_metric_info(metric).help;
}

void TokenScale::widen(const std::vector<double>& values) {
    for (const double each : values) {
        if (!std::isfinite(each)) continue;
        if (each < low) low = each;
        if (each > high) high = each;
    }
}

double TokenScale::normalized(double value) const {
    if (!std::isfinite(value)) return NAN;
    return value == 0 ? 0 : value / std::max(-low, high);
}

QStringList TokenStats::describe(int token, TokenMetric first) const {
    QStringList parts;
    for (const TokenMetric metric : kTokenMetrics) {
        if (of(metric).empty()) continue;
        parts.insert(metric == first ? 0 : parts.size(),
                     token_metric_name(metric) + ' ' + format_number(of(metric).at(token)));
    }
    if (!reference_logprobs.empty()) parts << "reference " + format_number(reference_logprobs.at(token));
    return parts;
}

TokenStats to_token_stats(const Json& tokens, const std::optional<std::vector<std::string>>& texts,
                          const QString& missing_texts_reason) {
    if (!texts)
        return {.missing_reason = missing_texts_reason.isEmpty() ? "This sample has no per-token metrics."
                                                                 : missing_texts_reason};
    TokenStats stats;
    for (size_t i = 1; i < kTokenMetricInfo.size(); ++i)
        stats.metrics.at(i) = token_list(json_at(tokens, kTokenMetricInfo.at(i).field), texts->size());
    stats.reference_logprobs = token_list(json_at(tokens, "ref_logprob"), texts->size());
    const std::vector<double>& logprobs = stats.of(TokenMetric::Logprob);
    for (size_t i = 0; i < std::min(logprobs.size(), stats.reference_logprobs.size()); ++i)
        stats.metrics.front().push_back(logprobs[i] - stats.reference_logprobs[i]);
    if (std::ranges::all_of(stats.metrics, [](const auto& list) { return list.empty(); }))
        return {.missing_reason = "No per-token metrics: a reward model gives one score to the whole text."};
    for (const std::string& text : *texts) stats.texts << qt(text);
    return stats;
}

}  // namespace reins::app
