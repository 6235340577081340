// Configurations, record lines and run folders.
#include <fcntl.h>

#include <QTemporaryDir>
#include <QTest>
#include <set>
#include <thread>

#include "base/json/json_lines.h"
#include "base/random.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/run/run_folder.h"
#include "schema/settings/settings.h"
#include "tests/refusal.h"

using namespace reins;

class ContractTest : public QObject {
    Q_OBJECT

    QTemporaryDir temporary_;
    fs::path folder_ = fs::canonical(temporary_.path().toStdString());

    fs::path write(const std::string& name, const std::string& content) {
        fs::create_directories((folder_ / name).parent_path());
        write_file_atomically(folder_ / name, content);
        return folder_ / name;
    }

    static Json least(const std::vector<std::string>& assignments = {}) {
        Json document = Json::parse(
            R"({"policy": {"model": "a/b"}, "data": {"train": "/p.txt"}, "rewards": [{"type": "length"}]})");
        for (const std::string& assignment : assignments) apply_assignment(document, assignment);
        return document;
    }

    static Json accept(const Json& document) {
        ResolvedConfig resolved = resolve_config(document);
        if (!resolved.problems.empty()) throw InputError(resolved.problems);
        return resolved.document;
    }

private slots:
    void every_default_passes_its_own_check() {
        for (const Setting& setting : settings()) {
            QVERIFY2(setting.is(kRequired) || setting.accepts(setting.default_value), setting.key.c_str());
        }
    }

    void only_model_data_and_rewards_have_no_default() {
        std::set<std::string> missing;
        for (const Problem& problem : resolve_config(Json::object()).problems) missing.insert(problem.key);
        QVERIFY((missing == std::set<std::string>{"policy.model", "data.train", "rewards"}));
    }

    void a_resolved_configuration_resolves_to_itself() {
        for (const Preset& preset : presets()) {
            const Json once = accept(load_config(preset.name));
            QCOMPARE(accept(once).dump(), once.dump());
            QVERIFY(fs::exists(typed_config(once).data.train.name()));
        }
    }

    void an_unknown_key_gets_the_nearest() {
        VERIFY_REFUSED(accept(least({"optimiser.lr=1"})), "Did you mean optimizer?");
        VERIFY_REFUSED(accept(least({"generation.temprature=1"})), "Did you mean generation.temperature?");
        VERIFY_REFUSED(accept(least({"ppo_epochs=1"})), "Did you mean batch.epochs?");
        VERIFY_REFUSED(accept(least({"algorithm.name=gspo"})), "grpo with options");
        VERIFY_REFUSED(accept(least({"lr=1"})), "Did you mean optimizer.lr?");
        VERIFY_REFUSED(accept(least({"rewards.0.wieght=1"})), "Did you mean rewards[0].weight?");
        VERIFY_REFUSED(accept(least({"batch.zzzzzzzzzz=1"})), "prompts, samples_per_prompt");
        VERIFY_REFUSED(accept(least({"policy.precision=bflaot16"})), "Did you mean bfloat16?");
    }

    void wrong_types_and_ranges_name_the_setting() {
        VERIFY_REFUSED(accept(least({"steps=2.5"})),
                       "steps: 2.5 is not allowed here. Use an integer of at least 1.");
        VERIFY_REFUSED(accept(least({"steps=1e10"})), "steps:");
        VERIFY_REFUSED(accept(least({"steps=1e10"})), "Use at most 2147483647.");
        VERIFY_REFUSED(accept(least({"generation.top_p=0"})), "above 0 and at most 1");
        VERIFY_REFUSED(accept(least({"algorithm.kl=null"})), "coef, target, horizon");
        VERIFY_REFUSED(accept(least({"batch=4"})), "This is a section");
        VERIFY_REFUSED(accept(least({"rewards.0.pattern=x"})), "A length reward does not use this setting");
        VERIFY_REFUSED(accept(least({"rewards.0.name=mean"})), "reward/mean is taken");
        VERIFY_REFUSED(accept(least({"rewards.0.name=a/b"})), "Use only letters");
        VERIFY_REFUSED(accept(least({"generation.min_new_tokens=65"})), "above generation.max_new_tokens");
        QCOMPARE(accept(least({"generation.top_k=0.0"}))["generation"]["top_k"].dump(), "0");
    }

