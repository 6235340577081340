// Passes the form's unsaved configuration to `reins`.
#pragma once

#include "app/backend/backend_call.h"
#include "base/json/json.h"

namespace reins::app {

// Runs `reins COMMAND FILE OPTIONS` on a temporary copy of the document. See BackendCall for `context`.
// Files that the document names are copied to a remote host.
void call_with_document(const Host& host, QObject* context, const QStringList& command, const Json& document,
                        const QStringList& options, const std::function<void(const BackendReply&)>& done,
                        const ProcessHook& hook = {});

// The `--sweep` options for ConfigDraft::sweep().
QStringList sweep_options(const Json& sweep);

}  // namespace reins::app
