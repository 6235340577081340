#include "engine/rollout/local_engine.h"

#include <c10/core/GradMode.h>

#include "base/random.h"
#include "engine/rollout/model_runner.h"
#include "engine/rollout/stopping.h"

namespace reins {
namespace {

struct Submission {
    int64_t first_id = 0;
    std::vector<GenerationRequest> requests;
    GenerationConfig config;
};

struct Weights {
    const Model* policy = nullptr;
    const ValueHead* value_head = nullptr;
};

ModelRunner::Limits runner_limits(const Submission& submission, const Model& model,
                                  const LocalEngineOptions& options) {
    const int64_t rows = std::min(*options.max_rows, std::ssize(submission.requests));
    const PoolNeeds needs = pool_needs(submission.requests, rows);
    const std::optional<int> setting = submission.config.cache_tokens;
    return {choose_pool_pages(model, needs, setting ? *setting : options.cache_tokens, rows), needs.longest,
            *options.steps_per_sync};
}

// Generates one submission, from allocating its KV pool to its last token.
class Session {
public:
    // Every optional in `options` must be set. `graphs` may be null.
    Session(Submission submission, Weights weights, const Tokenizer& tokenizer,
            const LocalEngineOptions& options, Graphs* graphs)
        : submission_(std::move(submission)),
          has_values_(weights.value_head != nullptr),
          stopping_(weights.policy->info.eos_token_ids, tokenizer, config_),
          limits_(runner_limits(submission_, *weights.policy, options)),
          scheduler_(requests_, limits_.pages, *options.max_rows),
          runner_(*weights.policy, weights.value_head,
                  {config_.temperature, config_.top_k, config_.top_p,
                   index_tensor({stopping_.stop_tokens().begin(), stopping_.stop_tokens().end()},
                                weights.policy->placement.device)},
                  limits_, graphs),
          results_(requests_.size()) {}

    bool is_done() const { return scheduler_.is_done(); }

    std::vector<RolloutEngine::Finished> run_burst() {
        std::vector<Prefill> prefills;
        for (const Scheduler::Admission& admission : scheduler_.schedule(limits_.steps)) {
            Generation& result = results_[admission.sequence];
            result.was_preempted = !result.tokens.empty();
            if (Prefill prefill = prefill_for(admission); !prefill.tokens.empty())
                prefills.push_back(std::move(prefill));
        }
        runner_.prefill(prefills);

        const std::vector<int64_t> running = scheduler_.running();
        int64_t steps = 1;
        for (const int64_t i : running)
            steps = std::clamp(requests_[i].max_new_tokens - std::ssize(results_[i].tokens), steps,
                               limits_.steps);
        std::vector<DecodeRow> rows;
        rows.reserve(running.size());
        for (const int64_t i : running) rows.push_back(decode_row(i, steps));
        const std::vector<std::vector<SampledToken>> outputs = runner_.decode(rows);

        std::vector<RolloutEngine::Finished> finished;
        for (size_t row = 0; row < running.size(); ++row) {
            if (!append_tokens(running[row], outputs[row])) continue;
            scheduler_.free_sequence(running[row]);
            finished.push_back({submission_.first_id + running[row], std::move(results_[running[row]])});
        }
        return finished;
    }

private:
    // Prefills all tokens so far except the last, which is the decode step's input. A preempted sequence
    // recomputes its prompt to attend to it, but does not store it again if it is still cached.
    Prefill prefill_for(const Scheduler::Admission& admission) const {
        const int64_t i = admission.sequence;
        const Tokens& generated = results_[i].tokens;
        if (generated.empty() && !admission.caches_prompt) return {};
        Prefill prefill{requests_[i].prompt};
        prefill.tokens.insert(prefill.tokens.end(), generated.begin(), generated.end());
        prefill.tokens.pop_back();
        for (int64_t position = 0; position < std::ssize(prefill.tokens); ++position) {
            const bool is_cached = position < scheduler_.prompt_length(i) && !admission.caches_prompt;
            prefill.slots.push_back(is_cached ? kScratchPage * kPageTokens : scheduler_.slot_of(i, position));
        }
        return prefill;
    }

