// A sitting of blind comparisons: which pair is up, and saving or taking back each choice.
#pragma once

#include <QObject>
#include <deque>
#include <optional>

#include "app/inspect/comparison_sources.h"

namespace reins::app {

class Judging : public QObject {
    Q_OBJECT

public:
    enum class State { Looking, Asking, Saving, Exhausted, Failed };

    using QObject::QObject;

    // Nothing is asked until there are both.
    void set_file(const QString& file);
    void set_source(std::unique_ptr<ComparisonSource> source);

    State state() const;
    // While it asks or saves.
    const Comparison& comparison() const { return waiting_.front(); }
    // What went wrong last. A choice that could not be saved is asked again.
    const QString& failure() const { return failure_; }
    int64_t preferences() const { return judged_ ? judged_->preferences : 0; }
    int64_t ties() const { return judged_ ? judged_->ties : 0; }
    bool can_undo() const { return !past_.empty() && !writing_; }

    void choose(Verdict verdict);
    // It may come up again in another sitting.
    void skip();
    void undo();

signals:
    void changed();

private:
    struct Past {
        Comparison comparison;
        std::optional<Verdict> verdict;  // none if it was skipped
        SavedVerdict saved;
    };

    void advance();
    void count(const Past& past, int change);
    OnFailure on_write_failure(const QString& what);

    fs::path file_;
    std::optional<Judged> judged_;
    std::unique_ptr<QObject> file_work_;
    std::unique_ptr<ComparisonSource> source_;
    std::deque<Comparison> waiting_;
    std::vector<Past> past_;
    bool drawing_ = false;
    bool drained_ = false;
    bool writing_ = false;
    QString failure_;
};

}  // namespace reins::app
