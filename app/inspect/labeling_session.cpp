#include "app/inspect/labeling_session.h"

#include <QRandomGenerator>

namespace reins::app {

void LabelingSession::set_file(const QString& file) {
    file_ = file.toStdString();
    judged_.reset();
    history_.clear();
    failure_.clear();
    writing_ = false;
    file_context_ = std::make_unique<QObject>();
    in_background(
        file_context_.get(), [file = file_] { return read_judged(file); },
        [this](Judged judged) {
            judged_ = std::move(judged);
            advance();
        },
        on_write_failure({}));
    emit changed();
}

void LabelingSession::set_source(std::unique_ptr<ComparisonSource> source) {
    source_ = std::move(source);
    queue_.resize(writing_ && !queue_.empty() ? 1 : 0);
    fetching_ = exhausted_ = false;
    if (judged_) failure_.clear();
    advance();
}

LabelingSession::State LabelingSession::state() const {
    if (judged_ && !queue_.empty()) return writing_ ? State::Saving : State::AwaitingChoice;
    if (!failure_.isEmpty()) return State::Failed;
    return judged_ && exhausted_ ? State::Exhausted : State::Loading;
}

void LabelingSession::advance() {
    const auto can_skip = [this](const Comparison& each) {
        return each.left.response == each.right.response || judged_->identities.contains(each.identity());
    };
    while (judged_ && !queue_.empty() && can_skip(queue_.front())) queue_.pop_front();
    if (judged_ && source_ && queue_.empty() && !exhausted_ && !std::exchange(fetching_, true)) {
        source_->fetch(
            [this](std::vector<Comparison> fetched) {
                fetching_ = false;
                exhausted_ = fetched.empty();
                for (Comparison& each : fetched) {
                    if (QRandomGenerator::global()->bounded(2) == 0) std::swap(each.left, each.right);
                    queue_.push_back(std::move(each));
                }
                advance();
            },
            [this](const QString& why) {
                fetching_ = false;
                failure_ = why;
                emit changed();
            });
    }
    emit changed();
}

OnFailure LabelingSession::on_write_failure(const QString& what) {
    return [this, what](const QString& why) {
        writing_ = false;
        failure_ = what + why;
        emit changed();
    };
}

void LabelingSession::count(const HistoryEntry& entry, int change) {
    if (change > 0) {
        judged_->identities.insert(entry.comparison.identity());
        if (entry.verdict) judged_->judgements.push_back(to_judgement(entry.comparison, *entry.verdict));
    } else {
        judged_->identities.erase(entry.comparison.identity());
        if (entry.verdict) judged_->judgements.pop_back();
    }
    if (entry.verdict) (entry.verdict == Verdict::Tie ? judged_->ties : judged_->preferences) += change;
    writing_ = false;
    failure_.clear();
    advance();
}

void LabelingSession::choose(Verdict verdict) {
    if (state() != State::AwaitingChoice) return;
    writing_ = true;
    in_background(
        file_context_.get(),
        [file = file_, pair = comparison(), verdict] {
            return HistoryEntry{pair, verdict, save_verdict(file, pair, verdict)};
        },
        [this](const HistoryEntry& entry) {
            history_.push_back(entry);
            count(entry, 1);
        },
        on_write_failure("The choice was not saved. "));
    emit changed();
}

void LabelingSession::skip() {
    if (state() != State::AwaitingChoice) return;
    const HistoryEntry entry{comparison(), std::nullopt, {}};
    history_.push_back(entry);
    count(entry, 1);
}

void LabelingSession::undo() {
    if (!can_undo()) return;
    writing_ = true;
    in_background(
        file_context_.get(),
        [entry = history_.back()] {
            if (entry.verdict) remove_verdict(entry.saved);
            return entry;
        },
        [this](const HistoryEntry& entry) {
            history_.pop_back();
            queue_.push_front(entry.comparison);
            count(entry, -1);
        },
        on_write_failure("The choice was not undone. "));
    emit changed();
}

}  // namespace reins::app
