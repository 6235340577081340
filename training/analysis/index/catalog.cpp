#include "analysis/index/catalog.h"

#include <algorithm>

namespace reins::index {

void Catalog::follow(const IndexFile& file) {
    if (file.header(last_.number) != last_) clear();
    file.read_chunks_after(
        last_.number, [&](const ChunkHeader& header, std::span<Entry> entries, const Summary& summary) {
            last_ = header;
            summary_.append(summary);
            if (entries.empty()) return;
            ChunkRange range{header.number, size(), size(), entries[0].step, entries[0].step};
            for (Entry& entry : entries) {
                entry.finish = intern_name(summary_.finishes, summary.finishes.at(entry.finish));
                entry.set = intern_name(summary_.sets, summary.sets.at(entry.set));
                range.first_step = std::min(range.first_step, entry.step);
                range.last_step = std::max(range.last_step, entry.step);
                update_traits(entries_.emplace_back(entry));
            }
            range.end = size();
            chunk_ranges_.push_back(range);
        });
}

void Catalog::update_traits(const Entry& entry) {
    (entry.is_in_pair()                  ? traits_.pairs
     : entry.kind == SampleKind::Example ? traits_.examples
                                         : traits_.generations) = true;
    traits_.passes = traits_.passes || entry.has_other_pass;
    traits_.rewards = traits_.rewards || !std::isnan(entry.reward);
    traits_.kl = traits_.kl || !std::isnan(entry.kl);
    traits_.lengths = traits_.lengths || entry.length >= 0;
    traits_.eval_samples += entry.is_eval ? 1 : 0;
    traits_.ranks = std::max(traits_.ranks, entry.rank + 1);
    traits_.first_step = std::min(traits_.first_step.value_or(entry.step), entry.step);
    traits_.last_step = std::max(traits_.last_step.value_or(entry.step), entry.step);
}

void Catalog::clear() {
    const int64_t next = generation_ + (last_.number > 0 ? 1 : 0);
    *this = Catalog();
    generation_ = next;
}

Measure Catalog::measure() const {
    return traits_.pairs ? Measure::Margin : traits_.examples ? Measure::Loss : Measure::Reward;
}

SampleNumbers Catalog::of_step(int step) const {
    SampleNumbers samples;
    for (const ChunkRange& range : chunk_ranges_) {
        if (step < range.first_step || step > range.last_step) continue;
        for (SampleNumber n = range.begin; n < range.end; ++n) {
            if (entries_[n].step == step) samples.push_back(n);
        }
    }
    return samples;
}

std::optional<SampleNumber> Catalog::find(std::string_view id) const {
    const auto found = std::ranges::find(entries_, text_key(id), &Entry::id_key);
    return found != entries_.end() ? std::optional(static_cast<SampleNumber>(found - entries_.begin()))
                                   : std::nullopt;
}

double measure_value(const Entry& entry, Measure measure) {
    if (measure == Measure::Reward) return entry.reward;
    if (measure == Measure::Loss) return entry.loss();
    return entry.kind == SampleKind::Chosen ? entry.margin() : NAN;
}

}  // namespace reins::index
