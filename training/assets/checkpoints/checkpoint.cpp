#include "assets/checkpoints/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/files/file_copy.h"
#include "base/problem.h"
#include "formats/checksum.h"
#include "schema/config/migration.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

constexpr const char* kManifestFile = "manifest.json";
// Optional: older checkpoints lack this file.
constexpr const char* kManifestChecksumFile = "manifest.sha256";
constexpr std::string_view kPrunedPrefix = "pruned";

[[noreturn]] void refuse_damaged(const fs::path& folder, const std::string& cause) {
    throw DamagedCheckpoint(folder, cause);
}

fs::path unfinished_folder(const RunFolder& run) {
    return run.checkpoints() / "unfinished";
}

fs::path rename_unfinished(const RunFolder& run, int step) {
    sync_to_disk(unfinished_folder(run));
    fs::rename(unfinished_folder(run), checkpoint_folder(run, step));
    sync_to_disk(run.checkpoints());
    return checkpoint_folder(run, step);
}

}  // namespace

DamagedCheckpoint::DamagedCheckpoint(const fs::path& folder, std::string cause)
    : InputError("", fmt::format("The checkpoint {} is damaged: {}.", folder.string(), cause),
                 "Restore it, or use an earlier checkpoint."),
      cause_(std::move(cause)) {}

fs::path checkpoint_folder(const RunFolder& run, int step) {
    return run.checkpoints() / fmt::format("step-{:06}", step);
}

fs::path begin_checkpoint(const RunFolder& run) {
    fs::remove_all(unfinished_folder(run));
    fs::create_directories(unfinished_folder(run));
    return unfinished_folder(run);
}

fs::path unfinished_shard_file(const RunFolder& run, int rank) {
    return unfinished_folder(run) / fmt::format("part-{}.safetensors", rank);
}

fs::path commit_checkpoint(const RunFolder& run, int step, const std::vector<CheckpointShard>& shards,
                           const std::map<std::string, int64_t>& record_bytes, const RunPlan& plan) {
    Json files = Json::array();
    for (const CheckpointShard& shard : shards) {
        files.push_back({{"name", shard.file}, {"bytes", shard.bytes}, {"sha256", shard.sha256}});
    }
    const fs::path manifest = unfinished_folder(run) / kManifestFile;
    write_file_atomically(
        manifest,
        to_pretty({{"format", kCheckpointFormat},
                   {"step", step},
                   {"state", shards.front().state},
                   {"record_bytes", record_bytes},
                   {"config", plan.config},
                   {"models", plan.models},
                   {"data", plan.data},
                   {"reward_sources", read_json_file(run.manifest()).value("reward_sources", Json::object())},
                   {"files", files},
                   {"shapes", shards.front().shapes}}));
    sync_to_disk(manifest);
    const fs::path checksum = unfinished_folder(run) / kManifestChecksumFile;
    write_file_atomically(checksum, fmt::format("{}  {}\n", sha256_of_file(manifest), kManifestFile));
    sync_to_disk(checksum);
    return rename_unfinished(run, step);
}

void delete_checkpoint(const RunFolder& run, int step) {
    // A name for each step, since the user may delete one checkpoint while the supervisor prunes another.
    const fs::path pruned = run.checkpoints() / fmt::format("{}-{}", kPrunedPrefix, step);
    fs::remove_all(pruned);
    fs::rename(checkpoint_folder(run, step), pruned);
    sync_to_disk(run.checkpoints());
    fs::remove_all(pruned);
}

void remove_incomplete_checkpoints(const RunFolder& run) {
    std::error_code ignored;
    for (const fs::path& folder :
         std::vector<fs::path>(fs::directory_iterator(run.checkpoints(), ignored), {})) {
        if (folder == unfinished_folder(run) || folder.filename().string().starts_with(kPrunedPrefix))
            fs::remove_all(folder, ignored);
    }
}

fs::path quarantine_checkpoint(const RunFolder& run, int step) {
    const fs::path folder = checkpoint_folder(run, step);
    const fs::path first_choice = run.checkpoints() / "damaged" / folder.filename();
    fs::create_directories(first_choice.parent_path());
    fs::path destination = first_choice;
    for (int number = 2; fs::exists(destination); ++number)
        destination = fmt::format("{}-{}", first_choice.string(), number);
    fs::rename(folder, destination);
    sync_to_disk(run.checkpoints());
    return destination;
}

