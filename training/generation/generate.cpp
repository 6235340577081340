#include "generation/generate.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include <numeric>

#include "generation/kv_cache.h"
#include "generation/sampling.h"
#include "text/stops.h"

namespace reins {
namespace {

class Stopping {
public:
    Stopping(const Model& model, const Tokenizer& tokenizer, const GenerationConfig& config)
        : tokenizer_(tokenizer),
          config_(config),
          tokens_(stop_token_set(model.info.end_tokens, tokenizer, config.stop_tokens)),
          token_tensor_(index_tensor({tokens_.begin(), tokens_.end()}, model.placement.device)) {}

    // [rows, vocabulary] probabilities to weights for the token at `position`.
    at::Tensor weights(const at::Tensor& logprobs, int position) const {
        if (position >= config_.min_new_tokens) return logprobs.exp();
        // Normalised again, since a near-certain stop token leaves the others nothing in float32.
        return logprobs.index_fill(1, token_tensor_, -INFINITY).softmax(1);
    }

    std::optional<Finish> finish(const Tokens& response, int limit) const {
        if (std::ranges::binary_search(tokens_, response.back())) return Finish::End;
        if (std::ssize(response) > config_.min_new_tokens && completes_stop_string(response))
            return Finish::Stop;
        return std::ssize(response) >= limit ? std::optional(Finish::Length) : std::nullopt;
    }

private:
    bool completes_stop_string(std::span<const TokenId> response) const {
        return std::ranges::any_of(config_.stop_strings, [&](const std::string& stop) {
            // Every token has a byte at least, so the string lies within this many.
            const auto tail = response.last(std::min(response.size(), stop.size() + 1));
            const auto occurrences = [&](std::span<const TokenId> tokens) {
                const std::string text = tokenizer_.decode(tokens, false);
                int count = 0;
                for (size_t at = text.find(stop); at != std::string::npos; at = text.find(stop, at + 1))
                    ++count;
                return count;
            };
            return occurrences(tail) > occurrences(tail.first(tail.size() - 1));
        });
    }

    const Tokenizer& tokenizer_;
    const GenerationConfig& config_;
    Tokens tokens_;
    at::Tensor token_tensor_;
};

}  // namespace

std::vector<Generation> generate(const Model& model, const Tokenizer& tokenizer,
                                 const GenerationConfig& config,
                                 std::span<const GenerationRequest> requests) {
    if (requests.empty()) return {};
    const c10::NoGradGuard no_gradient;
    const at::Device device = model.placement.device;
    const Stopping stopping(model, tokenizer, config);

    std::vector<Tokens> prompts;

    int64_t capacity = 0;
    for (const GenerationRequest& request : requests) {
        prompts.push_back(request.prompt);
        capacity = std::max(capacity, std::ssize(request.prompt) + request.limit);
    }
    const Packed packed = pack(prompts, device);
    const auto cache = std::make_shared<KvCache>(packed, model.info.layers, capacity);
    at::Tensor hidden =
        last_tokens(model.hidden_states({packed.tokens, packed.positions, cache}), packed.segments);

    std::vector<Generation> results(requests.size());
    std::vector<int64_t> active(requests.size());  // the request in each row of the cache
    std::iota(active.begin(), active.end(), 0);
    for (int position = 0;; ++position) {
        std::vector<Random> streams;
        streams.reserve(active.size());
        for (const int64_t i : active) {
            streams.push_back(Random(Draw::Token, {requests[i].stream, static_cast<uint64_t>(position)}));
        }
        const at::Tensor logprobs = model.output_head->logprobs(hidden, config.temperature);
        const at::Tensor drawn =
            draw_tokens(keep_likeliest(stopping.weights(logprobs, position), config.top_k, config.top_p),
                        std::move(streams));
        const std::vector<float> drawn_logprobs = to_floats(logprobs.gather(1, drawn.unsqueeze(1)));
        const at::Tensor tokens = drawn.cpu();

        std::vector<bool> finished;
        for (size_t row = 0; row < active.size(); ++row) {
            if (!std::isfinite(drawn_logprobs[row])) {
                throw std::runtime_error(
                    "The policy's probabilities are no longer finite. Lower optimizer.lr.");
            }
            Generation& result = results[active[row]];
            result.tokens.push_back(static_cast<TokenId>(tokens.const_data_ptr<int64_t>()[row]));
            result.logprobs.push_back(drawn_logprobs[row]);
            const std::optional<Finish> finish = stopping.finish(result.tokens, requests[active[row]].limit);
            if (finish) result.finish = *finish;
            finished.push_back(finish.has_value());
        }

        std::vector<int64_t> remaining;
        std::vector<int64_t> next_tokens;
        for (const int64_t row : cache->drop(finished)) {
            remaining.push_back(active[row]);
            next_tokens.push_back(results[active[row]].tokens.back());
        }
        if (remaining.empty()) return results;
        active = std::move(remaining);
        hidden = model.hidden_states({index_tensor(next_tokens, device), cache->advance(), cache});
    }
}

}  // namespace reins
