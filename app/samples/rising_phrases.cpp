#include "app/samples/rising_phrases.h"

#include <cmath>

#include "app/backend/reply_fields.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

QString share_in_words(double share) {
    constexpr int64_t whole = 1000000;
    return percent(std::llround(share * whole), whole);
}

QString rewards_in_words(const RisingPhrase& phrase) {
    if (!phrase.reward_with || !phrase.reward_without) return "no step to compare its reward in";
    return QString("reward %1 with it, %2 without")
        .arg(figure(phrase.reward_with), figure(phrase.reward_without));
}

}  // namespace

RisingPhrases::RisingPhrases(SampleService& service) : service_(service), question_(service, {2000, 20}) {
    pause_or_ask();
    question_.pose(
        [] {
            return Json{{"ask", "rising"}};
        },
        to_finding,
        [this](Finding finding) {
            beginResetModel();
            finding_ = std::move(finding);
            answered_ = true;
            endResetModel();
            emit state_changed();
        });
    connect(&question_, &StandingQuestion::failed, this, &RisingPhrases::state_changed);
    connect(&service, &SampleService::progressed, this, [this] {
        pause_or_ask();
        if (!answered_) emit state_changed();
    });
}

void RisingPhrases::set_watched(bool watched) {
    watched_ = watched;
    pause_or_ask();
}

// Until the index has caught up, its latest steps are not the run's.
void RisingPhrases::pause_or_ask() {
    question_.set_paused(!watched_ || service_.summary().indexing);
}

RisingPhrases::Finding RisingPhrases::to_finding(const Json& reply) {
    Finding finding{.early = {number_at<double>(reply, "early.min"), number_at<double>(reply, "early.max")},
                    .late = {number_at<double>(reply, "late.min"), number_at<double>(reply, "late.max")}};
    for (const Json& phrase : reply.at("phrases")) {
        finding.phrases.push_back({text_at(phrase, "phrase"), phrase.at("early").get<double>(),
                                   phrase.at("late").get<double>(),
                                   number_from_json(part_at(phrase, "reward_with")),
                                   number_from_json(part_at(phrase, "reward_without"))});
    }
    return finding;
}

QString RisingPhrases::state_in_words() const {
    if (!question_.failure().isEmpty()) return question_.failure();
    if (!answered_)
        return service_.summary().indexing ? "They follow once the samples are indexed." : "Comparing…";
    if (finding_.early.is_open()) return "There are too few steps to compare yet.";
    const auto steps = [](const Bounds& range) {
        return (range.low == range.high ? "step " : "steps ") + bounds_text(range, false).replace('-', u'–');
    };
    return QString(finding_.phrases.empty() ? "No phrase is clearly more common at %2 than at %1."
                                            : "share of responses at %1 → %2")
        .arg(steps(finding_.early), steps(finding_.late));
}

int RisingPhrases::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(finding_.phrases.size());
}

int RisingPhrases::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns;
}

QVariant RisingPhrases::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole && index.column() == Shares)
        return static_cast<int>(Qt::AlignVCenter | Qt::AlignRight);
    if (role != Qt::DisplayRole) return {};
    const RisingPhrase& phrase = at(index.row());
    if (index.column() == Phrase) return one_line(phrase.text);
    if (index.column() == Shares) return share_in_words(phrase.early) + " → " + share_in_words(phrase.late);
    return rewards_in_words(phrase);
}

}  // namespace reins::app
