// A simulated GPU for a Qt Test, with helpers to inspect its errors and its event log.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

#include <QTemporaryDir>
#include <QTest>

#include "engine/backends/cuda/runtime.h"

constexpr int64_t kGpuBytes = int64_t{256} << 20;

// Selects the second of two GPUs, since code that forgets its device ends up on the first.
class SelectedGpu {
public:
    SelectedGpu() {
        qunsetenv("CUDA_VISIBLE_DEVICES");
        qputenv("REINS_SIMULATED_GPUS", "2");
        qputenv("REINS_SIMULATED_MEMORY", QByteArray::number(qint64{kGpuBytes}));
        qputenv("REINS_SIMULATED_LOG", folder_.filePath("log").toUtf8());
        void* module = dlopen(SIMULATED_MODULE, RTLD_NOW);
        if (module == nullptr) qFatal("%s", dlerror());
        runtime = reinterpret_cast<decltype(&reins_cuda_runtime)>(dlsym(module, "reins_cuda_runtime"))();
        runtime->select(device);
        at::set_num_threads(1);
    }

    c10::Stream current_stream() const { return c10::impl::VirtualGuardImpl(at::kCUDA).getStream(device); }
    c10::Stream new_stream() const { return c10::impl::VirtualGuardImpl(at::kCUDA).getNewStream(device); }

    std::unique_ptr<reins::Graph> capture(const std::function<void()>& work) const {
        const c10::StreamGuard side(new_stream());
        return runtime->capture(work, nullptr);
    }

    // The log lines that `action` produces.
    QByteArray events_of(const std::function<void()>& action) const {
        QFile log(folder_.filePath("log.1"));
        if (!log.open(QFile::ReadOnly) || !log.seek(log.size())) qFatal("There is no log.");
        action();
        return log.readAll();
    }

    const at::Device device{at::kCUDA, 1};
    reins::CudaRuntime* runtime = nullptr;

private:
    QTemporaryDir folder_;
};

inline const SelectedGpu& selected_gpu() {
    static const SelectedGpu gpu;
    return gpu;
}

inline void order_streams(const c10::Stream& first, const c10::Stream& second) {
    c10::Event event(at::kCUDA);
    event.record(first);
    event.block(second);
}

inline std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const std::exception& error) {
        return error.what();
    }
    return "(nothing was caught)";
}

#define VERIFY_CAUGHT(expression, fragment)                                     \
    do {                                                                        \
        const std::string message = error_of([&] { (void)(expression); });      \
        QVERIFY2(message.find(fragment) != std::string::npos, message.c_str()); \
    } while (false)
