// A run's eval prompts, kept up to date.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "schema/replies/sample_replies.h"

namespace reins::app {

class SampleService;

class EvalPrompts : public QObject {
    Q_OBJECT

public:
    EvalPrompts(SampleService& service, QObject* parent);

    const std::vector<index::ListedPrompt>& all() const { return all_; }
    bool is_loaded() const { return eval_samples_ >= 0; }
    // Reloads the prompts if the run has evaluated since the last load.
    void refresh();

signals:
    void changed();
    void failed(const QString& why);

private:
    void fetch_page(int64_t eval_samples);
    void fail(const QString& why);

    SampleService& service_;
    std::unique_ptr<QObject> request_context_;
    bool stale_ = false;
    int64_t eval_samples_ = -1;  // number of eval samples when all_ was loaded
    std::vector<index::ListedPrompt> all_;
    std::vector<index::ListedPrompt> incoming_;
};

}  // namespace reins::app
