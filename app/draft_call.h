// Hands a configuration that exists only in the form to `reins`.
#pragma once

#include "app/backend_call.h"
#include "contract/json.h"

namespace reins::app {

// Runs `reins COMMAND FILE OPTION` on a temporary copy of the document. See BackendCall for `context`.
void call_with_document(QObject* context, const QString& command, const Json& document, const QString& option,
                        const std::function<void(const BackendReply&)>& done);

}  // namespace reins::app
