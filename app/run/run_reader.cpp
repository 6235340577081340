#include "app/run/run_reader.h"

#include <algorithm>

#include "app/backend/follow_link.h"
#include "app/backend/reply_fields.h"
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
    Json streams = Json::array();
    for (const Stream stream : streams_) streams.push_back(to_string(stream));
    link_->send({{"type", "follow"},
                 {"id", id_},
                 {"run", folder_.toStdString()},
                 {"streams", streams},
                 {"light", streams_ == std::vector{Stream::Metrics}},
                 {"from", cursor_}});
    if (log_rank_) follow_log(log_rank_);
}

void RunReader::poll() {
    link_->retry_now();
    link_->send({{"type", "look"}, {"id", id_}});
}

void RunReader::send_command(const QString& name) {
    if (!link_->state().is_up())
        return emit refused(QString("The run cannot be reached, so %1 was not sent.").arg(name));
    link_->send({{"type", "command"}, {"id", id_}, {"command", name.toStdString()}});
}

void RunReader::follow_log(std::optional<int> rank) {
    log_rank_ = rank;
    link_->send({{"type", "log"}, {"id", id_}, {"rank", rank ? Json(*rank) : Json()}});
}

void RunReader::on_message(const Json& message, std::string_view records) {
    const QString type = string_at(message, "type");
    if (message.contains("place")) cursor_ = message["place"];
    if (type == "records") {
        for (const Stream stream : streams_) {
            if (string_at(message, "stream") == qt(to_string(stream)))
                parse_records(stream, number_at(message, "offset").value_or(0), records);
        }
    } else if (type == "status") {
        try {
            emit status_read(status_from_json(message.at("status")));
        } catch (const Json::exception& error) {
            emit unreadable("The run's status was written by another version of Reins: " +
                            qt(parse_failure(error)));
        }
    } else if (type == "rewound") {
        emit rewound(string_at(message, "config"));
    } else if (type == "config") {
        emit config_read(string_at(message, "config"));
    } else if (type == "caught_up") {
        emit caught_up();
    } else if (type == "log") {
        emit log_read(number_at<int>(message, "rank").value_or(0), string_at(message, "text"));
    } else if (type == "unreadable") {
        emit unreadable(string_at(message, "text"));
    } else if (type == "refused") {
        emit refused(string_at(message, "text"));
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
