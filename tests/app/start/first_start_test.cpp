// What the first start says about downloads and GPUs.
#include "app/start/first_start.h"

#include <QTest>
#include <set>

#include "tests/suite.h"

using namespace reins;

class FirstStartTest : public QObject {
    Q_OBJECT

private slots:
    void each_preset_lists_the_hub_models_that_it_uses() {
        for (const app::ListedPreset& preset : app::list_presets()) {
            const Json config = load_config(preset.name);
            const Json first = first_stage(config).value_or(config);
            std::set<std::string> used = {first.at("policy").at("model").get<std::string>()};
            for (const Json& reward : config.value("rewards", Json())) used.insert(reward.value("model", ""));
            std::erase_if(
                used, [](const std::string& name) { return name.empty() || name.starts_with("builtin:"); });
            std::set<std::string> listed;
            for (const auto& download : preset.download_mb) listed.insert(download.first);
            QVERIFY2(used == listed, preset.name.c_str());
        }
    }

    void only_models_without_cached_weights_count_as_downloads() {
        const Preset preset{.download_mb = {{"a", 1}, {"b", 20}, {"c", 300}}};
        QCOMPARE(app::bytes_to_download(preset, {{"a", "policy", true}, {"b", "policy", false}}),
                 320'000'000);
    }

    void gpus_of_one_kind_share_a_line() {
        const ListedGpu large{.name = "H100", .total_bytes = 80'000'000'000};
        const ListedGpu small{.name = "L4", .total_bytes = 24'000'000'000};
        const QStringList lines = app::describe_gpus({.gpus = {large, small, large}}).split('\n');
        QVERIFY(lines.size() == 2 && lines[0].startsWith("2 × H100, 80") && lines[1].startsWith("L4, 24"));
    }
};

REINS_TEST_SUITE(FirstStartTest)
#include "first_start_test.moc"
