#include "app/run/run_reader.h"

#include <algorithm>

#include "app/backend/follow_link.h"
#include "app/run/metric_parsing.h"
#include "app/run/record_parsing.h"
#include "app/widgets/formatting.h"

namespace reins::app {

RunReader::~RunReader() {
    if (link_) link_->remove(id_);
}

void RunReader::start() {
    link_ = FollowLink::to(host_);
    id_ = link_->add(this);
    subscribe();
    emit link_changed(link_->state());
}

void RunReader::subscribe() {
    const bool light = streams_ == std::vector{Stream::Metrics};
    link_->send({id_, follow::Follow{folder_.toStdString(), streams_, light, position_}});
    if (log_rank_) follow_log(log_rank_);
}

void RunReader::poll() {
    link_->retry_now();
    link_->send({id_, follow::Look()});
}

void RunReader::send_command(const QString& name) {
    if (!link_->state().is_up())
        return emit refused(QString("The run cannot be reached, so %1 was not sent.").arg(name));
    link_->send({id_, follow::Command{name.toStdString()}});
}

void RunReader::follow_log(std::optional<int> rank) {
    log_rank_ = rank;
    link_->send({id_, follow::FollowLog{rank}});
}

void RunReader::on_message(const follow::Message::Body& message, std::string_view records) {
    if (const auto* header = std::get_if<follow::Records>(&message)) {
        position_ = header->position;
        parse_records(header->stream, header->offset, records);
    } else if (const auto* status = std::get_if<Status>(&message)) {
        emit status_read(*status);
    } else if (const auto* rewind = std::get_if<follow::Rewound>(&message)) {
        position_ = rewind->position;
        emit rewound(qt(rewind->config));
    } else if (const auto* config = std::get_if<follow::ConfigText>(&message)) {
        emit config_read(qt(config->text));
    } else if (std::holds_alternative<follow::CaughtUp>(message)) {
        emit caught_up();
    } else if (const auto* log = std::get_if<follow::LogTail>(&message)) {
        emit log_read(log->rank, qt(log->text));
    } else if (const auto* failure = std::get_if<follow::Unreadable>(&message)) {
        emit unreadable(qt(failure->text));
    } else if (const auto* refusal = std::get_if<follow::Refused>(&message)) {
        emit refused(qt(refusal->text));
    }
}

void RunReader::parse_records(Stream stream, int64_t offset, std::string_view lines) {
    const auto batch = std::make_shared<RecordBatch>();
    for (size_t start = 0; start < lines.size();) {
        const std::string_view line = lines.substr(start, lines.find('\n', start) - start);
        const bool is_valid =
            stream == Stream::Metrics ? add_metrics_line(*batch, line) : add_event_line(*batch, line);
        if (!is_valid) {
            batch->events.push_back({seconds_since_1970(), 0, "warning",
                                     QString("The line at byte %1 of %2.jsonl is damaged, and is not shown.")
                                         .arg(offset + static_cast<int64_t>(start))
                                         .arg(qt(to_string(stream)))});
        }
        start += line.size() + 1;
    }
    emit records_read(batch);
}

}  // namespace reins::app
