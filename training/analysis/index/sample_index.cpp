#include "analysis/index/sample_index.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "analysis/index/record_reader.h"
#include "formats/checksum.h"

namespace reins::index {

SampleIndex::SampleIndex(const RunFolder& run) : samples_(fs::absolute(run.stream(Stream::Samples))) {
    try {
        open(false);
    } catch (const IndexFailure& failure) {
        recover(failure);
    }
}

void SampleIndex::open(bool rebuild) {
    file_.reset();
    folder_.reset();
    catalog_.clear();
    // A second failure is probably the disk's. The cached index is still deleted first, since it only wastes
    // space.
    folder_ = IndexFolder::in_cache(samples_.parent_path(), rebuild);
    if (!folder_ || failures_ > 1) folder_ = IndexFolder::temporary();
    file_.emplace(folder_->database(), samples_);
    file_->drop_stale();
}

void SampleIndex::recover(const IndexFailure& failure) {
    if (folder_->is_temporary()) {
        throw std::runtime_error(fmt::format("Cannot index the samples: {}. Free some space in {} or {}.",
                                             failure.what(), cache_folder().string(),
                                             fs::temp_directory_path().string()));
    }
    std::cerr << fmt::format("warning: The sample index cannot be used ({}), and will be rebuilt.\n",
                             failure.what());
    ++failures_;
    try {
        open(true);
    } catch (const IndexFailure& next) {
        recover(next);
    }
}

void SampleIndex::revalidate() {
    if (!file_->drop_stale()) file_->drop_stale(true);
}

void SampleIndex::read(const std::function<void()>& work) {
    const Transaction snapshot = file_->snapshot();
    catalog_.follow(*file_);
    work();
}

void SampleIndex::visit_texts(std::span<const SampleNumber> samples, const std::vector<std::string>& blocks,
                              const TextsVisitor& visit) const {
    std::vector<std::string> loaded(blocks.size());
    std::vector<std::string_view> texts(blocks.size());
    ChunkRange range;
    for (const SampleNumber sample : samples) {
        if (sample >= range.end) {
            if (cancel_check_) cancel_check_();
            range = *std::ranges::upper_bound(catalog_.chunk_ranges(), sample, {}, &ChunkRange::end);
            for (size_t i = 0; i < blocks.size(); ++i) loaded[i] = file_->block(range.chunk, blocks[i]);
        }
        for (size_t i = 0; i < blocks.size(); ++i) texts[i] = unpacked(loaded[i], sample - range.begin);
        visit(sample, texts);
    }
}

std::string SampleIndex::line(SampleNumber sample) const {
    const Entry& entry = catalog_[sample];
    const Descriptor file(::open(samples_.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text(entry.bytes, '\0');
    if (::pread(file.get(), text.data(), text.size(), entry.offset) != std::ssize(text) ||
        crc32_of_text(text) != entry.line_checksum)
        throw SamplesChanged();
    return with_valid_utf8(std::move(text));
}

int64_t SampleIndex::torn_bytes() const {
    const int64_t rest = file_->file_bytes() - catalog_.indexed_bytes();
    return rest > 0 && read_lines(samples_, catalog_.indexed_bytes(), 1).empty() ? rest : 0;
}

}  // namespace reins::index
