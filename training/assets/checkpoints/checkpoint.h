// Checkpoints on disk. They hold float32 slices by tensor name and offset, so any number of ranks can read
// one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/tensors/safetensors.h"
#include "schema/run/run_folder.h"
#include "schema/run/run_plan.h"

namespace reins {

inline constexpr int kCheckpointFormat = 1;
inline constexpr std::string_view kWeightsGroup = "weights/";
inline constexpr std::string_view kValueHeadPrefix = "v_head.";
inline constexpr std::string_view kCriticPrefix = "critic.";

// Elements `offset` and on of a flattened tensor, such as "weights/h.0.ln_1.bias".
struct Slice {
    std::string tensor;
    int64_t offset = 0;
    int64_t elements = 0;
    std::function<void(const ByteSink&)> produce;  // their float32 bytes
};

// What one rank wrote.
struct CheckpointPart {
    std::string file;
    int64_t bytes = 0;
    std::string sha256;
    // The same from every rank.
    std::map<std::string, std::vector<int64_t>> shapes;  // of the trained weights
    Json state;                                          // all that a resume needs besides tensors
};

void to_json(Json& json, const CheckpointPart& value);
void from_json(const Json& json, CheckpointPart& value);

// An empty folder for the ranks to write into. It is no checkpoint until it is committed.
fs::path begin_checkpoint(const RunFolder& run);
fs::path unfinished_part(const RunFolder& run, int rank);
// Writes the manifest and renames the folder. `record_bytes` has the record files' sizes after `step`.
// The plan's settings and models are kept too, since a resume may change the run's own.
fs::path commit_checkpoint(const RunFolder& run, int step, const std::vector<CheckpointPart>& parts,
                           const std::map<std::string, int64_t>& record_bytes, const RunPlan& plan);

// In rising order.
std::vector<int> checkpoint_steps(const RunFolder& run);
fs::path checkpoint_folder(const RunFolder& run, int step);

// A crash leaves the checkpoint whole, or remains that are none.
void delete_checkpoint(const RunFolder& run, int step);
// Frees what a save or a deletion left when it was cut short.
void discard_checkpoint_remains(const RunFolder& run);
// Moves it under checkpoints/damaged/, and returns its new folder.
fs::path set_aside_checkpoint(const RunFolder& run, int step);

class DamagedCheckpoint : public InputError {
public:
    DamagedCheckpoint(const fs::path& folder, std::string cause);

    const std::string& cause() const { return cause_; }

private:
    std::string cause_;
};

// Damage throws DamagedCheckpoint.
class Checkpoint {
public:
    explicit Checkpoint(fs::path folder);

    void verify_checksums() const;
    // Into a run that has no checkpoint of this step.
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

// Opens it and verifies its checksums.
Checkpoint sound_checkpoint(const RunFolder& run, int step);

}  // namespace reins
