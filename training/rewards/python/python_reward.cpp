#include "rewards/python/python_reward.h"

#include <fmt/format.h>

#include <deque>
#include <map>

#include "base/problem.h"
#include "rewards/answer_column.h"
#include "rewards/python/python_worker.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using WorkerClock = PythonWorker::Clock;

constexpr std::chrono::seconds kParseTimeout(20);

Json worker_settings(const RewardConfig& config, bool only_parse) {
    Json settings = {{"only_parse", only_parse}};
    for (const char* name : {"file", "function", "arguments"}) settings[name] = config.fields.at(name);
    return settings;
}

std::unique_ptr<PythonWorker> start_worker(const RewardConfig& config, const Json& settings) {
    auto worker = with_setting_key(config.key + ".interpreter", [&] {
        return std::make_unique<PythonWorker>(config.fields.at("interpreter").get<std::string>());
    });
    worker->send(settings);
    return worker;
}

// Throws InputError for an error that the worker reports.
std::optional<Json> worker_reply(const RewardConfig& config, PythonWorker& worker) {
    std::optional<Json> reply = worker.receive();
    if (!reply || !reply->contains("fault")) return reply;
    const Json& error = reply->at("fault");
    throw InputError(config.key + "." + error.at("setting").get<std::string>(), error.at("message"),
                     error.at("fix"));
}

InputError failed_start(const RewardConfig& config, const std::string& how) {
    return {config.key + ".interpreter",
            fmt::format("{} {} before it had loaded {}.", config.fields.at("interpreter").get<std::string>(),
                        how, config.fields.at("file").get<std::string>()),
            "The interpreter must be Python 3.8 or later, and able to import the file. Its output may show "
            "the cause."};
}

Json first_reply(const RewardConfig& config, PythonWorker& worker, WorkerClock::time_point deadline) {
    while (true) {
        if (std::optional<Json> reply = worker_reply(config, worker)) return std::move(*reply);
        if (!worker.exit_reason().empty()) throw failed_start(config, worker.exit_reason());
        if (WorkerClock::now() >= deadline) throw failed_start(config, "timed out");
        wait_for_workers({worker.poll_request()}, deadline);
    }
}

// Returns {"function", "columns", "takes_environments"}: the function's name, and what it requires.
Json parse_reward_file(const RewardConfig& config) {
    static std::mutex mutex;
    static std::map<std::string, std::pair<Json, Json>> parsed;  // by reward: the request and the reply
    const Json settings = worker_settings(config, true);
    const fs::path file = config.fields.at("file").get<std::string>();
    if (config.fields.at("interpreter").is_null()) return {{"columns", Json::array()}};
    std::error_code unreadable;
    const Json cache_key = {settings, config.fields.at("interpreter"), fs::file_size(file, unreadable),
                            fs::last_write_time(file, unreadable).time_since_epoch().count()};
    const std::lock_guard lock(mutex);
    auto& known = parsed[config.key];
    if (known.first != cache_key)
        known = {cache_key,
                 first_reply(config, *start_worker(config, settings), WorkerClock::now() + kParseTimeout)};
    return known.second;
}

Score python_score(const Json& result, const Json& metrics) {
    if (result.contains("failure")) return Score::failed(result.at("failure"));
    const Json& value = result.at("value");
    Score score = value.is_null()     ? Score::not_applicable()
                  : value.is_string() ? Score::failed("it returned " + value.get<std::string>())
                                      : Score{.value = value.get<double>()};
    score.fields = result.at("fields");
    score.metrics = metrics;
    return score;
}

class PythonReward : public Reward {
public:
    PythonReward(RewardConfig config, const RewardContext& context)
        : config_(std::move(config)),
          settings_(worker_settings(config_, false)),
          timeout_(config_.fields.at("timeout_seconds").get<double>()),
          slots_(config_.fields.at("workers").get<size_t>()) {
        settings_["steps"] = context.steps;
        settings_["stall_seconds"] = context.stall_seconds;
        for (Slot& slot : slots_) slot.worker = start_worker(config_, settings_);
        const auto import_timeout =
            std::chrono::ceil<WorkerClock::duration>(std::chrono::duration<double>(context.import_seconds));
        const auto deadline =
            context.import_seconds > 0 ? WorkerClock::now() + import_timeout : WorkerClock::time_point::max();
        for (Slot& slot : slots_) {
            const Json loaded = first_reply(config_, *slot.worker, deadline);
            takes_groups_ = loaded.at("takes_groups");
            // A worker that starts later runs the same code, even if the file is edited meanwhile.
            settings_["source"] = loaded.at("source");
            slot.is_loaded = true;
            heartbeat::tick();
        }
    }

