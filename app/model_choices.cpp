#include "app/model_choices.h"

#include <QDir>

#include "app/backend_call.h"
#include "app/background.h"
#include "app/finished_runs.h"
#include "app/reply_fields.h"
#include "app/wording.h"

namespace reins::app {
namespace {

// In the words of `reins models`.
QStringList kinds_for(const Setting& setting, const std::string& algorithm) {
    if (setting.key == "policy.model")
        return algorithm == "reward_model" ? QStringList{"policy", "classifier"} : QStringList{"policy"};
    if (setting.key == "rewards[].model") return {"classifier"};
    if (setting.key == "algorithm.critic.model") return {"policy", "classifier", "adapter"};
    return {"adapter"};
}

// A guess from its files' names and its config.json. The check has the last word.
QString kind_of_folder(const QDir& folder) {
    if (folder.exists("adapter_config.json")) return "adapter";
    try {
        const Json config = read_json_file(folder.filePath("config.json").toStdString());
        if (!config.contains("model_type")) return {};
        return text_at(config, "architectures.0").endsWith("SequenceClassification") ? "classifier"
                                                                                     : "policy";
    } catch (const std::exception&) {
        return {};
    }
}

ModelChoices local_choices(const Setting& setting, const QStringList& kinds) {
    ModelChoices choices;
    for (const FinishedRun& run : finished_runs_for(setting)) {
        choices.runs.push_back({run.name() + "  ·  " + qt(run.algorithm) +
                                    (run.has_adapter ? " with LoRA" : "") + " on " +
                                    qt(run.model).section('/', -1),
                                run.folder});
    }
    for (const QDir& place : {QDir::current(), QDir(QDir::current().filePath("models"))}) {
        for (const QString& name : place.entryList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Name)) {
            const QString folder = place.filePath(name);
            if (kinds.contains(kind_of_folder(folder)))
                choices.folders.push_back({QDir::current().relativeFilePath(folder), folder});
        }
    }
    return choices;
}

}  // namespace

void list_model_choices(QObject* context, const Setting& setting, const std::string& algorithm,
                        const std::function<void(const ModelChoices&)>& done) {
    const QStringList kinds = kinds_for(setting, algorithm);
    const auto add_cached = [context, kinds, done](const ModelChoices& local) {
        new BackendCall(context, {"models", "--json"},
                        [kinds, done, choices = local](const BackendReply& reply) mutable {
                            const Json models = parse_reply(reply.output);
                            if (!models.is_array()) choices.cache_failure = reply.errors;
                            for (const Json& model : models.is_array() ? models : Json()) {
                                const QString name = text_at(model, "name");
                                if (kinds.contains(text_at(model, "kind")))
                                    choices.cached.push_back({name, name});
                            }
                            done(choices);
                        });
    };
    in_background(
        context, [&setting, kinds] { return local_choices(setting, kinds); }, add_cached,
        [add_cached](const QString&) { add_cached({}); });
}

}  // namespace reins::app
