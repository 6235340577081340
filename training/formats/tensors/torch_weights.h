// Reads the tensors of a torch.save file, in the zip format or the legacy format from before PyTorch 1.6.
#pragma once

#include "formats/tensors/safetensors.h"

namespace reins {

// A tensor's bytes are a view of `content`. A tensor that is not row-major is instead a view of a row-major
// copy, which is added to `copies`. Throws WeightsError.
StoredTensors parse_torch_weights(std::string_view content, std::vector<std::shared_ptr<const void>>& copies);

}  // namespace reins
