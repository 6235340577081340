// Parses JSON events and samples into the window's record types.
#pragma once

#include <string_view>

#include "app/run/run_records.h"
#include "schema/records/records.h"

namespace reins::app {

// Returns false and leaves the batch unchanged if the line is not an event.
bool add_event_line(RecordBatch& batch, std::string_view line);

// Accepts a sample record or a row of the sample service. Throws Json::exception on a wrong type.
Sample to_sample(const Json& record);

// A string as it is, and any other value as JSON.
QString column_text(const Json& value);

}  // namespace reins::app
