#include "analysis/prompts/prompt_history.h"

#include <algorithm>

namespace reins::index {

void add_to_history(std::vector<Visit>& history, int step, double value, bool is_solved) {
    if (history.empty() || history.back().step != step) history.push_back({.step = step});
    Visit& visit = history.back();
    const auto before = static_cast<double>(visit.samples++);
    visit.mean = (visit.mean * before + value) / (before + 1);
    visit.solved += is_solved ? 1 : 0;
}

Visit merged_visits(std::span<const Visit> visits) {
    Visit all;
    for (const Visit& visit : visits) {
        all.step = visit.step;
        all.samples += visit.samples;
        all.solved += visit.solved;
        all.mean += visit.mean * static_cast<double>(visit.samples);
    }
    if (all.samples > 0) all.mean /= static_cast<double>(all.samples);
    return all;
}

std::vector<Visit> binned_history(std::span<const Visit> history, int64_t bins) {
    const int64_t size = std::ssize(history);
    if (size <= bins) return {history.begin(), history.end()};
    std::vector<Visit> binned(bins);
    for (int64_t bin = 0; bin < bins; ++bin) {
        const int64_t begin = bin * size / bins;
        binned[bin] = merged_visits(history.subspan(begin, (bin + 1) * size / bins - begin));
    }
    return binned;
}

PromptClass classify_prompt(std::span<const Visit> history) {
    const Visit all = merged_visits(history);
    if (all.samples == 0) return PromptClass::Unscored;
    if (all.samples > 1 && all.solved == all.samples) return PromptClass::AlwaysSolved;
    if (all.samples > 1 && all.solved == 0) return PromptClass::NeverSolved;
    if (history.size() == 1) return PromptClass::SeenOnce;

    const auto is_mostly_solved = [](std::span<const Visit> visits) {
        const Visit merged = merged_visits(visits);
        return 2 * merged.solved >= merged.samples;
    };
    // A long history is judged by quarters, so that one unlucky visit does not change the class.
    const size_t span = std::max<size_t>(1, history.size() / 4);
    if (is_mostly_solved(history.last(span)))
        return is_mostly_solved(history.first(1)) ? PromptClass::Mixed : PromptClass::Learned;
    for (size_t start = 0; start + 2 * span <= history.size(); start += span) {
        if (is_mostly_solved(history.subspan(start, span))) return PromptClass::Forgotten;
    }
    return PromptClass::Mixed;
}

}  // namespace reins::index