    DecodeRow decode_row(int64_t i, int64_t steps) const {
        const GenerationRequest& request = requests_[i];
        const Tokens& generated = results_[i].tokens;
        DecodeRow row{generated.empty() ? request.prompt.back() : generated.back(),
                      scheduler_.prompt_length(i), scheduler_.pages_of(i)};
        for (int64_t step = 0; step < steps; ++step) {
            // A row at its limit repeats its last position, so it stays within its pages and the context.
            // Those tokens are discarded.
            const int64_t index = std::min<int64_t>(std::ssize(generated) + step, request.max_new_tokens - 1);
            const int64_t position = row.prompt_length + index;
            row.steps.push_back(
                {position, scheduler_.slot_of(i, position),
                 Random(RandomPurpose::Token, {request.seed, static_cast<uint64_t>(index)}).state(),
                 index < config_.min_new_tokens});
        }
        return row;
    }

    // Appends the sampled tokens. Returns whether the response has finished.
    bool append_tokens(int64_t i, const std::vector<SampledToken>& outputs) {
        Generation& result = results_[i];
        for (const SampledToken& token : outputs) {
            if (!std::isfinite(token.logprob))
                throw std::runtime_error(
                    "The policy's probabilities are no longer finite. Lower optimizer.lr.");
            scheduler_.add_token(i);
            result.tokens.push_back(token.token);
            result.logprobs.push_back(token.logprob);
            result.entropy.push_back(token.entropy);
            if (has_values_) result.values.push_back(token.value);
            if (const std::optional<FinishReason> finish =
                    stopping_.finish(result.tokens, requests_[i].max_new_tokens)) {
                result.finish = *finish;
                return true;
            }
        }
        return false;
    }

    Submission submission_;
    const std::vector<GenerationRequest>& requests_ = submission_.requests;
    const GenerationConfig& config_ = submission_.config;
    bool has_values_;
    StoppingCriteria stopping_;
    ModelRunner::Limits limits_;
    Scheduler scheduler_;
    ModelRunner runner_;
    std::vector<Generation> results_;
};

class LocalEngine : public RolloutEngine {
public:
    LocalEngine(Tokenizer tokenizer, const LocalEngineOptions& options)
        : tokenizer_(std::move(tokenizer)), options_(options) {}

    void set_weights(const Model& policy, const ValueHead* value_head) override {
        TORCH_CHECK(!session_ && queued_.empty(), "The weights cannot change while requests are unfinished.");
        weights_ = {&policy, value_head};
        const Placement& placement = policy.placement;
        const bool on_cpu = placement.device.is_cpu();
        options_.max_rows = options_.max_rows.value_or(max_decode_rows(on_cpu));
        options_.steps_per_sync = options_.steps_per_sync.value_or(on_cpu ? 1 : 8);
        if (!graphs_ && placement.backend().uses_graphs() && !(policy.gatherer && options_.gathers_by_layer))
            graphs_.emplace(placement.device);
    }

    int64_t submit(std::vector<GenerationRequest> requests, const GenerationConfig& config) override {
        const int64_t first = std::exchange(next_id_, next_id_ + std::ssize(requests));
        if (!requests.empty()) queued_.push_back({first, std::move(requests), config});
        return first;
    }

    std::vector<Finished> collect() override {
        const c10::NoGradGuard no_grad;
        if (!session_ && queued_.empty()) return {};
        if (!session_) {
            session_.emplace(std::move(queued_.front()), weights_, tokenizer_, options_,
                             graphs_ ? &*graphs_ : nullptr);
            queued_.pop_front();
        }
        std::vector<Finished> finished;
        while (finished.empty()) finished = session_->run_burst();
        if (session_->is_done()) session_.reset();
        return finished;
    }

private:
    Tokenizer tokenizer_;
    LocalEngineOptions options_;
    Weights weights_;
    std::optional<Graphs> graphs_;
    std::deque<Submission> queued_;
    std::optional<Session> session_;
    int64_t next_id_ = 0;
};

}  // namespace

std::unique_ptr<RolloutEngine> make_local_engine(Tokenizer tokenizer, const LocalEngineOptions& options) {
    return std::make_unique<LocalEngine>(std::move(tokenizer), options);
}

}  // namespace reins
