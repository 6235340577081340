#include "assets/checkpoints/shard_contents.h"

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
constexpr size_t kSnapshotChunkBytes = size_t{1} << 26;

// Uses mmap because a CPU rank never returns heap memory to the system.
std::shared_ptr<std::byte> map_host_memory(size_t bytes) {
    void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    ::madvise(start, bytes, MADV_HUGEPAGE);  // training waits for the page faults
    ::madvise(start, bytes, MADV_DONTFORK);
    return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { ::munmap(mapped, bytes); }};
}

}  // namespace

int64_t ShardContents::bytes() const {
    int64_t elements = 0;
    for (const Slice& slice : slices) elements += slice.elements;
    return elements * static_cast<int64_t>(sizeof(float));
}

std::optional<ShardContents> snapshot_of(const ShardContents& contents) {
    const std::shared_ptr<std::byte> memory = map_host_memory(contents.bytes());
    if (!memory) return std::nullopt;
    ShardContents snapshot = contents;
    std::byte* next = memory.get();
    for (Slice& slice : snapshot.slices) {
        const std::span<std::byte> copy(next, slice.elements * sizeof(float));
        slice.produce([&](std::span<const std::byte> bytes) {
            std::memcpy(next, bytes.data(), bytes.size());
            next += bytes.size();
            heartbeat::tick();
        });
        slice.produce = [memory, copy](const ByteSink& sink) {
            for (size_t at = 0; at < copy.size(); at += kSnapshotChunkBytes)
                sink(copy.subspan(at, std::min(kSnapshotChunkBytes, copy.size() - at)));
        };
    }
    return snapshot;
}

CheckpointShard write_checkpoint_shard(const RunFolder& run, int rank, const ShardContents& contents) {
    StreamedTensors tensors;
    for (const Slice& slice : contents.slices) {
        tensors[fmt::format("{}@{}", slice.tensor, slice.offset)] = {"F32", {slice.elements}, slice.produce};
    }
    const fs::path file = unfinished_shard_file(run, rank);
    stream_safetensors(file, tensors);
    return {file.filename(), static_cast<int64_t>(fs::file_size(file)), sha256_of_file(file), contents.shapes,
            contents.state};
}

}  // namespace reins
