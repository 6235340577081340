// One sample with its tokens, its group, and its counterpart: the other side of its pair, or its other pass.
#pragma once

#include <functional>
#include <memory>

#include "app/backend/background.h"
#include "app/run/run_records.h"
#include "app/tokens/token_stats.h"

namespace reins::app {

class SampleService;

struct FullSample {
    Sample sample;
    TokenStats tokens;
    std::vector<Sample> group;  // includes this sample
    std::string prompt_key;
    Json row;                // prompt and columns before any template, as `reins generate` accepts them
    QString counterpart_id;  // empty if there is none, or none yet
    std::shared_ptr<const FullSample> counterpart;
};

using SharedSample = std::shared_ptr<const FullSample>;

// Calls back only if `context` still exists.
void request_full_sample(SampleService& service, QObject* context, const QString& id,
                         const std::function<void(const SharedSample&)>& done, const OnFailure& failed);

}  // namespace reins::app
