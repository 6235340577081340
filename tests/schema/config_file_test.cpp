// Reading a configuration from a JSON or YAML file.

#include "schema/config/config_file.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class ConfigFileTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

private slots:
    void yaml_and_json_with_a_byte_order_mark_read_alike() {
        const Json json = load_config(folder_.write("a.json",
                                                    "\xEF\xBB\xBF"
                                                    R"({"name": "007", "optimizer": {"lr": 1e-5},
            "data": {"shuffle": false, "eval": null}, "generation": {"stop_strings": ["\n"]}})"));
        const Json yaml = load_config(
            folder_.write("a.yaml",
                          "\xEF\xBB\xBFname: '007'\r\noptimizer:\r\n  lr: 1e-5\r\n"
                          "data: {shuffle: false, eval: ~}\r\ngeneration: {stop_strings: [\"\\n\"]}"));
        QCOMPARE(yaml.dump(), json.dump());
    }

    void encodings_and_line_ends_change_nothing() {
        const auto utf16 = [](std::u16string_view text, bool big_endian) {
            std::string bytes;
            for (const char16_t unit : text) {
                for (const bool high : {big_endian, !big_endian})
                    bytes += static_cast<char>(high ? unit >> 8 : unit);
            }
            return bytes;
        };
        for (const char* name : {"e.json", "e.yaml"}) {
            for (const std::string& bytes :
                 {std::string("{\"name\":\t\"café €\"}\r"), utf16(u"\uFEFF{\"name\":\r\n \"café €\"}", false),
                  utf16(u"\uFEFF{\"name\": \"café €\"}", true)})
                QCOMPARE(load_config(folder_.write(name, bytes)).dump(), R"({"name":"café €"})");
        }
        QCOMPARE(load_config(folder_.write("e.yaml", "name: |\r  a\r\n  b\rseed: 1")).dump(),
                 R"({"name":"a\nb\n","seed":1})");
        VERIFY_REFUSED(load_config(folder_.write("e.yaml", "name: é\n# a \x96 b\n")),
                       "not UTF-8 text at line 2");
        VERIFY_REFUSED(load_config(folder_.write("e.yaml", "name: \xC4\xE3\xCA\xC7\xCB\xAD")), "as UTF-8");
        VERIFY_REFUSED(load_config(folder_.write("e.json", std::string("PK\3\4\0\0", 6))), "as UTF-8");
        VERIFY_REFUSED(load_config(folder_.write("e.yaml", "batch:\n\tprompts: 1\n")),
                       "line 2: it is indented with a tab");
        VERIFY_REFUSED(load_config(folder_.write("e.yaml",
                                                 "seed:\xC2\xA0"
                                                 "1\nsteps: 2\n")),
                       "no-break space after a key at line 1");
    }

    void yaml_anchors_and_merges_are_expanded() {
        const Json document = load_config(folder_.write(
            "m.yaml",
            "rewards:\n- &r {type: regex, weight: &w !!float 2e-1}\n- {type: length, <<: *r, target: *w}"));
        QCOMPARE(document["rewards"][1].dump(), R"({"type":"length","target":0.2,"weight":0.2})");
        VERIFY_REFUSED(load_config(folder_.write("m.yaml", "a: &a [*a]")), "inside its own anchor");
        VERIFY_REFUSED(load_config(folder_.write("m.yaml", "a: {<<: 3}")), "not a section");
    }

    void a_configuration_past_a_limit_is_refused() {
        std::string bomb = "a0: &a0 [x, x]\n";
        std::string keys;
        for (int i = 1; i <= 2001; ++i) keys += "k" + std::to_string(i) + ": 0\n";
        for (int i = 1; i < 30; ++i)
            bomb += QString("a%1: &a%1 [*a%2, *a%2]\n").arg(i).arg(i - 1).toStdString();
        VERIFY_REFUSED(load_config(folder_.write("l.yaml", bomb)), "with its aliases expanded");
        VERIFY_REFUSED(load_config(folder_.write("l.yaml", keys)), "more than 2000 keys");
        VERIFY_REFUSED(load_config(folder_.write("l.yaml", std::string(5000, '[') + std::string(5000, ']'))),
                       "levels deep");
        VERIFY_REFUSED(load_config(folder_.write("l.yaml", ",")), "not valid YAML at line 1");
        VERIFY_REFUSED(load_config(folder_.write("l.json", std::string(5 << 20, ' '))), "larger than 4 MiB");
    }

    void relative_paths_start_at_the_configurations_folder() {
        folder_.write("job/judge/config.json", "{}");
        const Json document = load_config(folder_.write("job/c.json", R"({"data": {"train": "../p.txt"},
            "policy": {"model": "org/name"}, "rewards": [{"model": "judge"}, {"model": "./missing"}]})"));
        QVERIFY(document["data"]["train"] == Json((folder_ / "p.txt").string()));
        QVERIFY(document["policy"]["model"] == Json("org/name"));
        QVERIFY(document["rewards"][0]["model"] == Json((folder_ / "job/judge").string()));
        QVERIFY(document["rewards"][1]["model"] == Json((folder_ / "job/missing").string()));
    }

    void malformed_files_are_refused_with_the_line() {
        VERIFY_REFUSED(load_config(folder_.write("b.json", "{\n\"steps\": 3,\n}")), "line 3");
        VERIFY_REFUSED(load_config(folder_.write("b.yaml", "a: 1\nb: [\nc: }")), "not valid YAML at line 3");
        VERIFY_REFUSED(load_config(folder_.write("b.json", R"({"steps": 1, "steps": 2})")),
                       "\"steps\" twice");
        VERIFY_REFUSED(load_config(folder_.write("b.yaml", "steps: 1\nsteps: 2")), "\"steps\" twice");
        VERIFY_REFUSED(load_config(folder_.write("b.json", std::string(100000, '['))), "levels deep");
        VERIFY_REFUSED(load_config(folder_.write("b.YML", "seed: 1\n---\nsteps: 2")),
                       "several YAML documents");
        VERIFY_REFUSED(load_config("sentimnet"), "Did you mean sentiment?");
    }
};

REINS_TEST_SUITE(ConfigFileTest)
#include "config_file_test.moc"
