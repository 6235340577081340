// A run's index as opened by one process, with access to the original records.
#pragma once

#include <functional>
#include <memory>

#include "analysis/index/catalog.h"
#include "analysis/index/index_folder.h"
#include "schema/run/run_folder.h"

namespace reins::index {

// samples.jsonl no longer matches the index.
struct SamplesChanged : std::runtime_error {
    SamplesChanged() : std::runtime_error("The run's samples changed while they were read. Try again.") {}
};

class SampleIndex {
public:
    explicit SampleIndex(const RunFolder& run);

    // Rebuilds the index in the cache if possible, or else in a temporary folder. Throws if that fails too.
    void recover(const IndexFailure& failure);
    // Call after SamplesChanged, to drop the stale chunks.
    void revalidate();

    const fs::path& samples_file() const { return samples_; }
    fs::path database() const { return folder_->database(); }
    IndexFile& file() { return *file_; }
    const Catalog& catalog() const { return catalog_; }

    // Updates the catalog, and runs `work` on a consistent snapshot of the index.
    void read(const std::function<void()>& work);
    // Visits each sample with its strings from these blocks. `samples` must ascend. Call within read().
    using TextsVisitor = std::function<void(SampleNumber, std::span<const std::string_view>)>;
    void visit_texts(std::span<const SampleNumber> samples, const std::vector<std::string>& blocks,
                     const TextsVisitor& visit) const;
    // `check` is called between chunks of a long operation, and may throw to cancel it.
    void set_cancel_check(std::function<void()> check) { cancel_check_ = std::move(check); }

    // The sample's record, with valid UTF-8 and no newline. Throws SamplesChanged.
    std::string line(SampleNumber sample) const;
    // The size of an unterminated last line, once everything before it is in the catalog.
    int64_t torn_bytes() const;

private:
    void open(bool rebuild);

    fs::path samples_;
    std::unique_ptr<IndexFolder> folder_;
    std::optional<IndexFile> file_;
    Catalog catalog_;
    int failures_ = 0;
    std::function<void()> cancel_check_;
};

}  // namespace reins::index
