#include "app/window/startup_target.h"

#include <algorithm>

#include "app/widgets/formatting.h"
#include "app/window/local_runs.h"
#include "schema/config/config_file.h"
#include "schema/run/run_folder.h"

namespace reins::app {
namespace {

StartupTarget start_or_attach(const QString& config) {
    const Json name = resolve_config(load_config(config.toStdString())).document.at("name");
    for (const ListedRun& run : list_runs()) {
        if (!has_ended(run.status.state) && name == run.status.name)
            return {StartupTarget::Screen::Run, run.folder};
    }
    return {StartupTarget::Screen::Launch, config};
}

}  // namespace

StartupTarget choose_startup_target(const QString& target, bool start) {
    if (target.isEmpty()) return {};
    if (start) return start_or_attach(target);
    const std::string name = split_run_name(target.toStdString()).run;
    // A preset's first run has the preset's name. The bare name still means the preset.
    const std::vector<Preset> all = presets();
    const bool is_preset = std::ranges::find(all, name, &Preset::name) != all.end();
    const auto is_title = [&] {
        return !fs::exists(name) && std::ranges::count(list_runs(), qt(name), &ListedRun::title) > 0;
    };
    const bool is_run =
        RunFolder(name).holds_run() ||
        (!is_preset && (fs::is_directory(name) || RunFolder(runs_folder() / name).holds_run() || is_title()));
    if (is_run) {
        const RunFolder run = RunFolder::open(name);
        remember_run(run);
        return {StartupTarget::Screen::Run, qt(run.root().string())};
    }
    load_config(name);
    return {StartupTarget::Screen::Form, target};
}

}  // namespace reins::app
