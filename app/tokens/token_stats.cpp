#include "app/tokens/token_stats.h"

#include <algorithm>
#include <cmath>

#include "app/backend/reply_fields.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

struct MeasureWords {
    const char* field;
    const char* name;
    const char* meaning;
};

constexpr std::array<MeasureWords, kTokenMeasures.size()> kMeasureWords = {{
    {"", "KL",
     "The policy's log-probability less the reference's, in nats. Above 0, training has made the token more "
     "likely. The sum is the sample's KL."},
    {"logprob", "log-probability",
     "Of the token under the policy, in nats. The lower, the less it was expected."},
    {"entropy", "entropy", "Of the policy's choice at that place, in nats. At 0 it had no doubt."},
    {"advantage", "advantage", "Above 0, the update made the token more likely, and below 0 less."},
    {"value", "value", "The return that the critic expected before the token was chosen."},
}};

const MeasureWords& words_of(TokenMeasure measure) {
    return kMeasureWords.at(static_cast<size_t>(measure));
}

std::vector<double> token_list(const Json& list, size_t tokens) {
    std::vector<double> figures;
    if (!list.is_array() || list.size() != tokens) return figures;
    figures.reserve(tokens);
    for (const Json& value : list) figures.push_back(number_from_json(value).value_or(NAN));
    return figures;
}

}  // namespace

QString measure_name(TokenMeasure measure) {
    return words_of(measure).name;
}

QString measure_meaning(TokenMeasure measure) {
    return words_of(measure).meaning;
}

void TokenScale::widen(const std::vector<double>& figures) {
    for (const double each : figures) {
        if (!std::isfinite(each)) continue;
        if (each < low) low = each;
        if (each > high) high = each;
    }
}

double TokenScale::share(double figure) const {
    if (!std::isfinite(figure)) return NAN;
    return figure == 0 ? 0 : figure / std::max(-low, high);
}

QStringList TokenFigures::in_words(int token, TokenMeasure first) const {
    QStringList words;
    for (const TokenMeasure measure : kTokenMeasures) {
        if (of(measure).empty()) continue;
        words.insert(measure == first ? 0 : words.size(),
                     measure_name(measure) + ' ' + figure(of(measure).at(token)));
    }
    if (!reference_logprobs.empty()) words << "reference " + figure(reference_logprobs.at(token));
    return words;
}

TokenFigures to_token_figures(const Json& tokens, const Json& texts, const QString& no_texts) {
    if (!texts.is_array())
        return {.absence = no_texts.isEmpty() ? "Its record has no figures for each token." : no_texts};
    TokenFigures figures;
    for (size_t i = 1; i < kMeasureWords.size(); ++i)
        figures.measures.at(i) = token_list(part_at(tokens, kMeasureWords.at(i).field), texts.size());
    figures.reference_logprobs = token_list(part_at(tokens, "ref_logprob"), texts.size());
    const std::vector<double>& logprobs = figures.of(TokenMeasure::Logprob);
    for (size_t i = 0; i < std::min(logprobs.size(), figures.reference_logprobs.size()); ++i)
        figures.measures.front().push_back(logprobs[i] - figures.reference_logprobs[i]);
    if (std::ranges::all_of(figures.measures, [](const auto& list) { return list.empty(); }))
        return {.absence = "Its tokens have no figures: a reward model gives one score to a whole text."};
    for (const Json& text : texts) figures.texts << (text.is_string() ? qt(text) : QString());
    return figures;
}

}  // namespace reins::app
