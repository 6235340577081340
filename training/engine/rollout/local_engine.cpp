#include "engine/rollout/local_engine.h"

#include <c10/core/GradMode.h>

#include "base/random.h"
#include "engine/rollout/model_runner.h"
#include "engine/rollout/stopping.h"

namespace reins {
namespace {

struct Weights {
    const Model* policy = nullptr;
    const ValueHead* value_head = nullptr;
};

ModelRunner::Limits runner_limits(std::span<const SequenceBounds> bounds, const GenerationConfig& config,
                                  const Model& model, const LocalEngineOptions& options) {
    const PoolNeeds needs = pool_needs(bounds, *options.max_rows);
    const int64_t max_tokens = config.cache_tokens ? *config.cache_tokens : options.cache_tokens;
    return {choose_pool_pages(model, needs, max_tokens, std::min(*options.max_rows, std::ssize(bounds))),
            needs.longest, *options.steps_per_sync};
}

class LocalSession : public RolloutSession {
public:
    // Every optional in `options` must be set. `graphs` may be null. Sets `is_open` while it exists.
    LocalSession(std::span<const SequenceBounds> bounds, GenerationConfig config, Weights weights,
                 const Tokenizer& tokenizer, const LocalEngineOptions& options, Graphs* graphs, bool& is_open)
        : config_(std::move(config)),
          weights_(weights),
          stopping_(weights.policy->info.eos_token_ids, tokenizer, config_),
          limits_(runner_limits(bounds, config_, *weights.policy, options)),
          scheduler_(limits_.pages, limits_.row_pages, *options.max_rows),
          runner_(*weights.policy, weights.value_head,
                  {config_.temperature, config_.top_k, config_.top_p,
                   index_tensor({stopping_.stop_tokens().begin(), stopping_.stop_tokens().end()},
                                weights.policy->placement.device)},
                  limits_, graphs),
          is_open_(is_open) {
        is_open_ = true;
    }
    LocalSession(const LocalSession&) = delete;
    LocalSession& operator=(const LocalSession&) = delete;
    ~LocalSession() override { is_open_ = false; }

    int64_t submit(GenerationRequest request) override {
        const int64_t id = scheduler_.add(request.prompt, request.max_new_tokens);
        sequences_.push_back(
            {std::move(request.prompt), request.max_new_tokens, request.seed, request.keeps_cache});
        return id;
    }

    void resume(int64_t id, Continuation continuation) override {
        scheduler_.resume(id, std::ssize(continuation.appended), continuation.max_new_tokens);
        Sequence& sequence = sequences_[id];
        sequence.tokens.insert(sequence.tokens.end(), continuation.appended.begin(),
                               continuation.appended.end());
        sequence.max_new_tokens = continuation.max_new_tokens;
        sequence.seed = continuation.seed;
    }

    void release(int64_t id) override {
        scheduler_.release(id);
        sequences_[id] = {};
    }

    bool is_busy() const override { return scheduler_.is_busy(); }
    int64_t computed_tokens() const override { return computed_tokens_; }

    std::chrono::milliseconds idle(std::chrono::milliseconds patience) override {
        if (is_busy()) return {};
        Gatherer* gatherer = weights_.policy->gatherer.get();
        const auto peers = gatherer != nullptr ? gatherer->serve_peers() : Gatherer::Peers::Independent;
        if (peers == Gatherer::Peers::Served) return {};
        // A peer whose tool answers cannot decode until this rank's next call.
        return peers == Gatherer::Peers::Idle ? std::min(patience, std::chrono::milliseconds(5)) : patience;
    }

    std::vector<Finished> run_burst() override {
        if (!is_busy()) return {};
        const c10::NoGradGuard no_grad;
        const std::vector<DecodeRow> appended = cache_admitted(scheduler_.schedule(limits_.steps));

        const std::vector<int64_t> running(scheduler_.running().begin(), scheduler_.running().end());
        int64_t steps = 1;
        for (const int64_t id : running)
            steps = std::clamp(sequences_[id].remaining_tokens(), steps, limits_.steps);
        std::vector<DecodeRow> rows;
        rows.reserve(running.size());
        for (const int64_t id : running) rows.push_back(decode_row(id, steps));
        const std::vector<std::vector<SampledToken>> outputs = runner_.decode(std::move(rows), appended);

        std::vector<Finished> finished;
        for (size_t row = 0; row < running.size(); ++row) {
            const int64_t id = running[row];
            if (!append_tokens(id, outputs[row])) continue;
            finished.push_back({id, std::exchange(sequences_[id].turn, {})});
            scheduler_.park(id);
            if (!sequences_[id].keeps_cache) release(id);
        }
        return finished;
    }

private:
    struct Sequence {
        Tokens tokens;  // all so far, with the prompt
        int max_new_tokens = 0;
        uint64_t seed = 0;
        bool keeps_cache = false;
        Generation turn;

        int64_t remaining_tokens() const { return max_new_tokens - std::ssize(turn.tokens); }
    };

