// A response token by token: each one's text and figures.
#pragma once

#include <QStringList>
#include <array>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

enum class TokenMeasure { Kl, Logprob, Entropy, Advantage, Value };
inline constexpr std::array kTokenMeasures = {TokenMeasure::Kl, TokenMeasure::Logprob, TokenMeasure::Entropy,
                                              TokenMeasure::Advantage, TokenMeasure::Value};

QString measure_name(TokenMeasure measure);
QString measure_meaning(TokenMeasure measure);

// The range of some finite figures. It always holds 0.
struct TokenScale {
    double low = 0;
    double high = 0;

    void widen(const std::vector<double>& figures);
    // From −1 to 1, with the same unit on both sides of 0. Not a number for a figure that is not finite.
    double share(double figure) const;
};

struct TokenFigures {
    // Empty if the run did not record it.
    const std::vector<double>& of(TokenMeasure measure) const {
        return measures.at(static_cast<size_t>(measure));
    }
    int size() const { return static_cast<int>(texts.size()); }
    // "KL 0.25", "log-probability −1.2" and so on, with `first` leading.
    QStringList in_words(int token, TokenMeasure first) const;

    QStringList texts;  // empty for a token that only continues a character
    std::array<std::vector<double>, kTokenMeasures.size()> measures;
    std::vector<double> reference_logprobs;
    QString absence;  // why there are no figures, if so
};

// From a record's "tokens" and their texts. `no_texts` says why, where there are none.
TokenFigures to_token_figures(const Json& tokens, const Json& texts, const QString& no_texts = {});

}  // namespace reins::app
