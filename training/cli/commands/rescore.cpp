// `reins rescore`: sends stored samples through a `reins score` child process.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <memory>

#include "analysis/index/record_reader.h"
#include "analysis/samples/related_samples.h"
#include "base/json/json_lines.h"
#include "base/process/pipes.h"
#include "base/process/subprocess.h"
#include "cli/commands.h"
#include "cli/commands/sample_flags.h"
#include "cli/subcommands.h"
#include "schema/config/config.h"
#include "schema/config/migration.h"
#include "schema/messages/rank_messages.h"
#include "schema/replies/probe_replies.h"
#include "schema/replies/request_fields.h"

namespace reins {
namespace {

struct RescoreFlags {
    std::string run;
    std::optional<std::string> config;
    std::vector<std::string> assignments;
    SampleQueryFlags query;
    bool trusts = false;
};

// The child exits when its input closes, so also if this process is killed. It inherits standard error.
class ScoringProcess {
public:
    ScoringProcess(const std::string& config, const std::vector<std::string>& assignments, bool trusts) {
        std::vector<std::string> arguments = {program_path("reins").string(), "score", config};
        if (trusts) arguments.emplace_back("--trust");
        for (const std::string& assignment : assignments)
            arguments.insert(arguments.end(), {"--set", assignment});
        SocketPair sockets = make_socket_pair();
        connection_.emplace(std::move(sockets.ours));
        process_ = Subprocess(std::move(arguments), {.descriptors = {{STDIN_FILENO, sockets.theirs.get()},
                                                                     {STDOUT_FILENO, sockets.theirs.get()}}});
    }
    ScoringProcess(const ScoringProcess&) = delete;
    ScoringProcess& operator=(const ScoringProcess&) = delete;
    ~ScoringProcess() { finish(); }

    // Returns nothing if the child has exited.
    std::optional<Json> score(const Json& request) {
        return connection_->send(request) ? connection_->receive() : std::nullopt;
    }

    // Closes the connection, waits for the child and returns its exit status.
    int finish() {
        connection_.reset();
        const int status = process_.wait();
        return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }

private:
    std::optional<LineConnection> connection_;
    Subprocess process_;
};

// The name under which the run recorded its environment's own reward, or "".
std::string environment_reward_name(const RunFolder& run) {
    const Json config = read_json_file(run.config());
    for (const Json& reward : index::field_of(config, "rewards")) {
        if (reward_spec_of(reward).comes_from_environment()) return reward.value("name", "");
    }
    return "";
}

// The episode is over, so the environment's reward is the recorded one.
Json scoring_request(const Json& record, const std::string& environment_reward) {
    const Json& columns = index::field_of(record, "columns");
    Json request = columns.is_object() ? columns : Json::object();
    for (const char* field : {"prompt", "response"})
        request[field] = index::string_field(record, field).value_or("");
    request["completion_ids"] = index::field_of(index::field_of(record, "tokens"), "ids");
    request[kEpisodeRequest] = {{"turns", index::field_of(record, "turns")},
                                {"finish", index::field_of(record, "finish")},
                                {"environment_reward", index::field_of(index::field_of(record, "rewards"),
                                                                       environment_reward.c_str())}};
    return request;
}

// Scores the sample with its group, as in training. `score_cache` caches the other group members' scores.
std::optional<ScoreReply> scores_of(index::SampleNumber sample, index::SampleIndex& samples,
                                    ScoringProcess& scorer, const std::string& environment_reward,
                                    std::map<index::SampleNumber, ScoreReply>& score_cache) {
    if (auto cached = score_cache.extract(sample)) return std::move(cached.mapped());
    const index::SampleNumbers group = index::group_of(samples.catalog(), sample);
    Json request = scoring_request(Json::parse(samples.line(sample)), environment_reward);
    for (const index::SampleNumber member : group)
        request[kGroupRequest].push_back(
            scoring_request(Json::parse(samples.line(member)), environment_reward));
    const std::optional<Json> answer = scorer.score(request);
    if (!answer) return std::nullopt;
    if (!answer->contains(kGroupRequest)) return answer->get<ScoreReply>();
    for (size_t i = 0; i < group.size(); ++i)
        score_cache[group[i]] = answer->at(kGroupRequest).at(i).get<ScoreReply>();
    return std::move(score_cache.extract(sample).mapped());
}

int rescore_command(const RescoreFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    index::SampleIndex samples(run);
    const index::SampleNumbers chosen = flags.query.choose(samples);
    // With a second pass, a turn that the run does not score gets the other turn's reward.
    std::optional<GenerationConfig> passes;
    if (samples.catalog().traits().passes) passes = typed_config(read_run_config(run)).generation;

    const std::string environment_reward = environment_reward_name(run);
    ScoringProcess scorer(flags.config.value_or(run.config().string()), flags.assignments, flags.trusts);
    std::map<index::SampleNumber, ScoreReply> score_cache;
    for (const index::SampleNumber sample : chosen) {
        const Json record = index::record_without_tokens(samples.line(sample));
        const bool uses_other_turn = passes && !passes->scores(samples.catalog()[sample].pass);
        const index::SampleNumber scored =
            uses_other_turn ? index::other_pass_of(samples, sample).value_or(sample) : sample;
        const std::optional<ScoreReply> scores =
            scores_of(scored, samples, scorer, environment_reward, score_cache);
        if (!scores) {
            const int status = scorer.finish();
            std::cerr << fmt::format("Rescoring stopped at {}.\n", record.at("id").get<std::string>());
            return std::max(status, 1);
        }
        const auto stored = [&](const char* field) { return index::field_of(record, field); };
        std::cout << to_line(RescoredSample{.id = record.at("id").get<std::string>(),
                                            .step = samples.catalog()[sample].step,
                                            .split = stored("split"),
                                            .old_reward = stored("reward"),
                                            .reward = scores->reward,
                                            .old_rewards = stored("rewards"),
                                            .rewards = scores->rewards,
                                            .prompt = stored("prompt"),
                                            .response = stored("response"),
                                            .total = std::ssize(chosen)})
                  << std::flush;
        if (!std::cout) throw std::runtime_error("Cannot write to standard output.");
    }
    if (chosen.empty()) std::cerr << "No sample matches.\n";
    return scorer.finish();
}

}  // namespace

void add_rescore_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<RescoreFlags>();
    CLI::App* command = add_run_command(app, chosen, "rescore", "Score a run's samples with other rewards",
                                        flags, rescore_command);
    command->add_option("CONFIG", flags->config,
                        "A configuration file or a preset; by default the run's own");
    command
        ->add_option("--set", flags->assignments,
                     "Override a setting: KEY=VALUE, such as 'rewards=[...]'. Can be repeated")
        ->allow_extra_args(false);
    command->add_flag("--trust", flags->trusts, kTrustHelp);
    flags->query.add_flags(*command);
}

}  // namespace reins
