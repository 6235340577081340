#include "app/samples/full_sample.h"

#include "app/backend/document_fields.h"
#include "app/run/record_parsing.h"
#include "app/samples/sample_service.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

Json row_of_record(const Json& record) {
    Json columns = json_at(record, "columns").is_object() ? record["columns"] : Json::object();
    Json prompt = columns.value(kChatColumn, json_at(record, "prompt"));
    if (columns.contains(kRawPromptColumn))
        (prompt.is_array() && !prompt.empty() ? prompt.back()["content"] : prompt) =
            columns[kRawPromptColumn];
    Json row = {{"prompt", std::move(prompt)}};
    for (const auto& [name, value] : columns.items()) {
        const bool is_added = name == kChatColumn || name == kRawPromptColumn ||
                              name.find('/') != std::string::npos || name == kPassPromptColumns[1] ||
                              name == kPassResponseColumns[1];
        if (!is_added && name != "messages") row.emplace(name, Json(value));
    }
    return row;
}

std::shared_ptr<FullSample> to_full_sample(const index::SampleReply& reply) {
    const Json& record = reply.record;
    auto full = std::make_shared<FullSample>(
        FullSample{.sample = to_sample(record),
                   .tokens = to_token_stats(reply.tokens, reply.token_texts, qt(reply.why_no_tokens)),
                   .prompt_key = record.get<index::RowFields>().prompt_key,
                   .row = row_of_record(record),
                   .counterpart_id = string_at(reply.partner, "id") + string_at(reply.other_pass, "id")});
    for (const Json& row : reply.group) full->group.push_back(to_sample(row));
    return full;
}

void request_record(SampleService& service, QObject* context, const QString& id,
                    const std::function<void(std::shared_ptr<FullSample>)>& done, const OnFailure& failed) {
    service.query(context, index::SampleRequest{.sample = id.toStdString()}, &to_full_sample, done, failed);
}

}  // namespace

void request_full_sample(SampleService& service, QObject* context, const QString& id,
                         const std::function<void(const SharedSample&)>& done, const OnFailure& failed) {
    const auto complete = [&service, context, done, failed](const std::shared_ptr<FullSample>& full) {
        if (full->counterpart_id.isEmpty()) return done(full);
        const auto join = [full, done](std::shared_ptr<FullSample> other) {
            full->counterpart = std::move(other);
            done(full);
        };
        request_record(service, context, full->counterpart_id, join, failed);
    };
    request_record(service, context, id, complete, failed);
}

}  // namespace reins::app
