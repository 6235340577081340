// A response's per-token text and metrics.
#pragma once

#include <QStringList>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

enum class TokenMetric { Kl, Logprob, Entropy, Advantage, Value, Change };
inline constexpr std::array kTokenMetrics = {TokenMetric::Kl,      TokenMetric::Logprob,
                                             TokenMetric::Entropy, TokenMetric::Advantage,
                                             TokenMetric::Value,   TokenMetric::Change};

QString token_metric_name(TokenMetric metric);
QString token_metric_help(TokenMetric metric);

// The range of the finite values seen so far. It always includes 0.
struct TokenScale {
    double low = 0;
    double high = 0;

    void widen(const std::vector<double>& values);
    // Maps a value to [−1, 1], with the same scale on both sides of 0. NaN for a non-finite value.
    double normalized(double value) const;
};

struct TokenStats {
    // Empty if the run did not record it.
    const std::vector<double>& of(TokenMetric metric) const {
        return metrics.at(static_cast<size_t>(metric));
    }
    int size() const { return static_cast<int>(texts.size()); }
    // "KL 0.25", "log-probability −1.2" and so on, with `first` leading.
    QStringList describe(int token, TokenMetric first) const;

    QStringList texts;  // empty for a token that only continues a character
    std::array<std::vector<double>, kTokenMetrics.size()> metrics;
    std::vector<double> reference_logprobs;
    QString missing_reason;  // why there are no metrics, if there are none
};

// Reads a record's "tokens" and their texts. `missing_texts_reason` is reported if there are no texts.
TokenStats to_token_stats(const Json& tokens, const std::optional<std::vector<std::string>>& texts,
                          const QString& missing_texts_reason = {});

}  // namespace reins::app