    // Caches all of each sequence's tokens but the last, which is the decode step's input. Returns the tokens
    // that follow a kept cache, for the decode step to compute.
    std::vector<DecodeRow> cache_admitted(const std::vector<Scheduler::Admission>& admissions) {
        std::vector<Prefill> prefills;
        std::vector<DecodeRow> appended;
        for (const auto& [id, caches_prompt, cached] : admissions) {
            Sequence& sequence = sequences_[id];
            const int64_t prompt_length = scheduler_.prompt_length(id);
            if (cached > 0) {
                const std::vector<int> pages = scheduler_.pages_of(id);
                for (int64_t at = prompt_length + cached; at < std::ssize(sequence.tokens) - 1; ++at)
                    appended.push_back(
                        {sequence.tokens[at], prompt_length, pages, {{at, scheduler_.slot_of(id, at)}}});
                continue;
            }
            sequence.turn.was_preempted = std::ssize(sequence.tokens) > prompt_length + 1;
            if (!sequence.turn.was_preempted && !caches_prompt) continue;
            // After an eviction one packed pass is the fastest. It recomputes the prompt to attend to it, but
            // does not store it again if it is still cached.
            Prefill& prefill = prefills.emplace_back(prefill_of(id));
            if (!caches_prompt) std::fill_n(prefill.slots.begin(), prompt_length, kScratchSlot);
            computed_tokens_ += std::ssize(prefill.tokens);
        }
        runner_.prefill(prefills);
        computed_tokens_ += std::ssize(appended);
        return appended;
    }

    Prefill prefill_of(int64_t id) const {
        const Tokens& tokens = sequences_[id].tokens;
        Prefill inputs{Tokens(tokens.begin(), tokens.end() - 1)};
        for (int64_t position = 0; position < std::ssize(tokens) - 1; ++position)
            inputs.slots.push_back(scheduler_.slot_of(id, position));
        return inputs;
    }

    DecodeRow decode_row(int64_t id, int64_t steps) const {
        const Sequence& sequence = sequences_[id];
        const int64_t remaining = sequence.remaining_tokens();
        DecodeRow row{sequence.tokens.back(), scheduler_.prompt_length(id), scheduler_.pages_of(id)};
        for (int64_t step = 0; step < steps; ++step) {
            // A row at its limit repeats its last position, so it stays within its pages and the context.
            // Those tokens are discarded, and must not overwrite the cache that a later turn reads.
            const int64_t ahead = std::min(step, remaining - 1);
            const int64_t index = std::ssize(sequence.turn.tokens) + ahead;
            const int64_t position = std::ssize(sequence.tokens) - 1 + ahead;
            row.steps.push_back(
                {position, step < remaining ? scheduler_.slot_of(id, position) : kScratchSlot,
                 Random(RandomPurpose::Token, {sequence.seed, static_cast<uint64_t>(index)}).state(),
                 index < config_.min_new_tokens});
        }
        return row;
    }

    // Appends the sampled tokens. Returns whether the turn has finished.
    bool append_tokens(int64_t id, const std::vector<SampledToken>& outputs) {
        Sequence& sequence = sequences_[id];
        Generation& turn = sequence.turn;
        for (const SampledToken& token : outputs) {
            if (!std::isfinite(token.logprob))
                throw std::runtime_error(
                    "The policy's probabilities are no longer finite. Lower optimizer.lr.");
            scheduler_.add_token(id);
            ++computed_tokens_;
            sequence.tokens.push_back(token.token);
            turn.tokens.push_back(token.token);
            turn.logprobs.push_back(token.logprob);
            turn.entropy.push_back(token.entropy);
            if (weights_.value_head != nullptr) turn.values.push_back(token.value);
            if (const std::optional<FinishReason> finish =
                    stopping_.finish(turn.tokens, sequence.max_new_tokens)) {
                turn.finish = *finish;
                return true;
            }
        }
        return false;
    }

    static constexpr int64_t kScratchSlot = kScratchPage * kPageTokens;

    GenerationConfig config_;
    Weights weights_;
    StoppingCriteria stopping_;
    ModelRunner::Limits limits_;
    Scheduler scheduler_;
    ModelRunner runner_;
    bool& is_open_;
    std::vector<Sequence> sequences_;
    int64_t computed_tokens_ = 0;
};

class LocalEngine : public RolloutEngine {
public:
    LocalEngine(Tokenizer tokenizer, const LocalEngineOptions& options)
        : tokenizer_(std::move(tokenizer)), options_(options) {}

    void set_weights(const Model& policy, const ValueHead* value_head) override {
        TORCH_CHECK(!has_session_, "The weights cannot change during a session.");
        weights_ = {&policy, value_head};
        const Placement& placement = policy.placement;
        const bool on_cpu = placement.device.is_cpu();
        options_.max_rows = options_.max_rows.value_or(max_decode_rows(on_cpu));
        options_.steps_per_sync = options_.steps_per_sync.value_or(on_cpu ? 1 : 8);
        if (!graphs_ && placement.backend().uses_graphs() && !(policy.gatherer && options_.gathers_by_layer))
            graphs_.emplace(placement.device);
    }

    std::unique_ptr<RolloutSession> start(std::span<const SequenceBounds> bounds,
                                          const GenerationConfig& config) override {
        TORCH_CHECK(!has_session_, "Two sessions cannot share the engine's CUDA graphs.");
        return std::make_unique<LocalSession>(bounds, config, weights_, tokenizer_, options_,
                                              graphs_ ? &*graphs_ : nullptr, has_session_);
    }

private:
    Tokenizer tokenizer_;
    LocalEngineOptions options_;
    Weights weights_;
    std::optional<Graphs> graphs_;
    bool has_session_ = false;
};

}  // namespace

std::unique_ptr<RolloutEngine> make_local_engine(Tokenizer tokenizer, const LocalEngineOptions& options) {
    return std::make_unique<LocalEngine>(std::move(tokenizer), options);
}

}  // namespace reins