    ~PythonReward() override {
        for (const Slot& slot : slots_) {
            if (slot.is_idle()) slot.worker->request_exit();
        }
    }

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::deque<Call> calls;
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (i == 0 || !takes_groups_ || inputs[i].group != inputs[i - 1].group)
                calls.push_back({.first = i, .request = {{"step", inputs[i].step}}});
            calls.back().request["samples"].push_back(describe_sample(inputs[i]));
        }
        std::vector<Score> scores(inputs.size());
        try {
            run(calls, scores);
        } catch (const InputError& error) {
            for (Slot& slot : slots_) {
                if (!slot.is_idle()) slot = {};
            }
            const Problem& problem = error.problems().front();
            throw RewardBroken(problem.message + (problem.message.ends_with('\n') ? "" : " ") + problem.fix);
        }
        return scores;
    }

private:
    struct Call {
        size_t first = 0;  // index into the inputs
        Json request;
        WorkerClock::time_point deadline;
    };

    struct Slot {
        std::unique_ptr<PythonWorker> worker;
        bool is_loaded = false;
        std::optional<Call> call;

        bool is_idle() const { return is_loaded && !call; }
    };

    Json describe_sample(const RewardInput& input) const {
        return {{"prompt", has_plain_prompt(input) ? Json(plain_prompt(input)) : *prompt_chat(input)},
                {"text", reward_text(config_, input)},
                {"ids", input.response_ids},
                {"answer", optional_answer(config_, input.columns)},
                {"columns", input.columns},
                {"turns", input.turns},
                {"environment", input.environment}};
    }

    void run(std::deque<Call>& calls, std::vector<Score>& scores) {
        while (true) {
            std::vector<pollfd> poll_requests;
            auto deadline = WorkerClock::time_point::max();
            for (Slot& slot : slots_) {
                if (slot.worker) collect(slot, scores);
                if (!slot.worker) slot.worker = start_worker(config_, settings_);
                if (slot.is_idle() && !calls.empty()) {
                    slot.call = std::move(calls.front());
                    calls.pop_front();
                    slot.call->deadline =
                        WorkerClock::now() + std::chrono::ceil<WorkerClock::duration>(timeout_);
                    slot.worker->send(slot.call->request);
                }
                if (slot.call) deadline = std::min(deadline, slot.call->deadline);
                poll_requests.push_back(slot.worker->poll_request());
            }
            if (calls.empty() && deadline == WorkerClock::time_point::max()) return;
            wait_for_workers(std::move(poll_requests),
                             std::min(deadline, WorkerClock::now() + kInterruptEvery));
            throw_if_interrupted();
        }
    }

    // Receives the worker's reply, and empties the slot if the worker has died or timed out.
    void collect(Slot& slot, std::vector<Score>& scores) const {
        if (const std::optional<Json> reply = worker_reply(config_, *slot.worker)) {
            if (slot.call) {
                size_t at = slot.call->first;
                for (const Json& result : reply->at("scores"))
                    scores.at(at++) = python_score(result, reply->at("metrics"));
            }
            slot.call.reset();
            slot.is_loaded = true;
            return heartbeat::tick();
        }
        const std::string& exit_reason = slot.worker->exit_reason();
        if (exit_reason.empty() && !(slot.call && WorkerClock::now() >= slot.call->deadline)) return;
        if (!slot.is_loaded) throw failed_start(config_, exit_reason);
        if (slot.call) {
            const std::string why = exit_reason.empty()
                                        ? fmt::format("the call took over {:g} s", timeout_.count())
                                        : "its Python process " + exit_reason;
            std::fill_n(&scores.at(slot.call->first), slot.call->request.at("samples").size(),
                        Score::failed(why));
            heartbeat::tick();
        }
        slot = {};
    }

    RewardConfig config_;
    Json settings_;
    std::chrono::duration<double> timeout_;
    std::vector<Slot> slots_;
    bool takes_groups_ = false;
};

}  // namespace

std::unique_ptr<Reward> make_python_reward(const RewardConfig& config, const RewardContext& context) {
    return std::make_unique<PythonReward>(config, context);
}

void check_python_reward(const RewardConfig& config) {
    if (const std::string file = config.fields.at("file"); config.fields.at("interpreter").is_null())
        with_setting_key(config.key + ".file", [&] { return read_file(file); });
    parse_reward_file(config);
}

bool python_reward_takes_environments(const RewardConfig& config) {
    return parse_reward_file(config).value("takes_environments", false);
}

void check_python_input(const RewardConfig& config, const RewardInput& input) {
    optional_answer(config, input.columns);
    const Json parsed = parse_reward_file(config);
    for (const Json& column : parsed.at("columns")) {
        if (input.columns.contains(column.get<std::string>())) continue;
        throw InputError(config.key + ".function",
                         fmt::format("{}() needs {}, and the row has no such column.",
                                     parsed.at("function").get<std::string>(), column.get<std::string>()),
                         "Add the column (null is allowed), set it in the reward's arguments, or exclude "
                         "such rows with the reward's `when`.");
    }
}

}  // namespace reins
