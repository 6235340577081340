#include "assets/checkpoints/part_contents.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "formats/checksum.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// Small enough that a slow disk still shows progress.
constexpr size_t kSnapshotPieceBytes = size_t{1} << 26;

// Not from the heap, which a CPU rank keeps.
std::shared_ptr<std::byte> map_host_memory(size_t bytes) {
    void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    ::madvise(start, bytes, MADV_HUGEPAGE);  // training waits for the page faults
    ::madvise(start, bytes, MADV_DONTFORK);
    return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { ::munmap(mapped, bytes); }};
}

}  // namespace

int64_t PartContents::bytes() const {
    int64_t elements = 0;
    for (const Slice& slice : slices) elements += slice.elements;
    return elements * static_cast<int64_t>(sizeof(float));
}

std::optional<PartContents> snapshot_of(const PartContents& contents) {
    const std::shared_ptr<std::byte> memory = map_host_memory(contents.bytes());
    if (!memory) return std::nullopt;
    PartContents snapshot = contents;
    std::byte* next = memory.get();
    for (Slice& slice : snapshot.slices) {
        const std::span<std::byte> copy(next, slice.elements * sizeof(float));
        slice.produce([&](std::span<const std::byte> bytes) {
            std::memcpy(next, bytes.data(), bytes.size());
            next += bytes.size();
            pulse::tick();
        });
        slice.produce = [memory, copy](const ByteSink& sink) {
            for (size_t at = 0; at < copy.size(); at += kSnapshotPieceBytes)
                sink(copy.subspan(at, std::min(kSnapshotPieceBytes, copy.size() - at)));
        };
    }
    return snapshot;
}

CheckpointPart write_part(const RunFolder& run, int rank, const PartContents& contents) {
    StreamedTensors tensors;
    for (const Slice& slice : contents.slices) {
        tensors[fmt::format("{}@{}", slice.tensor, slice.offset)] = {"F32", {slice.elements}, slice.produce};
    }
    const fs::path file = unfinished_part(run, rank);
    stream_safetensors(file, tensors);
    return {file.filename(), static_cast<int64_t>(fs::file_size(file)), sha256_of_file(file), contents.shapes,
            contents.state};
}

}  // namespace reins
