// A run's index as one program has it open, with the way back to the records.
#pragma once

#include <functional>
#include <memory>

#include "analysis/index/catalog.h"
#include "analysis/index/index_folder.h"
#include "schema/run/run_folder.h"

namespace reins::index {

// samples.jsonl is no longer what was indexed.
struct SamplesChanged : std::runtime_error {
    SamplesChanged() : std::runtime_error("The run's samples changed while they were read. Try again.") {}
};

class SampleIndex {
public:
    explicit SampleIndex(const RunFolder& run);

    // Builds the index anew, in the cache if it can and else in a temporary folder. Throws if that has failed
    // too.
    void recover(const IndexFailure& failure);
    // For a SamplesChanged.
    void check_again();

    const fs::path& samples_file() const { return samples_; }
    fs::path database() const { return folder_->database(); }
    IndexFile& file() { return *file_; }
    const Catalog& catalog() const { return catalog_; }

    // Brings the catalog up to date, and runs `work` while the index stands still for it.
    void read(const std::function<void()>& work);
    // Within read(): gives each of the samples, which are in rising order, its texts from these blocks.
    using TextsVisitor = std::function<void(SampleNumber, std::span<const std::string_view>)>;
    void visit_texts(std::span<const SampleNumber> samples, const std::vector<std::string>& blocks,
                     const TextsVisitor& visit) const;
    // Called between chunks of long work, which it may end by throwing.
    void set_interruption(std::function<void()> check) { interruption_ = std::move(check); }

    // The sample's record, with sound UTF-8 and no newline. Throws SamplesChanged.
    std::string line(SampleNumber sample) const;
    // The size of a last line that has no newline, once all before it is in the catalog.
    int64_t torn_bytes() const;

private:
    void open(bool afresh);

    fs::path samples_;
    std::unique_ptr<IndexFolder> folder_;
    std::optional<IndexFile> file_;
    Catalog catalog_;
    int failures_ = 0;
    std::function<void()> interruption_;
};

}  // namespace reins::index
