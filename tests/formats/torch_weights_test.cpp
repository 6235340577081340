// Reading the .bin files of torch.save.
#include <random>

#include "formats/tensors/safetensors.h"
#include "tests/formats/tensor_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class TorchWeightsTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

    TensorFiles open_bin(const std::string& content) {
        folder_.write("pytorch_model.bin", content);
        return TensorFiles::of_model(folder_.path());
    }

private slots:
    void zipped_and_legacy_files_are_read() {
        for (const char* name : {"zipped.bin", "legacy.bin"}) {
            const TensorFiles files = open_bin(saved_by_torch(name));
            QCOMPARE(floats_of(files.tensors().at("a")), (Floats{0, 1, 2, 3, 4, 5}));
            QCOMPARE(floats_of(files.tensors().at("b")), (Floats{1, 4, 2, 5}));
        }
    }

    void a_bin_file_from_python_2_is_read() {
        // Short byte strings, long integers, a list of pairs, and a view of elements 1 and 2 of a storage.
        const std::string tensors =
            "\x80\x02"
            "ccollections\nOrderedDict\n](](U\x01wctorch._utils\n_rebuild_tensor\n("
            "(U\x07storagectorch\nByteStorage\nU\x01kU\x03"
            "cpu\x8a\x01\x04U\x01vK\x01K\x02\x87tQ"
            "\x8a\x00\x8a\x01\x02\x85\x8a\x01\x01\x85tRee\x85R."s;
        const TensorFiles files = open_bin(
            "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\x02M\xe9\x03.\x80\x02}."s +
            tensors + "\x80\x02]U\x01ka.\x04\0\0\0\0\0\0\0wxyz"s);
        const auto bytes = files.tensors().at("w").bytes;
        QCOMPARE(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), "xy"s);
    }

    void a_bin_file_truncated_anywhere_is_refused() {
        for (const char* name : {"zipped.bin", "legacy.bin"}) {
            const std::string complete = saved_by_torch(name);
            for (size_t size = 0; size < complete.size(); ++size)
                VERIFY_REFUSED(open_bin(complete.substr(0, size)), "pytorch_model.bin");
        }
        VERIFY_REFUSED(open_bin("version https://git-lfs"), "git lfs pull");
        VERIFY_REFUSED(open_bin("<!DOCTYPE html>"), "does not start like a torch.save file");
    }

    void a_corrupt_bin_file_is_refused_or_yields_consistent_tensors() {
        std::mt19937 random(1);
        int refused = 0;
        for (int trial = 0; trial < 4000; ++trial) {
            std::string content = saved_by_torch(trial % 2 == 0 ? "zipped.bin" : "legacy.bin");
            for (int hits = 1 + trial % 3; hits > 0; --hits) {
                const size_t offset = random() % content.size();
                content[offset] = static_cast<char>(trial % 5 == 0 ? content[offset] + 1 : random());
            }
            try {
                // Encoding reads every byte, and throws if a tensor's size and shape disagree.
                std::string copy;
                encode_safetensors(streamed(open_bin(content).tensors()),
                                   [&](std::span<const std::byte> bytes) {
                                       copy.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
                                   });
            } catch (const InputError&) {
                ++refused;
            }
        }
        QVERIFY(refused > 1000 && refused < 4000);
    }
};

REINS_TEST_SUITE(TorchWeightsTest)
#include "torch_weights_test.moc"
