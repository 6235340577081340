// Generates responses to typed prompts from a checkpoint and the reference model. One `reins generate`
// process stays alive, so the models load once.
#pragma once

#include <QPointer>
#include <QProcess>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "app/conversation/conversation.h"
#include "app/tokens/token_stats.h"

namespace reins::app {

class AttachedRun;

struct TrialResponse {
    QString prompt;  // as the model saw it
    QString response;
    QString finish;
    std::optional<double> kl;
    TokenStats tokens;
    SharedConversation conversation;
    std::optional<double> environment_reward;
};

struct TrialResult {
    int step = 0;
    std::array<std::vector<TrialResponse>, 2> passes;  // the policy's, and the reference's
};

struct ChatTurn {
    QString message;  // the first is plain text, or a chat as JSON
    QString response;
};

struct TrialRequest {
    std::vector<ChatTurn> turns;  // the last message is the one to answer
    bool as_message = false;
    QString columns;      // a JSON object, or empty
    QString temperature;  // as typed
    QString max_tokens;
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

    void generate(const TrialRequest& input);
    // Cancels any request and unloads the models.
    void stop();

signals:
    void changed();
    void generated(const reins::app::TrialResult& result);

private:
    void launch(const QByteArray& request);
    void on_line(const QByteArray& line);
    void set_state(State state, const QString& failure = {});

    const AttachedRun& run_;
    State state_ = State::Idle;
    QString failure_;
    QStringList arguments_;
    std::unique_ptr<QObject> call_;
    QPointer<QProcess> process_;
};

}  // namespace reins::app
