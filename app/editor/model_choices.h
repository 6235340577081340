// Suggestions for a model field: finished and queued runs, cached models and nearby folders.
#pragma once

#include <QObject>
#include <functional>
#include <vector>

#include "app/backend/host.h"
#include "schema/settings/settings.h"

namespace reins::app {

struct ModelChoice {
    QString title;
    QString value;
};

struct ModelChoices {
    std::vector<ModelChoice> runs;
    std::vector<ModelChoice> pending;  // queued or still training
    std::vector<ModelChoice> cached;
    std::vector<ModelChoice> folders;  // in the working folder, or in its `models` subfolder
    QString cache_failure;
};

// Lists only the models that the setting accepts. Calls `done` asynchronously, if `context` still exists.
void list_model_choices(const Host& host, QObject* context, const Setting& setting,
                        const std::string& algorithm, const std::function<void(const ModelChoices&)>& done);

}  // namespace reins::app