    void a_mini_batch_above_the_step_is_refused_with_the_arithmetic() {
        VERIFY_REFUSED(
            accept(least({"batch={\"prompts\":4,\"samples_per_prompt\":2,\"mini\":9}"})),
            "only 8 (4 prompts × 2 per prompt). Set batch.mini to 8 or less, or raise batch.prompts to 5.");
        QCOMPARE(typed_config(accept(least({"batch.prompts=3"}))).batch.mini, 3);
    }

    void an_assignment_is_json_or_else_text_and_replaces_what_stood() {
        const Json document =
            least({"name=my run", "optimizer.lr=1e-3", "policy={\"model\":\"c/d\"}", "rewards[0].weight=2"});
        QVERIFY(document["name"] == Json("my run"));
        QVERIFY(document["optimizer"]["lr"] == Json(0.001));
        QCOMPARE(document["policy"].dump(), R"({"model":"c/d"})");
        QVERIFY(document["rewards"][0]["weight"] == Json(2));
        QVERIFY(least({"data.eval=e.txt"})["data"]["eval"] == Json((fs::current_path() / "e.txt").string()));
        VERIFY_REFUSED(least({"rewards.5.weight=1"}), "not a valid index for a list of 1");
        QCOMPARE(least({"name=123"})["name"].dump(), "\"123\"");
        QCOMPARE(least({"optimizer.lr=.5"})["optimizer"]["lr"].dump(), "0.5");
        VERIFY_REFUSED(least({"steps"}), "KEY=VALUE");
    }

    void yaml_and_json_with_a_byte_order_mark_read_alike() {
        const Json json = load_config(write("a.json",
                                            "\xEF\xBB\xBF"
                                            R"({"name": "007", "optimizer": {"lr": 1e-5},
            "data": {"shuffle": false, "eval": null}, "generation": {"stop_strings": ["\n"]}})"));
        const Json yaml =
            load_config(write("a.yaml",
                              "\xEF\xBB\xBFname: '007'\r\noptimizer:\r\n  lr: 1e-5\r\n"
                              "data: {shuffle: false, eval: ~}\r\ngeneration: {stop_strings: [\"\\n\"]}"));
        QCOMPARE(yaml.dump(), json.dump());
    }

    void encodings_and_line_ends_change_nothing() {
        const auto wide = [](std::u16string_view text, bool big_endian) {
            std::string bytes;
            for (const char16_t unit : text) {
                for (const bool high : {big_endian, !big_endian})
                    bytes += static_cast<char>(high ? unit >> 8 : unit);
            }
            return bytes;
        };
        for (const char* name : {"e.json", "e.yaml"}) {
            for (const std::string& bytes :
                 {std::string("{\"name\":\t\"café €\"}\r"), wide(u"\uFEFF{\"name\":\r\n \"café €\"}", false),
                  wide(u"\uFEFF{\"name\": \"café €\"}", true)})
                QCOMPARE(load_config(write(name, bytes)).dump(), R"({"name":"café €"})");
        }
        QCOMPARE(load_config(write("e.yaml", "name: |\r  a\r\n  b\rseed: 1")).dump(),
                 R"({"name":"a\nb\n","seed":1})");
        VERIFY_REFUSED(load_config(write("e.yaml", "name: é\n# a \x96 b\n")), "not UTF-8 text at line 2");
        VERIFY_REFUSED(load_config(write("e.yaml", "name: \xC4\xE3\xCA\xC7\xCB\xAD")), "as UTF-8");
        VERIFY_REFUSED(load_config(write("e.json", std::string("PK\3\4\0\0", 6))), "as UTF-8");
        VERIFY_REFUSED(load_config(write("e.yaml", "batch:\n\tprompts: 1\n")),
                       "line 2: it is indented with a tab");
        VERIFY_REFUSED(load_config(write("e.yaml",
                                         "seed:\xC2\xA0"
                                         "1\nsteps: 2\n")),
                       "no-break space after a key at line 1");
    }

