// From a line of JSON to the window's records.
#pragma once

#include <string>

#include "app/run_records.h"
#include "contract/records.h"

namespace reins::app {

// Parses a record, or a socket message that ends with one, and skips a sample's per-token lists unread:
// "tokens" then holds only their "count". The result is not an object if the line is damaged.
Json parse_without_tokens(const std::string& line);

// False if the record is not of the stream's shape.
bool add_record(RecordBatch& batch, Stream stream, const Json& record);

// From a sample's record, or a row of the sample service. Throws Json::exception on a wrong type.
Sample to_sample(const Json& record);

// A text as itself, and any other value as JSON.
QString column_text(const Json& value);

}  // namespace reins::app
