#include "app/samples/rising_phrases.h"

#include <cmath>

#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

QString format_phrase_fraction(double fraction) {
    constexpr int64_t scale = 1000000;
    return percent(std::llround(fraction * scale), scale);
}

QString format_phrase_rewards(const index::RisingPhrase& phrase) {
    if (!phrase.reward_with || !phrase.reward_without) return "no comparable rewards";
    return QString("reward %1 with it, %2 without")
        .arg(format_number(phrase.reward_with), format_number(phrase.reward_without));
}

}  // namespace

RisingPhrases::RisingPhrases(SampleService& service) : service_(service), query_(service, {2000, 20}) {
    update_paused();
    query_.set_query([] { return index::RisingRequest(); }, kWholeReply,
                     [this](index::RisingReply result) {
                         beginResetModel();
                         result_ = std::move(result);
                         has_result_ = true;
                         endResetModel();
                         emit state_changed();
                     });
    connect(&query_, &LiveQuery::failed, this, &RisingPhrases::state_changed);
    connect(&service, &SampleService::summary_changed, this, [this] {
        update_paused();
        if (!has_result_) emit state_changed();
    });
}

void RisingPhrases::set_visible(bool visible) {
    visible_ = visible;
    update_paused();
}

// While indexing, the latest indexed steps are not the run's latest steps.
void RisingPhrases::update_paused() {
    query_.set_paused(!visible_ || service_.summary().indexing);
}

QString RisingPhrases::status_text() const {
    if (!query_.failure().isEmpty()) return query_.failure();
    if (!has_result_)
        return service_.summary().indexing ? "Available once the samples are indexed." : "Comparing…";
    if (!result_.early || !result_.late) return "There are too few steps to compare yet.";
    const auto steps = [](const index::StepWindow& window) {
        const Bounds range{window.first_step, window.last_step};
        return (range.low == range.high ? "step " : "steps ") + bounds_text(range, false).replace('-', u'–');
    };
    return QString(result_.phrases.empty() ? "No phrase is clearly more common at %2 than at %1."
                                           : "share of responses at %1 → %2")
        .arg(steps(*result_.early), steps(*result_.late));
}

int RisingPhrases::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(result_.phrases.size());
}

int RisingPhrases::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns;
}

QVariant RisingPhrases::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole && index.column() == Fractions)
        return static_cast<int>(Qt::AlignVCenter | Qt::AlignRight);
    if (role != Qt::DisplayRole) return {};
    const index::RisingPhrase& phrase = at(index.row());
    if (index.column() == Phrase) return one_line(qt(phrase.text));
    if (index.column() == Fractions)
        return format_phrase_fraction(phrase.early) + " → " + format_phrase_fraction(phrase.late);
    return format_phrase_rewards(phrase);
}

}  // namespace reins::app
