// The float32 gradient of a fixed list of parameters, summed over passes and ranks.
#pragma once

#include "distributed/collectives.h"
#include "models/weights.h"

namespace reins {

class Gradients {
public:
    explicit Gradients(Parameters parameters);

    // In the shape of the parameter with this index.
    const at::Tensor& of(size_t parameter) const { return views_[parameter]; }

    void clear();
    // Takes what a backward pass left on the parameters. One that got nothing adds zeros.
    void accumulate();
    // Every rank calls it once an update, whether or not it had a sample. Returns the sum's norm.
    double sum_over_ranks(Collectives& collectives);
    void scale(double factor);

private:
    Parameters parameters_;
    at::Tensor flat_;
    std::vector<at::Tensor> views_;
};

}  // namespace reins
