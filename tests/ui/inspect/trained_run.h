// One small real run in a private home, for the tests that need a tokenizer or a checkpoint.
#pragma once

#include <QProcess>
#include <optional>

#include "app/widgets/formatting.h"
#include "base/json/json_lines.h"
#include "schema/run/run_folder.h"
#include "tests/app/private_home.h"

namespace reins::test {

struct TrainedRun {
    std::optional<PrivateHome> home_;
    fs::path real_;

    QString train(const std::string& name, Json config) const {
        config["policy"].update({{"model", "builtin:tiny"}, {"precision", "float32"}});
        config["devices"] = {{"type", "cpu"}, {"ranks", 1}, {"threads", 1}};
        config["data"]["chat"] = {{"system", "Be brief."},
                                  {"template", home_->path("chat.jinja").toStdString()}};
        const QString file = home_->path(app::qt(name + ".json"));
        write_file_atomically(file.toStdString(), to_line(config));
        QProcess reins;
        reins.start(app::qt(program_path("reins")), {"train", file, "--out", app::qt(runs_folder() / name)});
        return reins.waitForFinished(kTimeoutMs) && reins.exitCode() == 0
                   ? QString()
                   : "failed: " + reins.readAllStandardError();
    }

    // Returns the error, if any.
    QString train_real_run() {
        home_.emplace();
        real_ = runs_folder() / "real";
        write_file_atomically(home_->path("chat.jinja").toStdString(),
                              "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
                              "{% if add_generation_prompt %}[assistant]{% endif %}");
        const std::string prompts = home_->path("prompts.txt").toStdString();
        write_file_atomically(prompts, "one\ntwo\nthree\nfour\n");
        return train("real",
                     {{"steps", 1},
                      {"data", {{"train", prompts}}},
                      {"generation", {{"max_new_tokens", 12}, {"min_new_tokens", 12}}},
                      {"rewards",
                       {{{"name", "letters"},
                         {"type", "regex"},
                         {"pattern", "[a-z]"},
                         {"measure", "count"},
                         {"input", "response"}}}},
                      {"batch", {{"prompts", 4}, {"samples_per_prompt", 2}, {"mini", 8}, {"epochs", 1}}},
                      {"optimizer", {{"lr", 0.01}}}});
    }
};

}  // namespace reins::test
