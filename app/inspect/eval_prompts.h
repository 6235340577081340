// The prompts that a run holds out, kept current.
#pragma once

#include <QObject>
#include <memory>
#include <optional>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

class SampleService;

struct HeldOutPrompt {
    Json key;  // the same for the same prompt in any run
    QString set;
    QString gist;
    int last_step = 0;
    std::optional<double> first_reward;
    std::optional<double> last_reward;
};

class HeldOutPrompts : public QObject {
    Q_OBJECT

public:
    HeldOutPrompts(SampleService& service, QObject* parent);

    const std::vector<HeldOutPrompt>& all() const { return all_; }
    bool is_read() const { return held_out_ >= 0; }
    // Reads them again if the run has evaluated since.
    void refresh();

signals:
    void changed();
    void failed(const QString& why);

private:
    void read_on(int64_t held_out);
    void fail(const QString& why);

    SampleService& service_;
    std::unique_ptr<QObject> asking_;
    bool stale_ = false;
    int64_t held_out_ = -1;  // the samples that all_ is of
    std::vector<HeldOutPrompt> all_;
    std::vector<HeldOutPrompt> arriving_;
};

}  // namespace reins::app
