// A session of blind comparisons: shows one pair at a time, and saves or undoes each choice.
#pragma once

#include <QObject>
#include <deque>
#include <optional>

#include "app/inspect/comparison_sources.h"

namespace reins::app {

class LabelingSession : public QObject {
    Q_OBJECT

public:
    enum class State { Loading, AwaitingChoice, Saving, Exhausted, Failed };

    using QObject::QObject;

    // No pair is shown until both the file and the source are set.
    void set_file(const QString& file);
    void set_source(std::unique_ptr<ComparisonSource> source);

    State state() const;
    // Valid in the states AwaitingChoice and Saving.
    const Comparison& comparison() const { return queue_.front(); }
    // The latest error. If a choice could not be saved, its pair is shown again.
    const QString& failure() const { return failure_; }
    int64_t preferences() const { return judged_ ? judged_->preferences : 0; }
    int64_t ties() const { return judged_ ? judged_->ties : 0; }
    // Valid in the states AwaitingChoice, Saving and Exhausted.
    const std::vector<Judgement>& judgements() const { return judged_->judgements; }
    bool can_undo() const { return !history_.empty() && !writing_; }

    void choose(Verdict verdict);
    // A skipped pair may appear again in a later session.
    void skip();
    void undo();
    // Makes the choices so far final. Only in the state AwaitingChoice.
    void forget_history() { history_.clear(); }

signals:
    void changed();

private:
    struct HistoryEntry {
        Comparison comparison;
        std::optional<Verdict> verdict;  // none if it was skipped
        SavedVerdict saved;
    };

    void advance();
    void count(const HistoryEntry& entry, int change);
    OnFailure on_write_failure(const QString& what);

    fs::path file_;
    std::optional<Judged> judged_;
    std::unique_ptr<QObject> file_context_;
    std::unique_ptr<ComparisonSource> source_;
    std::deque<Comparison> queue_;
    std::vector<HistoryEntry> history_;
    bool fetching_ = false;
    bool exhausted_ = false;
    bool writing_ = false;
    QString failure_;
};

}  // namespace reins::app
