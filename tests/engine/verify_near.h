// Compares a tensor with hand-worked values.
#pragma once

#include <ATen/ATen.h>

#include <QTest>
#include <vector>

namespace reins::test {

inline at::Tensor numbers(const std::vector<double>& values) {
    return at::tensor(values, at::kDouble);
}

}  // namespace reins::test

#define VERIFY_NEAR(tensor, ...)                                                                 \
    do {                                                                                         \
        const at::Tensor actual = (tensor).to(at::kDouble).flatten();                            \
        QVERIFY2(at::allclose(actual, numbers(__VA_ARGS__), 0, 1e-4), c10::str(actual).c_str()); \
    } while (false)
