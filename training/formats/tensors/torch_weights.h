// Takes the tensors out of a file that torch.save wrote, in its zip format or the one before version 1.6.
#pragma once

#include "formats/tensors/safetensors.h"

namespace reins {

// A tensor's bytes are a view of `content`, or of a row-major copy that is added to `copies` if the file has
// it in another order. Throws WeightsFault.
StoredTensors parse_torch_weights(std::string_view content, std::vector<std::shared_ptr<const void>>& copies);

}  // namespace reins
