#include "algorithms/algorithm.h"

#include <ATen/ATen.h>

#include "algorithms/ppo.h"

namespace reins {

const OnlineAlgorithm& online_algorithm(const std::string& name) {
    static const std::map<std::string, OnlineAlgorithm> algorithms = {
        {"ppo", {true, ppo_advantages, ppo_loss}}};
    return algorithms.at(name);
}

at::Tensor whiten(const at::Tensor& values, const at::Tensor& mask) {
    const auto count = mask.sum().item<double>();
    if (count < 2) return values * mask;
    const at::Tensor centred = (values - (values * mask).sum() / count) * mask;
    return centred * at::rsqrt(centred.square().sum() / (count - 1) + 1e-8);
}

}  // namespace reins
