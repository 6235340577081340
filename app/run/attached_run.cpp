#include "app/run/attached_run.h"

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/run/record_parsing.h"
#include "app/run/run_reader.h"
#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"

namespace reins::app {
namespace {

SampleSplits::Drawn drawn_columns(const Json& config) {
    SampleSplits::Drawn drawn;
    const Json* draw = find_value(config, "data.draw");
    if (draw == nullptr || !draw->is_object()) return drawn;
    for (const auto& [name, values] : draw->items()) {
        drawn.emplace_back(qt(name), QStringList());
        for (const Json& value : values) drawn.back().second << column_text(value);
    }
    return drawn;
}

}  // namespace

AttachedRun::AttachedRun(Host host, const QString& folder, QObject* parent)
    : QObject(parent),
      host_(std::move(host)),
      folder_(folder),
      reader_(new RunReader(host_, folder, {Stream::Metrics, Stream::Events})) {
    reader_->moveToThread(reader_thread());
    connect(reader_, &RunReader::rewound, this, &AttachedRun::rewind);
    connect(reader_, &RunReader::link_changed, this, &AttachedRun::on_link_changed);
    connect(reader_, &RunReader::config_read, this, [this](const QString& text) {
        if (std::exchange(config_text_, text) != text) emit config_changed();
    });
    connect(reader_, &RunReader::log_read, this, [this](int rank, const QString& text) {
        if (rank == log_rank_) emit log_read(text);
    });
    connect(reader_, &RunReader::refused, this, &AttachedRun::refused);
    connect(reader_, &RunReader::unreadable, this, [this](const QString& message) {
        status_.reset();
        emit status_changed();
        emit unreadable(message);
    });
    connect(reader_, &RunReader::status_read, this, [this](const Status& status) {
        status_ = status;
        phases_.add(status.ranks);
        emit status_changed();
    });
    connect(reader_, &RunReader::caught_up, this, [this] {
        if (std::exchange(loading_, false)) emit status_changed();
    });
    connect(reader_, &RunReader::records_read, this, [this](const std::shared_ptr<RecordBatch>& batch) {
        history_.add(batch->metrics);
        for (const RunEvent& event : batch->events) apply_change(event);
        events_.append(batch->events);
        emit records_added();
    });
    connect(&events_, &EventTable::rowsInserted, this, [this](const QModelIndex&, int first, int last) {
        for (int row = first; row <= last; ++row) marks_.add(events_.at(row));
    });
    connect(this, &AttachedRun::reconnected, &sample_service_, &SampleService::retry);
    connect(&splits_, &SampleSplits::changed, this,
            [this] { samples_.show_data_column(splits_.label_column()); });
    connect(&splits_, &SampleSplits::extended, this, &AttachedRun::records_added);
    QMetaObject::invokeMethod(reader_, &RunReader::start);
}

AttachedRun::~AttachedRun() {
    reader_->deleteLater();
}

void AttachedRun::rewind(const QString& config_text) {
    config_text_ = config_text;
    const Json config = Json::parse(config_text.toStdString(), nullptr, false);
    const Json* target = find_value(config, "algorithm.kl.target");
    kl_target_ = target != nullptr ? number_from_json(*target) : std::nullopt;
    const Json* algorithm = find_value(config, "algorithm.name");
    if (algorithm != nullptr && algorithm->is_string()) algorithm_ = algorithm->get<std::string>();
    loading_ = true;
    history_ = {};
    marks_ = {};
    splits_.set_drawn(drawn_columns(config));
    samples_.show_data_column(splits_.label_column());
    events_.clear();
    emit rewound();
    emit config_changed();
}

void AttachedRun::on_link_changed(const LinkState& link) {
    const bool was_down = !std::exchange(link_, link).error.isEmpty();
    emit link_changed();
    emit status_changed();
    if (was_down && link.is_up()) emit reconnected();
}

void AttachedRun::reconnect_now() {
    QMetaObject::invokeMethod(reader_, &RunReader::poll);
}

void AttachedRun::follow_log(std::optional<int> rank) {
    if (std::exchange(log_rank_, rank) == rank) return;
    QMetaObject::invokeMethod(reader_, [reader = reader_, rank] { reader->follow_log(rank); });
}

void AttachedRun::set_title(const QString& title) {
    if (std::exchange(title_, title) != title) emit status_changed();
}

bool AttachedRun::accepts_changes() const {
    return is_live() && status_->state != RunState::Starting && status_->pending != "stop" &&
           status_->watched.empty();
}

std::optional<int> AttachedRun::fork_point(int before) const {
    if (!is_own() || !status_->checkpoint_step) return std::nullopt;
    return *status_->checkpoint_step < before ? status_->checkpoint_step : marks_.checkpoint_before(before);
}

void AttachedRun::apply_change(const RunEvent& event) {
    if (event.type != "change" || !event.value) return;
    Json config = Json::parse(config_text_.toStdString(), nullptr, false);
    // A resume may have put another reward at the event's index.
    const std::optional<LiveSetting> setting = find_live_setting(config, event.setting.toStdString());
    if (!setting || qt(setting->reward) != event.reward) return;
    set_value(config, event.setting.toStdString(), number_to_json(*event.value));
    config_text_ = qt(to_pretty(config));
    emit config_changed();
}

const RunEvent* AttachedRun::last_restart() const {
    const RunEvent* restart = events_.last_restart();
    return restart != nullptr && status_ && restart->time >= status_->started ? restart : nullptr;
}

void AttachedRun::resume() {
    is_live() ? send("resume") : restart(std::nullopt);
}

void AttachedRun::restart(std::optional<int> steps) {
    if (std::exchange(restarting_, true)) return;
    emit status_changed();
    QStringList arguments{"resume", folder_, "--detach"};
    if (steps)
        arguments << "--set"
                  << "steps=" + QString::number(*steps);
    new BackendCall(host_, this, arguments, [this](const BackendReply& reply) {
        restarting_ = false;
        if (reply.status != 0) emit refused(reply.errors);
        QMetaObject::invokeMethod(reader_, &RunReader::poll);
        emit status_changed();
    });
}

void AttachedRun::send(const QString& command) {
    QMetaObject::invokeMethod(reader_, [reader = reader_, command] { reader->send_command(command); });
}

}  // namespace reins::app