    void yaml_anchors_and_merges_are_written_out() {
        const Json document = load_config(write(
            "m.yaml",
            "rewards:\n- &r {type: regex, weight: &w !!float 2e-1}\n- {type: length, <<: *r, target: *w}"));
        QCOMPARE(document["rewards"][1].dump(), R"({"type":"length","target":0.2,"weight":0.2})");
        VERIFY_REFUSED(load_config(write("m.yaml", "a: &a [*a]")), "inside its own anchor");
        VERIFY_REFUSED(load_config(write("m.yaml", "a: {<<: 3}")), "not a section");
    }

    void a_configuration_past_a_limit_is_refused() {
        std::string bomb = "a0: &a0 [x, x]\n";
        std::string keys;
        for (int i = 1; i <= 2001; ++i) keys += "k" + std::to_string(i) + ": 0\n";
        for (int i = 1; i < 30; ++i)
            bomb += QString("a%1: &a%1 [*a%2, *a%2]\n").arg(i).arg(i - 1).toStdString();
        VERIFY_REFUSED(load_config(write("l.yaml", bomb)), "with its aliases expanded");
        VERIFY_REFUSED(load_config(write("l.yaml", keys)), "more than 2000 keys");
        VERIFY_REFUSED(load_config(write("l.yaml", std::string(5000, '[') + std::string(5000, ']'))),
                       "levels deep");
        VERIFY_REFUSED(load_config(write("l.yaml", ",")), "not valid YAML at line 1");
        VERIFY_REFUSED(load_config(write("l.json", std::string(5 << 20, ' '))), "larger than 4 MiB");
    }

    void relative_paths_start_at_the_configurations_folder() {
        write("job/judge/config.json", "{}");
        const Json document = load_config(write("job/c.json", R"({"data": {"train": "../p.txt"},
            "policy": {"model": "org/name"}, "rewards": [{"model": "judge"}, {"model": "./missing"}]})"));
        QVERIFY(document["data"]["train"] == Json((folder_ / "p.txt").string()));
        QVERIFY(document["policy"]["model"] == Json("org/name"));
        QVERIFY(document["rewards"][0]["model"] == Json((folder_ / "job/judge").string()));
        QVERIFY(document["rewards"][1]["model"] == Json((folder_ / "job/missing").string()));
    }

    void broken_files_are_refused_with_their_place() {
        VERIFY_REFUSED(load_config(write("b.json", "{\n\"steps\": 3,\n}")), "line 3");
        VERIFY_REFUSED(load_config(write("b.yaml", "a: 1\nb: [\nc: }")), "not valid YAML at line 3");
        VERIFY_REFUSED(load_config(write("b.json", R"({"steps": 1, "steps": 2})")), "\"steps\" twice");
        VERIFY_REFUSED(load_config(write("b.yaml", "steps: 1\nsteps: 2")), "\"steps\" twice");
        VERIFY_REFUSED(load_config(write("b.json", std::string(100000, '['))), "levels deep");
        VERIFY_REFUSED(load_config(write("b.YML", "seed: 1\n---\nsteps: 2")), "several YAML documents");
        VERIFY_REFUSED(load_config("sentimnet"), "Did you mean sentiment?");
    }

    void any_value_in_any_setting_is_taken_or_refused_by_name() {
        const Json odd = Json::parse(
            R"([null, true, -1, 0, 1, 0.5, 1e30, 3000000000, "", "auto", "x", [], [1], ["a"], [[]], {}, {"a": 1}])");
        for (const Setting& setting : settings()) {
            std::string key = setting.key;
            if (key.starts_with(kRewardPrefix)) key.insert(key.find(']'), "0");
            for (const Json& value : odd) {
                Json document = least();
                set_value(document, key, value);
                const ResolvedConfig resolved = resolve_config(document);
                typed_config(resolved.document);
                const bool named =
                    std::ranges::find(resolved.problems, key, &Problem::key) != resolved.problems.end();
                QVERIFY2(setting.accepts(value) || named, (key + "=" + value.dump()).c_str());
            }
        }
    }

