// From a line of JSON to the window's records.
#pragma once

#include <string_view>

#include "app/run/run_records.h"
#include "schema/records/records.h"

namespace reins::app {

// False, and the batch is as it was, if the text is no event.
bool add_event_line(RecordBatch& batch, std::string_view line);

// From a sample's record, or a row of the sample service. Throws Json::exception on a wrong type.
Sample to_sample(const Json& record);

// A text as itself, and any other value as JSON.
QString column_text(const Json& value);

}  // namespace reins::app
