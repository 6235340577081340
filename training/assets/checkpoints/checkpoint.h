// Checkpoints on disk: float32 slices keyed by tensor name and offset, so any number of ranks can load one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/tensors/safetensors.h"
#include "schema/run/checkpoint_shard.h"
#include "schema/run/run_folder.h"
#include "schema/run/run_plan.h"

namespace reins {

inline constexpr int kCheckpointFormat = 1;
inline constexpr std::string_view kWeightsGroup = "weights/";
inline constexpr std::string_view kValueHeadPrefix = "v_head.";
inline constexpr std::string_view kCriticPrefix = "critic.";

// A range of a flattened tensor, such as "weights/h.0.ln_1.bias", that starts at element `offset`.
struct Slice {
    std::string tensor;
    int64_t offset = 0;
    int64_t elements = 0;
    std::function<void(const ByteSink&)> produce;  // writes the elements as float32 bytes
};

// Creates an empty folder for the ranks to write into. It counts as a checkpoint only once it is committed.
fs::path begin_checkpoint(const RunFolder& run);
fs::path unfinished_shard_file(const RunFolder& run, int rank);
// Writes the manifest and renames the folder. `record_bytes` has the record files' sizes after `step`.
// The manifest includes the plan's config and models, since a resume may change those of the run.
fs::path commit_checkpoint(const RunFolder& run, int step, const std::vector<CheckpointShard>& shards,
                           const std::map<std::string, int64_t>& record_bytes, const RunPlan& plan);

// In ascending order.
std::vector<int> checkpoint_steps(const RunFolder& run);
fs::path checkpoint_folder(const RunFolder& run, int step);

// A crash leaves either the complete checkpoint, or leftovers that are not mistaken for one.
void delete_checkpoint(const RunFolder& run, int step);
// Removes the leftovers of an interrupted save or deletion.
void remove_incomplete_checkpoints(const RunFolder& run);
// Moves the checkpoint under checkpoints/damaged/, and returns its new folder.
fs::path quarantine_checkpoint(const RunFolder& run, int step);

class DamagedCheckpoint : public InputError {
public:
    DamagedCheckpoint(const fs::path& folder, std::string cause);

    const std::string& cause() const { return cause_; }

private:
    std::string cause_;
};

// Reads a checkpoint. Throws DamagedCheckpoint if it is damaged.
class Checkpoint {
public:
    explicit Checkpoint(fs::path folder);

    void verify_checksums() const;
    // `run` must not have a checkpoint of this step.
    void copy_to(const RunFolder& run) const;
    // Fills `into` with a flattened tensor's elements from `offset` on.
    void read(const std::string& tensor, std::span<float> into, int64_t offset = 0) const;

    const fs::path& folder() const { return folder_; }
    int step() const { return step_; }
    const Json& state() const { return state_; }
    const Json& config() const { return config_; }
    Json manifest() const;
    const std::map<std::string, std::vector<int64_t>>& shapes() const { return shapes_; }
    const std::map<std::string, int64_t>& record_bytes() const { return record_bytes_; }

private:
    fs::path folder_;
    int step_ = 0;
    Json state_;
    Json config_;
    std::map<std::string, std::vector<int64_t>> shapes_;
    std::map<std::string, int64_t> record_bytes_;
    std::map<fs::path, std::string> checksums_;
    std::optional<TensorFiles> files_;
};

// Opens the checkpoint and verifies its checksums.
Checkpoint open_verified_checkpoint(const RunFolder& run, int step);

}  // namespace reins
