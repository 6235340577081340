#include "app/inspect/judging.h"

#include <QRandomGenerator>

namespace reins::app {

void Judging::set_file(const QString& file) {
    file_ = file.toStdString();
    judged_.reset();
    past_.clear();
    failure_.clear();
    writing_ = false;
    file_work_ = std::make_unique<QObject>();
    in_background(
        file_work_.get(), [file = file_] { return read_judged(file); },
        [this](Judged judged) {
            judged_ = std::move(judged);
            advance();
        },
        on_write_failure({}));
    emit changed();
}

void Judging::set_source(std::unique_ptr<ComparisonSource> source) {
    source_ = std::move(source);
    waiting_.resize(writing_ && !waiting_.empty() ? 1 : 0);
    drawing_ = drained_ = false;
    if (judged_) failure_.clear();
    advance();
}

Judging::State Judging::state() const {
    if (judged_ && !waiting_.empty()) return writing_ ? State::Saving : State::Asking;
    if (!failure_.isEmpty()) return State::Failed;
    return judged_ && drained_ ? State::Exhausted : State::Looking;
}

void Judging::advance() {
    const auto is_settled = [this](const Comparison& each) {
        return each.left.response == each.right.response || judged_->identities.contains(each.identity());
    };
    while (judged_ && !waiting_.empty() && is_settled(waiting_.front())) waiting_.pop_front();
    if (judged_ && source_ && waiting_.empty() && !drained_ && !std::exchange(drawing_, true)) {
        source_->draw(
            [this](std::vector<Comparison> drawn) {
                drawing_ = false;
                drained_ = drawn.empty();
                for (Comparison& each : drawn) {
                    if (QRandomGenerator::global()->bounded(2) == 0) std::swap(each.left, each.right);
                    waiting_.push_back(std::move(each));
                }
                advance();
            },
            [this](const QString& why) {
                drawing_ = false;
                failure_ = why;
                emit changed();
            });
    }
    emit changed();
}

OnFailure Judging::on_write_failure(const QString& what) {
    return [this, what](const QString& why) {
        writing_ = false;
        failure_ = what + why;
        emit changed();
    };
}

void Judging::count(const Past& past, int change) {
    if (change > 0) {
        judged_->identities.insert(past.comparison.identity());
    } else {
        judged_->identities.erase(past.comparison.identity());
    }
    if (past.verdict) (past.verdict == Verdict::Tie ? judged_->ties : judged_->preferences) += change;
    writing_ = false;
    failure_.clear();
    advance();
}

void Judging::choose(Verdict verdict) {
    if (state() != State::Asking) return;
    writing_ = true;
    in_background(
        file_work_.get(),
        [file = file_, pair = comparison(), verdict] {
            return Past{pair, verdict, save_verdict(file, pair, verdict)};
        },
        [this](const Past& past) {
            past_.push_back(past);
            count(past, 1);
        },
        on_write_failure("The choice was not saved. "));
    emit changed();
}

void Judging::skip() {
    if (state() != State::Asking) return;
    const Past past{comparison(), std::nullopt, {}};
    past_.push_back(past);
    count(past, 1);
}

void Judging::undo() {
    if (!can_undo()) return;
    writing_ = true;
    in_background(
        file_work_.get(),
        [past = past_.back()] {
            if (past.verdict) take_back(past.saved);
            return past;
        },
        [this](const Past& past) {
            past_.pop_back();
            waiting_.push_front(past.comparison);
            count(past, -1);
        },
        on_write_failure("The choice was not taken back. "));
    emit changed();
}

}  // namespace reins::app
