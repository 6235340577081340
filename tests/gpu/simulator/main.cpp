#include "tests/gpu/simulator/selected_gpu.h"
#include "tests/suite.h"

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    selected_gpu();  // the module must be loaded before LibTorch is used
    return reins::test::run_suites();
}
