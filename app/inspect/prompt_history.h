// One run's responses to one eval prompt at each evaluation, kept up to date.
#pragma once

#include <QObject>
#include <map>
#include <memory>

#include "app/curves/step_means.h"
#include "app/inspect/eval_prompts.h"

namespace reins::app {

class PromptHistory : public QObject {
    Q_OBJECT

public:
    // The step, and the sample's index within that step.
    using Key = std::pair<int, int>;

    struct Entry {
        QString id;
        int step = 0;
        std::optional<double> reward;
        QString response;  // truncated
    };

    // If the run does not have the prompt in the prompt's own eval set, all eval sets are searched.
    PromptHistory(SampleService& service, index::ListedPrompt prompt);

    const std::map<Key, Entry>& entries() const { return entries_; }
    Series rewards() const { return rewards_.line(); }
    bool is_loaded() const { return loaded_; }

signals:
    void changed();
    void failed(const QString& why);

private:
    struct Page {
        std::vector<Entry> entries;
        bool is_partial = false;  // the run is still being indexed
    };

    void fetch_page();
    void on_page(const Page& page);

    SampleService& service_;
    index::ListedPrompt prompt_;
    std::unique_ptr<QObject> request_context_;
    bool stale_ = false;
    bool loaded_ = false;
    bool in_any_set_ = false;
    std::map<Key, Entry> entries_;
    std::map<int, int> counts_;  // by step
    StepMeans rewards_;
};

}  // namespace reins::app
