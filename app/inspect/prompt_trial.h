// Has a checkpoint and the reference answer typed prompts. One `reins generate` stays up, so they load once.
#pragma once

#include <QPointer>
#include <QProcess>
#include <array>
#include <memory>
#include <optional>

#include "app/tokens/token_stats.h"

namespace reins::app {

class AttachedRun;

struct TriedResponse {
    QString prompt;  // as the model saw it
    QString response;
    QString finish;
    std::optional<double> kl;
    TokenFigures tokens;
};

struct TrialAnswer {
    int step = 0;
    std::array<std::vector<TriedResponse>, 2> passes;  // the policy's, and the reference's
};

struct TrialQuestion {
    QString prompt;  // a text, or a chat as JSON
    bool as_message = false;
    QString columns;  // a JSON object, or nothing
    int step = 0;
    bool on_gpu = false;
};

class PromptTrial : public QObject {
    Q_OBJECT

public:
    enum class State { Idle, Loading, Generating, Failed };

    PromptTrial(const AttachedRun& run, QObject* parent);

    State state() const { return state_; }
    bool is_busy() const { return state_ == State::Loading || state_ == State::Generating; }
    const QString& failure() const { return failure_; }

    void ask(const TrialQuestion& question);
    // Gives up any question, and frees the models.
    void stop();

signals:
    void changed();
    void answered(const reins::app::TrialAnswer& answer);

private:
    void launch(const QByteArray& request);
    void take_line(const QByteArray& line);
    void enter(State state, const QString& failure = {});

    const AttachedRun& run_;
    State state_ = State::Idle;
    QString failure_;
    QStringList arguments_;
    std::unique_ptr<QObject> call_;
    QPointer<QProcess> process_;
};

}  // namespace reins::app
