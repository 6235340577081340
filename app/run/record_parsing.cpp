#include "app/run/record_parsing.h"

#include <QStringList>
#include <algorithm>

#include "app/backend/document_fields.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"
#include "schema/records/transcript.h"
#include "schema/replies/sample_replies.h"

namespace reins::app {
namespace {

// A message's content is a string or a list of parts.
QString content_text(const Json& content) {
    if (!content.is_array()) return column_text(content);
    QString text;
    for (const Json& part : content) text += column_text(part.contains("text") ? part["text"] : part);
    return text;
}

bool is_chat(const Json& value) {
    return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& message) {
               return message.contains("role") && message.contains("content");
           });
}

void add_column(Sample& sample, const QString& name, const Json& value) {
    SampleColumn column{.name = name, .is_scalar = value.is_primitive()};
    if (name == kChatColumn && is_chat(value)) {
        QStringList turns;
        for (const Json& message : value) {
            const QString content = content_text(message["content"]);
            turns << column_text(message["role"]) + ": " + content;
            if (message["role"] == "user") sample.user_message = content;
        }
        column.text = turns.join('\n');
    } else {
        column.text = column_text(value);
    }
    if (value.is_number() || value.is_boolean())
        column.number = value.is_number() ? value.get<double>() : static_cast<double>(value.get<bool>());
    for (const auto& [reward, score] : sample.rewards) {
        if (name.startsWith(reward + '/')) column.reward = reward;
    }
    sample.columns.push_back(std::move(column));
}

void add_columns(Sample& sample, const Json& columns) {
    const size_t other = sample.pass == 0 ? 1 : 0;
    const char* prompt = kPassPromptColumns.at(other);
    const char* response = kPassResponseColumns.at(other);
    if (columns.contains(prompt) && columns.contains(response))
        sample.other_pass = {column_text(columns[prompt]), column_text(columns[response])};
    for (const auto& [name, value] : columns.items()) {
        const bool is_pass_text =
            std::ranges::count(kPassPromptColumns, name) + std::ranges::count(kPassResponseColumns, name) > 0;
        if (!sample.other_pass || !is_pass_text) add_column(sample, qt(name), value);
    }
}

// For a sample from the dataset, moves the columns that Reins added into the sample's fields.
void extract_offline_fields(Sample& sample, Json& columns) {
    const auto extract = [&](const char* name) {
        Json value = columns.value(name, Json());
        columns.erase(name);
        return value;
    };
    if (sample.id.endsWith("-chosen") || sample.id.endsWith("-rejected")) {
        sample.origin = extract(kPreferenceColumn) == "chosen" ? Origin::Chosen : Origin::Rejected;
        sample.margin = number_from_json(extract(kMarginColumn));
    } else {
        sample.origin = Origin::Example;
        sample.loss = number_from_json(extract("loss"));
    }
}

Sample from_record(SampleRecord record) {
    Sample sample{.id = qt(record.id),
                  .step = record.step,
                  .is_eval = record.split == "eval",
                  .rank = record.rank,
                  .prompt = qt(record.prompt),
                  .response = qt(record.turns.empty() ? record.response : transcript(record.turns)),
                  .finish = qt(record.finish),
                  .reward = record.reward,
                  .kl = record.kl,
                  .advantage = record.advantage,
                  .pass = record.pass,
                  .set = qt(record.set),
                  .group = record.group,
                  .row = record.row,
                  .conversation = to_conversation(record.turns, record.finish,
                                                  string_at(record.columns, kEpisodeFailureColumn))};
    if (record.finish == "given") extract_offline_fields(sample, record.columns);
    for (const auto& [name, value] : record.rewards) sample.rewards.emplace_back(qt(name), value);
    if (record.length) sample.length = static_cast<int>(*record.length);
    add_columns(sample, record.columns);
    return sample;
}

void add_alert_and_change_fields(RunEvent& event, const Json& record) {
    const auto text = [&](const char* key) {
        const Json value = record.value(key, Json());
        return value.is_string() ? qt(value.get<std::string>()) : QString();
    };
    event.setting = text(event.type == "change" ? "key" : "setting");
    event.metric = text("metric");
    event.reward = text("reward");
    event.rule = text("alert");
    event.value = number_from_json(record.value("value", Json()));
    event.since = number_at<int>(record, "since");
}

}  // namespace

Sample to_sample(const Json& record) {
    const auto row = record.get<index::RowFields>();
    Sample sample = from_record(sample_from_json(record));
    sample.ordinal = row.ordinal;
    sample.turn_count = row.turn_count;
    sample.call_count = row.call_count;
    // A row's chat may be truncated before its last message.
    if (const QString gist = qt(row.gist); !gist.isEmpty() && gist != sample.prompt)
        sample.user_message = gist;
    return sample;
}

QString column_text(const Json& value) {
    return value.is_string() ? qt(value) : qt(to_line(value)).trimmed();
}

bool add_event_line(RecordBatch& batch, std::string_view line) {
    const Json record = json_or_discarded(std::string(line));
    if (!record.is_object()) return false;
    try {
        batch.events.push_back({record.value("time", 0.0), record.value("step", 0),
                                qt(record.value("type", "")), qt(record.value("text", "")),
                                qt(record.value("state", "")), record.value("restart", 0),
                                record.value("pruned", -1)});
    } catch (const Json::exception&) {
        return false;
    }
    add_alert_and_change_fields(batch.events.back(), record);
    return true;
}

}  // namespace reins::app
