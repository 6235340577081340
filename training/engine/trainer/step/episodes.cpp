#include "engine/trainer/step/episodes.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/trainer/step/stopwatch.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using std::chrono::milliseconds;

// A shorter wait does not become a phase, so that it neither flickers nor floods the timeline.
constexpr milliseconds kShowWaitAfter(100);

template <typename Item>
void extend(std::vector<Item>& to, const std::vector<Item>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

void append_to_response(Trajectory& trajectory, const Tokens& tokens, bool is_sampled) {
    extend(trajectory.response, tokens);
    trajectory.loss_mask.resize(trajectory.response.size(), is_sampled);
}

int remaining_budget(const PlayedSample& sample) {
    return sample.limit - static_cast<int>(sample.trajectory.response.size());
}

class EpisodeLoop {
public:
    EpisodeLoop(const EpisodePlan& plan, const Config& config, RolloutEngine& engine,
                Environment& environment)
        : plan_(plan),
          config_(config),
          engine_(engine),
          environment_(environment),
          played_{std::vector<PlayedEpisode>(plan.prompts.size())},
          progress_(plan.prompts.size()),
          unfinished_(std::ssize(plan.prompts)) {}

    PlayedEpisodes run() {
        if (environment_.continues()) session_ = engine_.start(bounds_of_episodes(), config_.generation);
        for (EpisodeId episode = 0; episode < std::ssize(plan_.prompts); ++episode) {
            environment_.seed(episode, plan_.seed(episode, 0));
            environment_.start(episode, plan_.prompts[episode]);
        }
        while (unfinished_ > 0) {
            std::vector<Observation> observations = environment_.poll(milliseconds(0));
            if (observations.empty() && !is_decoding()) observations = wait_for_observations();
            for (Observation& observation : observations) observe(std::move(observation));
            submit_prompts();
            if (!is_decoding()) continue;
            for (const auto& [sequence, generation] : session_->run_burst())
                finish_turn(episode_of_sequence_.at(sequence), generation);
        }
        return std::move(played_);
    }

private:
    struct Progress {
        int turns = 0;
        std::optional<int64_t> sequence;  // in the session, if it keeps its cache between turns
    };

    bool is_decoding() const { return session_ && session_->is_busy(); }
    PlayedSample& sample_of(EpisodeId episode) { return played_.episodes.at(episode).samples.back(); }
    uint64_t next_seed(EpisodeId episode) { return plan_.seed(episode, progress_[episode].turns++); }

    std::vector<Observation> wait_for_observations() {
        heartbeat::ToolWait wait;
        Stopwatch stopwatch;
        const auto shown_from = std::chrono::steady_clock::now() + kShowWaitAfter;
        std::vector<Observation> observations;
        while (observations.empty()) {
            throw_if_interrupted();
            observations = environment_.poll(session_ ? session_->idle(kShowWaitAfter) : kShowWaitAfter);
            if (observations.empty() && std::chrono::steady_clock::now() >= shown_from)
                wait.show(environment_.slowest_tool());
        }
        played_.waiting_seconds += stopwatch.lap();
        return observations;
    }

    void observe(Observation observation) {
        const EpisodeId episode = observation.episode;
        PlayedEpisode& played = played_.episodes.at(episode);
        if (observation.kind == Observation::Kind::Prompt) {
            unsubmitted_.insert(episode);
            return begin_sample(episode, std::move(observation.prompt));
        }
        if (played.samples.empty()) begin_sample(episode, plan_.prompts[episode]);
        const Progress& progress = progress_[episode];
        PlayedSample& sample = sample_of(episode);
        append_to_response(sample.trajectory, observation.tokens, false);
        extend(sample.trajectory.turns, observation.turns);
        if (observation.kind == Observation::Kind::Continue) {
            return session_->resume(
                progress.sequence.value(),
                {std::move(observation.tokens), remaining_budget(sample), next_seed(episode)});
        }
        if (progress.sequence) session_->release(*progress.sequence);
        // The policy finished its turn, but the results did not fit.
        if (observation.finish == "length" && sample.finish != "length" && observation.tokens.empty() &&
            !sample.trajectory.turns.empty())
            sample.trajectory.turns.back().overflowed = true;
        if (!observation.finish.empty()) sample.finish = std::move(observation.finish);
        played.samples.front().prompt.columns.update(observation.first_columns);
        played.reward = std::move(observation.reward);
        played.instance = std::move(observation.instance);
        played.cause = std::move(observation.cause);
        --unfinished_;
    }

    void begin_sample(EpisodeId episode, Prompt prompt) {
        std::vector<PlayedSample>& samples = played_.episodes[episode].samples;
        const int limit = plan_.response_limit(episode, static_cast<int>(samples.size()), prompt);
        Trajectory trajectory{prompt.tokens};
        samples.push_back({.prompt = std::move(prompt), .trajectory = std::move(trajectory), .limit = limit});
    }

    // Sequences that continue join one session as they come. Those of a single turn get a session for each
    // pass, whose KV pool then fits their prompts exactly.
    void submit_prompts() {
        const bool continues = environment_.continues();
        if (unsubmitted_.empty() || (!continues && is_decoding())) return;
        std::vector<GenerationRequest> requests;
        for (const EpisodeId episode : unsubmitted_) {
            const PlayedSample& sample = sample_of(episode);
            requests.push_back({sample.prompt.tokens, sample.limit, next_seed(episode), continues});
        }
        if (!continues) {
            session_.reset();
            episode_of_sequence_.clear();
            session_ = engine_.start(bounds_of(requests), config_.generation);
        }
        auto request = requests.begin();
        for (const EpisodeId episode : std::exchange(unsubmitted_, {})) {
            if (continues) progress_[episode].sequence = std::ssize(episode_of_sequence_);
            session_->submit(std::move(*request++));
            episode_of_sequence_.push_back(episode);
        }
    }

    // The session starts before the environment has given any prompt.
    std::vector<SequenceBounds> bounds_of_episodes() const {
        const bool keeps_prompts = !config_.environment || !config_.environment->has_instances();
        const std::vector<Prompt>& prompts = plan_.prompts;
        std::vector<SequenceBounds> bounds;
        bounds.reserve(prompts.size());
        for (EpisodeId i = 0; i < std::ssize(prompts); ++i) {
            bounds.push_back(
                {.prompt_tokens = std::max<int64_t>(plan_.longest_prompt, std::ssize(prompts[i].tokens)),
                 .response_tokens = plan_.response_limit(i, 0, prompts[i]),
                 .shares_prompt = keeps_prompts && i > 0 && prompts[i].tokens == prompts[i - 1].tokens,
                 .keeps_cache = true});
        }
        return bounds;
    }

    void finish_turn(EpisodeId episode, const Generation& generation) {
        PlayedSample& sample = sample_of(episode);
        append_to_response(sample.trajectory, generation.tokens, true);
        extend(sample.trajectory.sampler_logprobs, generation.logprobs);
        extend(sample.entropy, generation.entropy);
        extend(sample.values, generation.values);
        sample.was_preempted = sample.was_preempted || generation.was_preempted;
        sample.finish = name_of(generation.finish);
        environment_.step(episode, {generation.tokens, sample.finish, remaining_budget(sample)});
    }

    const EpisodePlan& plan_;
    const Config& config_;
    RolloutEngine& engine_;
    Environment& environment_;
    PlayedEpisodes played_;
    std::vector<Progress> progress_;
    int64_t unfinished_;
    std::set<EpisodeId> unsubmitted_;  // ordered, so that a group's samples are adjacent
    std::unique_ptr<RolloutSession> session_;
    std::vector<EpisodeId> episode_of_sequence_;
};

}  // namespace

PlayedEpisodes play_episodes(const EpisodePlan& plan, const Config& config, RolloutEngine& engine,
                             Environment& environment) {
    return EpisodeLoop(plan, config, engine, environment).run();
}

}  // namespace reins
