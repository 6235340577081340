// Scores typed text with the draft's rewards. One `reins score` stays up, so its models load once.
#pragma once

#include <QPointer>
#include <QProcess>
#include <memory>
#include <optional>

#include "base/json/json.h"

namespace reins::app {

class ConfigDraft;

// As the boxes hold it. A chat and the columns are JSON.
struct ProbeText {
    QString prompt;
    QString columns;
    QString response;
};

struct ProbedReward {
    QString name;
    std::optional<double> value;  // none where it did not apply or failed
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
    bool was_cut() const { return cut_; }
    // A server or a judge may charge for each text.
    bool sends_requests() const;

    // While one text is being scored, only the newest waits.
    void score(const ProbeText& text);
    // Frees the models. The scores stay.
    void rest();
    // Answers with first_row(), unless the data cannot be read or is the same as last time.
    void read_first_row();

signals:
    void changed();
    void first_row(const QString& prompt, const QString& columns);

private:
    Json scoring_settings() const;
    void launch();
    void send_next();
    void take_line(const QByteArray& line);
    void fail(const QString& why);

    const ConfigDraft& draft_;
    State state_ = State::Idle;
    QString failure_;
    std::vector<ProbedReward> rewards_;
    std::optional<double> total_;
    bool cut_ = false;
    Json settings_;       // that the scores are of
    QByteArray waiting_;  // a request
    bool asked_ = false;
    QPointer<QProcess> scorer_;
    std::unique_ptr<QObject> scorer_call_;
    Json data_read_;
    std::unique_ptr<QObject> data_call_;
};

}  // namespace reins::app
