// An empty Hugging Face cache and a local hub that serves one model.
#pragma once

#include <QtGlobal>
#include <memory>

#include "assets/hub/dataset_files.h"
#include "assets/models/model_files.h"
#include "tests/assets/local_hub.h"
#include "tests/formats/tensor_files.h"
#include "tests/temp_folder.h"

namespace reins::test {

struct HubFixture {
    using Strings = std::vector<std::string>;

    TempFolder folder_;
    std::unique_ptr<LocalHub> hub_;
    fs::path cached_;  // the model's folder in the cache
    std::string weights_;

    void start_hub() {
        folder_ = {};
        cached_ = folder_ / "huggingface/hub/models--org--model";
        std::string numbers;
        for (int number = 0; number < 5000; ++number) numbers += std::to_string(number);
        weights_ = byte_tensor("w", numbers);
        hub_ = std::make_unique<LocalHub>();
        hub_->files = {
            {"config.json", "{}"}, {"tokenizer.json", "[]"}, {"README.md", "hi"}, {kWeightsFile, weights_}};
        for (const char* name :
             {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH",
              "HF_HUB_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT", "TRANSFORMERS_OFFLINE",
              "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
            qunsetenv(name);
        }
        qputenv("no_proxy", "127.0.0.1");
        qputenv("XDG_CACHE_HOME", folder_.path().c_str());
        qputenv("HF_ENDPOINT", hub_->endpoint().c_str());
    }

    static ModelFiles fetch(Fetch what = Fetch::Everything, const DownloadProgress& progress = {}) {
        return fetch_model("org/model", "main", what, progress);
    }
    static DatasetFiles dataset(const std::string& address) { return find_dataset_files(address, false); }

    std::string weights_blob() const { return blob_name(kWeightsFile, weights_); }
    fs::path weights_part() const { return cached_ / "blobs" / (weights_blob() + ".incomplete"); }
    bool fetches_the_weights() { return read_file(fetch().folder / kWeightsFile) == weights_; }
};

}  // namespace reins::test
