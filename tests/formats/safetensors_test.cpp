// Reading and writing safetensors.

#include "formats/tensors/safetensors.h"
#include "tests/formats/tensor_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class SafetensorsTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

    TensorFiles open_tensors(const std::string& content) {
        return TensorFiles({folder_.write("a.safetensors", content)});
    }

    void write_tensors(const StoredTensors& tensors) { stream_safetensors(folder_ / "w", streamed(tensors)); }

private slots:
    void written_tensors_come_back_aligned() {
        const std::string data = "12345678";
        const auto bytes = std::as_bytes(std::span(data));
        write_tensors({{"a", {"U8", {3}, bytes.first(3)}},
                       {"empty", {"F32", {0, 2}, {}}},
                       {"scalar", {"I64", {}, bytes}}});
        const TensorFiles files({folder_ / "w"});
        QCOMPARE(tensor_text(files.tensors().at("a")), "123"s);
        QCOMPARE(files.tensors().at("empty").shape, (std::vector<int64_t>{0, 2}));
        QCOMPARE(tensor_text(files.tensors().at("scalar")), data);
        QVERIFY(reinterpret_cast<uintptr_t>(files.tensors().at("scalar").bytes.data()) % 8 == 0);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, write_tensors({{"a", {"F32", {3}, bytes}}}));
    }

    void a_file_truncated_anywhere_is_refused() {
        const std::string complete = byte_tensor("w", "abcd");
        for (size_t size = 0; size < complete.size(); ++size)
            VERIFY_REFUSED(open_tensors(complete.substr(0, size)), "a.safetensors");
    }

    void a_header_that_misstates_its_data_is_refused() {
        const auto with = [&](const std::string& dtype, const std::string& shape,
                              const std::string& offsets) {
            return open_tensors(safetensors_bytes(tensor_header("w", dtype, shape, offsets), "abcd"));
        };
        QCOMPARE(tensor_text(with("F32", "[1]", "[0,4]").tensors().at("w")), "abcd"s);
        VERIFY_REFUSED(with("F32", "[2]", "[0,4]"), "do not match F32 [2]");
        VERIFY_REFUSED(with("F32", "[4611686018427387905]", "[0,4]"),
                       "do not match");  // wraps round to 4 bytes
        VERIFY_REFUSED(with("F32", "[-1]", "[0,4]"), "lacks a valid");
        VERIFY_REFUSED(with("F32", "[1]", "[4,0]"), "is at bytes 4 to 0");
        VERIFY_REFUSED(with("Q4", "[1]", "[0,4]"), "unsupported type Q4");
        VERIFY_REFUSED(with("U8", "[2]", "[1,3]"), "overlap or leave a gap");
        VERIFY_REFUSED(open_tensors(std::string(16, '\xFF')), "header is too long");
        VERIFY_REFUSED(open_tensors("version https://git-lfs"), "git lfs pull");
    }

    void shards_must_hold_each_listed_tensor_once() {
        const fs::path shard = folder_.write("m/1.safetensors", byte_tensor("a", "x"));
        VERIFY_REFUSED(TensorFiles(std::vector{shard, shard}), "tensor a is also in an earlier file");
        folder_.write("m/model.safetensors.index.json",
                      R"({"weight_map": {"a": "1.safetensors", "b": "1.safetensors"}})");
        VERIFY_REFUSED(TensorFiles::of_model(folder_ / "m"), "lacks tensor b");
    }
};

REINS_TEST_SUITE(SafetensorsTest)
#include "safetensors_test.moc"
