// Scores typed text with the draft's rewards. One `reins score` process stays alive, so its models load once.
#pragma once

#include <QPointer>
#include <QProcess>
#include <memory>
#include <optional>

#include "base/json/json.h"

namespace reins::app {

class ConfigDraft;

// The raw text of the input boxes. A chat and the columns are JSON.
struct ProbeInput {
    QString prompt;
    QString columns;
    QString response;
};

struct ProbedReward {
    QString name;
    std::optional<double> value;  // empty if the reward did not apply or failed
    double weight = 1;
    QStringList fields;  // "answer: 12"
};

class RewardProbe : public QObject {
    Q_OBJECT

public:
    enum class State { Idle, Loading, Scoring, Scored, Failed };

    RewardProbe(const ConfigDraft& draft, QObject* parent);

    State state() const { return state_; }
    const QString& failure() const { return failure_; }
    const std::vector<ProbedReward>& rewards() const { return rewards_; }
    std::optional<double> total() const { return total_; }
    bool was_truncated() const { return truncated_; }
    // Whether a reward calls a server or a judge, which may charge per request.
    bool sends_requests() const;

    // While a request is in flight, only the newest input is queued.
    void score(const ProbeInput& text);
    // Frees the models but keeps the scores.
    void unload();
    // Emits first_row(), unless the data cannot be read or is unchanged since the last call.
    void read_first_row();

signals:
    void changed();
    void first_row(const QString& prompt, const QString& columns);

private:
    Json scoring_settings() const;
    void launch();
    void send_next();
    void on_line(const QByteArray& line);
    void fail(const QString& why);

    const ConfigDraft& draft_;
    State state_ = State::Idle;
    QString failure_;
    std::vector<ProbedReward> rewards_;
    std::optional<double> total_;
    bool truncated_ = false;
    Json settings_;  // the settings that produced the scores
    QByteArray pending_request_;
    bool in_flight_ = false;
    QPointer<QProcess> process_;
    std::unique_ptr<QObject> score_call_;
    Json data_read_;
    std::unique_ptr<QObject> data_call_;
};

}  // namespace reins::app
