// One sample with its tokens, its group, and the other text of its pair or its other pass.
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
    TokenFigures tokens;
    std::vector<Sample> group;  // itself included
    Json prompt_key;
    Json row;                // its prompt and columns before any template, as `reins generate` takes them
    QString counterpart_id;  // empty if there is none, or none yet
    std::shared_ptr<const FullSample> counterpart;
};

using SharedSample = std::shared_ptr<const FullSample>;

// Replies unless `context` is gone.
void ask_full_sample(SampleService& service, QObject* context, const QString& id,
                     const std::function<void(const SharedSample&)>& done, const OnFailure& failed);

}  // namespace reins::app
