#include "rewards/environments/tool_host.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/problem.h"
#include "rewards/python/python_worker.h"

namespace reins {
namespace {

using HostClock = PythonWorker::Clock;

constexpr const char* kToolWorker = "tool_worker.py";
constexpr double kListingSeconds = 20;

// Sends a worker its settings, and waits for its reply: for `seconds`, or without a limit if that is 0.
Json start_tool_worker(PythonWorker& worker, const std::string& interpreter, const Json& settings,
                       double seconds) {
    worker.send(settings);
    const auto began = HostClock::now();
    while (true) {
        if (std::optional<Json> reply = worker.receive()) return std::move(*reply);
        if (!worker.exit_reason().empty())
            throw InputError(
                "", fmt::format("{} {} before it had loaded the tools.", interpreter, worker.exit_reason()),
                "The interpreter must be Python 3.8 or later. Its output may show the cause.");
        if (seconds > 0 && std::chrono::duration<double>(HostClock::now() - began).count() > seconds)
            throw RewardBroken(fmt::format(
                "Loading the tools took over {:g} s. Move slow work out of the file's top level and the "
                "environment's constructor.",
                seconds));
        wait_for_workers({worker.poll_request()}, HostClock::now() + kInterruptEvery);
        throw_if_interrupted();
    }
}

Json name_or_null(const std::optional<std::string>& name) {
    return name ? Json(*name) : Json();
}

class PythonToolHost : public ToolHost {
public:
    PythonToolHost(const EnvironmentConfig& config, const RewardContext& context)
        : worker_(config.python, kToolWorker) {
        const Json settings = {{"file", name_or_null(config.file)},
                               {"tools", config.tools},
                               {"factory", name_or_null(config.factory)},
                               {"agent", name_or_null(config.agent)},
                               {"python_tool", config.python_tool},
                               {"timeout_seconds", config.timeout_seconds},
                               {"max_result_characters", config.max_result_characters},
                               {"import_seconds", context.import_seconds}};
        const Json loaded = start_tool_worker(worker_, config.python, settings, context.import_seconds);
        if (loaded.contains("fault")) {
            const Json& fault = loaded.at("fault");
            const std::string message = fault.at("message");
            const std::string fix = fault.at("fix");
            if (fault.value("has_traceback", false)) throw RewardBroken(message + fix);
            throw InputError("environment." + fault.at("setting").get<std::string>(), message, fix);
        }
        description_.schemas = loaded.at("schemas");
        description_.unshared = loaded.at("unshared").get<std::vector<std::string>>();
        description_.has_reward = loaded.at("has_reward").get<bool>();
    }

    ~PythonToolHost() override { worker_.request_exit(); }

    void seed(int64_t episode, uint64_t seed) override {
        worker_.send({{"method", "seed"}, {"episode", episode}, {"seed", seed}});
    }
    void reset(int64_t episode, const Json& row) override {
        request(episode, {{"method", "reset"}, {"row", row}}, "reset");
    }
    void call(int64_t episode, const Json& calls) override {
        request(episode, {{"method", "call"}, {"calls", calls}}, "");
    }
    void agent_step(int64_t episode, const Json& state) override {
        request(episode, {{"method", "agent_step"}, {"state", state}}, "step");
    }
    void finish(int64_t episode) override { request(episode, {{"method", "finish"}}, "get_reward"); }

    std::vector<HostReply> poll(std::chrono::milliseconds patience) override {
        const auto deadline = HostClock::now() + patience;
        for (exchange(); arrived_.empty(); exchange()) {
            if (!worker_.exit_reason().empty())
                throw RewardBroken(fmt::format(
                    "The Python process that serves the tools {}. Its output may show the cause, such as a "
                    "lack of memory.",
                    worker_.exit_reason()));
            if (HostClock::now() >= deadline) break;
            wait_for_workers({worker_.poll_request()},
                             std::min(deadline, HostClock::now() + kInterruptEvery));
            throw_if_interrupted();
        }
        return std::exchange(arrived_, {});
    }

    void release() override {
        pending_.clear();
        arrived_.clear();
        worker_.send({{"method", "release"}});
        exchange();
    }

    std::string slowest_tool() const override {
        const Pending* slowest = nullptr;
        for (const auto& [id, pending] : pending_) {
            if (!pending.tool.empty() && (slowest == nullptr || pending.since < slowest->since))
                slowest = &pending;
        }
        return slowest != nullptr ? slowest->tool : "";
    }

    const ToolsReply& description() const override { return description_; }

private:
    struct Pending {
        int64_t episode = 0;
        std::string tool;
        HostClock::time_point since;
    };

    void request(int64_t episode, Json message, std::string tool) {
        message["id"] = ++last_id_;
        message["episode"] = episode;
        pending_[last_id_] = {episode, std::move(tool), HostClock::now()};
        worker_.send(message);
        exchange();
    }

    // Sends and receives what it can without waiting.
    void exchange() {
        while (std::optional<Json> message = worker_.receive()) {
            const auto found = pending_.find(message->at("id").get<int64_t>());
            if (found == pending_.end()) continue;
            Pending& pending = found->second;
            if (message->contains("running")) {
                pending.tool = message->at("running").get<std::string>();
                pending.since = HostClock::now();
                continue;
            }
            arrived_.push_back({.episode = pending.episode,
                                .value = std::move(message->at("value")),
                                .failure = message->value("failure", ""),
                                .detail = message->value("detail", "")});
            pending_.erase(found);
        }
    }

    PythonWorker worker_;
    ToolsReply description_;
    int64_t last_id_ = 0;  // never reused, unlike an episode's number
    std::map<int64_t, Pending> pending_;
    std::vector<HostReply> arrived_;
};

}  // namespace

std::unique_ptr<ToolHost> make_tool_host(const EnvironmentConfig& config, const RewardContext& context) {
    return with_setting_key("environment.interpreter",
                            [&] { return std::make_unique<PythonToolHost>(config, context); });
}

ToolFileReply list_tool_file(const fs::path& file, const std::string& interpreter) {
    PythonWorker worker(interpreter, kToolWorker);
    const Json listed = start_tool_worker(worker, interpreter, {{"only_list", true}, {"file", file.string()}},
                                          kListingSeconds);
    if (listed.contains("fault"))
        throw InputError("", listed.at("fault").at("message"), listed.at("fault").at("fix"));
    return listed.get<ToolFileReply>();
}

}  // namespace reins
