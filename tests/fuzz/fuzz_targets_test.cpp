// Replays each fuzz target's seeds, and the findings that are too large to keep as files.

#include "base/json/json.h"
#include "tests/fuzz/targets.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;

class FuzzTargetsTest : public QObject {
    Q_OBJECT

    static std::string nested(int depth) { return std::string(depth, '[') + std::string(depth, ']'); }

private slots:
    void seeds_are_accepted_unless_their_name_says_refused_data() {
        QTest::addColumn<QString>("target");
        QTest::addColumn<QString>("file");
        for (const auto& [name, target] : fuzz::targets()) {
            for (const fs::path& seed : fs::directory_iterator(REINS_SOURCE_DIR "/tests/fuzz/seeds/" + name))
                QTest::addRow("%s/%s", name.c_str(), seed.filename().c_str()) << name.c_str() << seed.c_str();
        }
    }

    void seeds_are_accepted_unless_their_name_says_refused() {
        QFETCH(QString, target);
        QFETCH(QString, file);
        const fs::path seed = file.toStdString();
        QCOMPARE(fuzz::targets().at(target.toStdString())(read_file(seed)),
                 !seed.filename().string().starts_with("refused-"));
    }

    // Copying a JSON value recurses once per level, so deep nesting would overflow the stack.
    void deep_json_is_refused_wherever_it_comes_in() {
        const std::string deep = R"({"a":)" + nested(30000) + ',';
        QVERIFY(!fuzz::socket_messages(deep + R"("type":"command","command":"pause","status":{}})" + '\n'));
        const std::string model = R"("model":{"vocab":{},"merges":[]}})";
        QVERIFY(fuzz::tokenizer("\n--- tokenizer.json\n{" + model));
        QVERIFY(!fuzz::tokenizer("\n--- tokenizer.json\n" + deep + model));
        QVERIFY(!fuzz::safetensors(R"({"__metadata__":)" + nested(30000) + "}\n--- data\n"));
        QVERIFY(!fuzz::configuration("steps=" + deep + "\"b\":1}\n--- a.json\n{}"));
        const fs::path folder = fuzz::folder_with(fuzz::Parts("\n--- a\n" + deep + model), {"a"});
        VERIFY_REFUSED(read_json_file(folder / "a"), "nests more than 256 levels");
    }
};

REINS_TEST_SUITE(FuzzTargetsTest)
#include "fuzz_targets_test.moc"
