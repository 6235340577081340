#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    // Ranks are threads here, and LibTorch's flight recorder adds their groups to one map without a lock.
    qputenv("TORCH_FR_BUFFER_SIZE", "0");
    tested_backend();  // the CUDA module must be loaded before LibTorch is used
    return reins::test::run_suites();
}