    void lines_come_out_whole_however_the_bytes_arrive() {
        const std::string text = "one\n\ntwo two\nthree\nunfinished";
        for (size_t piece = 1; piece <= text.size(); ++piece) {
            LineSplitter splitter;
            std::string seen;
            for (size_t at = 0; at < text.size(); at += piece) {
                splitter.append(text.substr(at, piece));
                while (const auto line = splitter.next()) seen += *line + "|";
            }
            QCOMPARE(seen, "one||two two|three|");
        }
    }

    void a_torn_last_line_is_not_read() {
        const std::vector<FileLine> lines = read_lines(write("r.jsonl", "{}\n[1]\n{\"to"), 3, 100);
        QCOMPARE(lines.size(), 1U);
        QCOMPARE(lines[0].text, "[1]");
        QCOMPARE(lines[0].next, 7);
    }

    void numbers_that_are_not_finite_are_written_as_words() {
        QCOMPARE(to_line({number_to_json(NAN), number_to_json(INFINITY), number_to_json(-INFINITY),
                          number_to_json(0.5)}),
                 "[\"nan\",\"inf\",\"-inf\",0.5]\n");
    }

    void every_order_of_three_is_equally_likely() {
        std::map<std::vector<int64_t>, int> counts;
        for (uint64_t key = 0; key < 6000; ++key)
            ++counts[Random(RandomPurpose::DataOrder, {0, key}).permutation(3)];
        QCOMPARE(counts.size(), 6U);
        // The deviation of each count is 29.
        for (const auto& entry : counts) QVERIFY(std::abs(entry.second - 1000) < 145);
    }

    void a_live_state_with_no_lock_holder_reads_as_failed() {
        const RunFolder run(folder_ / "run");
        write("run/status.json",
              to_pretty(to_json(Status{.state = RunState::Running, .step = 4, .pid = 77})));
        Descriptor lock = run.try_lock();
        QVERIFY(!run.try_lock());
        QCOMPARE(run.read_status().state, RunState::Running);
        lock = {};
        QCOMPARE(run.read_status().state, RunState::Failed);

        run.record_lost_supervisor();
        run.record_lost_supervisor();
        QVERIFY(read_json_file(run.status())["state"] == Json("failed"));
        QCOMPARE(read_lines(run.stream(Stream::Events), 0, 10000).size(), 2U);
    }

    void a_lost_supervisor_is_recorded_once_another_lets_go_of_the_lock() {
        const RunFolder run(folder_ / "lost");
        write("lost/status.json", to_pretty(to_json(Status{.state = RunState::Running, .pid = 77})));
        const std::jthread other([lock = run.try_lock()]() mutable {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            lock = {};
        });
        run.record_lost_supervisor(std::chrono::minutes(1));
        QVERIFY(read_json_file(run.status())["state"] == Json("failed"));
    }

    void an_anchored_folder_is_read_and_named_where_it_is_now() {
        write("before/config.json", "{}");
        const RunFolder run = RunFolder(folder_ / "before").anchored();
        const std::string after = folder_ / "after";
        fs::rename(folder_ / "before", after);
        QCOMPARE(read_file(run.config()), "{}");
        QCOMPARE(run.root().string(), after);
        QCOMPARE(with_real_paths(run.config().string() + " in " + run.access_path().string()),
                 after + "/config.json in " + after);
        // A shell's <(...) is such a path too, and the user knows it by no other name.
        const Descriptor file = open_file(run.config(), O_RDONLY);
        const std::string given = descriptor_path(file.get());
        QCOMPARE(with_real_paths(given), given);
    }

    void a_newer_run_format_is_refused() {
        write("newer/config.json", "{}");
        write("newer/manifest.json", R"({"format": 2})");
        VERIFY_REFUSED(RunFolder::open(folder_ / "newer"), "Upgrade Reins");
    }
};

QTEST_GUILESS_MAIN(ContractTest)
#include "test_contract.moc"
