// What one run has answered to one held-out prompt at each evaluation, kept current.
#pragma once

#include <QObject>
#include <map>
#include <memory>

#include "app/curves/step_means.h"
#include "app/inspect/eval_prompts.h"

namespace reins::app {

class PromptTrail : public QObject {
    Q_OBJECT

public:
    // The step, and which of that step's samples.
    using Place = std::pair<int, int>;

    struct Answer {
        QString id;
        int step = 0;
        std::optional<double> reward;
        QString response;  // its start
    };

    // A run that does not have the prompt in that set may have it in any other.
    PromptTrail(SampleService& service, HeldOutPrompt prompt);

    const std::map<Place, Answer>& answers() const { return answers_; }
    Series rewards() const { return rewards_.line(); }
    bool is_read() const { return read_; }

signals:
    void changed();
    void failed(const QString& why);

private:
    struct Page {
        std::vector<Answer> answers;
        bool is_partial = false;  // the run is still being indexed
    };

    void read_on();
    void take(const Page& page);

    SampleService& service_;
    HeldOutPrompt prompt_;
    std::unique_ptr<QObject> asking_;
    bool stale_ = false;
    bool read_ = false;
    bool in_any_set_ = false;
    std::map<Place, Answer> answers_;
    std::map<int, int> counts_;  // by step
    StepMeans rewards_;
};

}  // namespace reins::app