std::vector<int> checkpoint_steps(const RunFolder& run) {
    std::vector<int> steps;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(run.checkpoints(), ignored)) {
        const std::string name = entry.path().filename();
        const int step = name.starts_with("step-") ? std::atoi(name.c_str() + std::strlen("step-")) : -1;
        if (step >= 0 && entry.path() == checkpoint_folder(run, step)) steps.push_back(step);
    }
    std::ranges::sort(steps);
    return steps;
}

Checkpoint::Checkpoint(fs::path folder) : folder_(std::move(folder)) {
    std::vector<fs::path> paths;
    int format = 0;
    try {
        const Json manifest = read_json_file(folder_ / kManifestFile);
        format = manifest.at("format");
        if (format <= kCheckpointFormat) {
            manifest.at("step").get_to(step_);
            manifest.at("shapes").get_to(shapes_);
            manifest.at("record_bytes").get_to(record_bytes_);
            state_ = manifest.at("state");
            config_ = migrated_config(manifest.at("config"), RunFolder(folder_.parent_path().parent_path()));
            for (const Json& file : manifest.at("files")) {
                paths.push_back(folder_ / fs::path(file.at("name").get<std::string>()).filename());
                checksums_[paths.back()] = file.at("sha256");
            }
            files_.emplace(paths);
        }
    } catch (const Json::exception& error) {
        refuse_damaged(folder_, "in its manifest, " + parse_failure(error));
    } catch (const InputError& error) {
        const std::string& cause = error.problems().front().message;
        refuse_damaged(folder_, cause.substr(0, cause.size() - 1));
    }
    if (format > kCheckpointFormat) {
        throw InputError("",
                         fmt::format("{} has checkpoint format {}, and this Reins reads up to {}.",
                                     folder_.string(), format, kCheckpointFormat),
                         "Upgrade Reins.");
    }
}

Json Checkpoint::manifest() const {
    Json stored = read_json_file(folder_ / kManifestFile);
    stored["config"] = config_;
    return stored;
}

void Checkpoint::copy_to(const RunFolder& run) const {
    std::vector<fs::path> files = {folder_ / kManifestFile};
    if (fs::exists(folder_ / kManifestChecksumFile)) files.push_back(folder_ / kManifestChecksumFile);
    for (const auto& entry : checksums_) files.push_back(entry.first);
    const fs::path copy = begin_checkpoint(run);
    for (const fs::path& file : files)
        copy_range(file, 0, static_cast<int64_t>(fs::file_size(file)), copy / file.filename());
    rename_unfinished(run, step_);
}

Checkpoint open_verified_checkpoint(const RunFolder& run, int step) {
    Checkpoint checkpoint(checkpoint_folder(run, step));
    checkpoint.verify_checksums();
    if (checkpoint.step() != step)
        refuse_damaged(checkpoint.folder(), fmt::format("its manifest is for step {}", checkpoint.step()));
    return checkpoint;
}

void Checkpoint::verify_checksums() const {
    if (const fs::path file = folder_ / kManifestChecksumFile;
        fs::exists(file) && !read_file(file).starts_with(sha256_of_file(folder_ / kManifestFile))) {
        refuse_damaged(folder_, "its manifest does not match its checksum");
    }
    for (const auto& [file, checksum] : checksums_) {
        if (sha256_of_file(file) != checksum) {
            refuse_damaged(folder_, file.filename().string() + " does not match its checksum");
        }
    }
}

void Checkpoint::read(const std::string& tensor, std::span<float> into, int64_t offset) const {
    for (size_t start = 0; !into.empty();) {
        const auto found = files_->tensors().find(fmt::format("{}@{}", tensor, start));
        const auto bytes =
            found != files_->tensors().end() ? found->second.bytes : std::span<const std::byte>();
        const size_t size = bytes.size() / sizeof(float);
        if (size == 0)
            refuse_damaged(folder_, fmt::format("{} has no slice that fits at element {}", tensor, start));
        const size_t skipped = std::min(size, std::max<size_t>(offset, start) - start);
        const size_t taken = std::min(size - skipped, into.size());
        std::memcpy(into.data(), bytes.data() + skipped * sizeof(float), taken * sizeof(float));
        into = into.subspan(taken);
        start += size;
    }
    heartbeat::tick();
}

}  // namespace reins
