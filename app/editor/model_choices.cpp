#include "app/editor/model_choices.h"

#include <QDir>
#include <memory>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/backend/document_fields.h"
#include "app/editor/finished_runs.h"
#include "app/run/run_description.h"
#include "app/widgets/formatting.h"
#include "schema/specs/algorithm_spec.h"

namespace reins::app {
namespace {

// The model kinds that the setting accepts, as `reins models` names them.
QStringList kinds_for(const Setting& setting, const std::string& algorithm) {
    if (setting.key == "policy.model")
        return algorithm_spec(algorithm).trains_reward_model ? QStringList{"policy", "classifier"}
                                                             : QStringList{"policy"};
    if (setting.key == "rewards[].model") return {"classifier"};
    if (setting.key == "algorithm.critic.model") return {"policy", "classifier", "adapter"};
    return {"adapter"};
}

// A guess from the file names and config.json. Preflight makes the final decision.
QString kind_of_folder(const QDir& folder) {
    if (folder.exists("adapter_config.json")) return "adapter";
    try {
        const Json config = read_json_file(folder.filePath("config.json").toStdString());
        if (!config.contains("model_type")) return {};
        return string_at(config, "architectures.0").endsWith("SequenceClassification") ? "classifier"
                                                                                       : "policy";
    } catch (const std::exception&) {
        return {};
    }
}

std::vector<ModelChoice> nearby_folders(const QStringList& kinds) {
    std::vector<ModelChoice> folders;
    for (const QDir& parent : {QDir::current(), QDir(QDir::current().filePath("models"))}) {
        for (const QString& name : parent.entryList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Name)) {
            const QString folder = parent.filePath(name);
            if (kinds.contains(kind_of_folder(folder)))
                folders.push_back({QDir::current().relativeFilePath(folder), folder});
        }
    }
    return folders;
}

std::vector<ModelChoice> choices_of_runs(const std::vector<FinishedRun>& runs) {
    std::vector<ModelChoice> choices;
    choices.reserve(runs.size());
    for (const FinishedRun& run : runs) {
        choices.push_back({one_line(qt(run.title.empty() ? run.name() : run.title)) + "  ·  " +
                               qt(run.algorithm) + (run.has_adapter ? " with LoRA" : "") + " on " +
                               short_model_name(qt(run.model)),
                           qt(run.folder)});
    }
    return choices;
}

void add_cached(const BackendReply& reply, const QStringList& kinds, ModelChoices& choices) {
    const auto models = reply.read<std::vector<CachedModel>>();
    if (!models) {
        choices.cache_failure = reply.why_unreadable();
        return;
    }
    for (const CachedModel& model : *models) {
        if (kinds.contains(qt(model.kind))) choices.cached.push_back({qt(model.name), qt(model.name)});
    }
}

}  // namespace

void list_model_choices(const Host& host, QObject* context, const Setting& setting,
                        const std::string& algorithm, const std::function<void(const ModelChoices&)>& done) {
    const QStringList kinds = kinds_for(setting, algorithm);
    const auto choices = std::make_shared<ModelChoices>();
    const auto part_done = [choices, done, parts_left = std::make_shared<int>(4)] {
        if (--*parts_left == 0) done(*choices);
    };
    request_finished_runs(host, context, setting, [choices, part_done](const std::vector<FinishedRun>& runs) {
        choices->runs = choices_of_runs(runs);
        part_done();
    });
    request_pending_runs(host, context, setting, [choices, part_done](const std::vector<FinishedRun>& runs) {
        choices->pending = choices_of_runs(runs);
        part_done();
    });
    new BackendCall(host, context, {"models", "--json"},
                    [kinds, choices, part_done](const BackendReply& reply) {
                        add_cached(reply, kinds, *choices);
                        part_done();
                    });
    // A folder is never copied to another host.
    in_background(
        context,
        [host, kinds] { return host.is_local() ? nearby_folders(kinds) : std::vector<ModelChoice>(); },
        [choices, part_done](std::vector<ModelChoice> folders) {
            choices->folders = std::move(folders);
            part_done();
        },
        [part_done](const QString&) { part_done(); });
}

}  // namespace reins::app
