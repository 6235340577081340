// The built-in tiny model.
#include <cmath>
#include <cstring>
#include <future>

#include "assets/models/model_files.h"
#include "formats/tensors/safetensors.h"
#include "tests/assets/hub_fixture.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class TinyModelTest : public QObject, private HubFixture {
    Q_OBJECT

private slots:
    void init() { start_hub(); }

    void concurrent_callers_get_one_complete_tiny_model() {
        std::vector<std::future<TensorFiles>> callers(4);
        for (auto& caller : callers) {
            caller = std::async(std::launch::async, [] {
                return TensorFiles::of_model(
                    fetch_model(std::string(kTinyModel), "", Fetch::Everything).folder);
            });
        }
        for (auto& caller : callers) {
            const TensorFiles files = caller.get();
            QCOMPARE(files.tensors().size(), size_t{2 + 2 * 12 + 2});
            std::vector<float> values(size_t{257} * 64);
            const auto bytes = files.tensors().at("transformer.wte.weight").bytes;
            QCOMPARE(bytes.size(), values.size() * sizeof(float));
            std::memcpy(values.data(), bytes.data(), bytes.size());
            // From NumPy's Mersenne Twister with seed 1.
            QVERIFY(values.front() == -0.012630615F && values.back() == -0.026056519F);
            double squares = 0;
            for (const double value : values) squares += value * value;
            QVERIFY(std::abs(std::sqrt(squares / values.size()) - 0.02) < 0.0005);
        }
    }
};

REINS_TEST_SUITE(TinyModelTest)
#include "tiny_model_test.moc"
