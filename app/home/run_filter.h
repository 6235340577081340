// The filter of the runs table and the run list: words, and comparisons such as lr=0.001 or eval>0.5.
#pragma once

#include <QString>
#include <vector>

#include "app/window/listed_run.h"

namespace reins::app {

// A run matches if every term does. Case is ignored.
// A word appears in the run's name, folder name, notes, tags, sweep, model, state or host.
// A comparison's key is a setting or its last parts ("lr" for optimizer.lr), or else one of name, model, tag,
// sweep, state, host, step, reward, kl and eval. A run that has no such key treats the term as a word.
class RunFilter {
public:
    explicit RunFilter(const QString& text = {});

    bool matches(const ListedRun& run) const;
    // For something that has only text, such as a queued run.
    bool matches(const QString& text) const;

private:
    struct Term {
        QString text;
        QString key;  // empty for a word
        QString comparison;
        QString value;
    };

    std::vector<Term> terms_;
};

}  // namespace reins::app
