#include "engine/backends/cuda/compiler.h"

#include <dlfcn.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "base/files/files.h"
#include "formats/checksum.h"

namespace reins {
namespace {

struct SourceFile {
    const char* name;
    const char* text;
};

// The files of kernels/, which the build embeds.
constexpr std::array kSourceFiles = {
#include "kernel_sources.inc"
};

// NVRTC's functions return 0 for success.
template <typename... Arguments>
int call_nvrtc(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(cuda_function(name))(arguments...);
}

std::string program_output(void* program, const std::string& part) {
    size_t size = 0;
    call_nvrtc(("nvrtcGet" + part + "Size").c_str(), program, &size);
    std::string output(size, '\0');
    call_nvrtc(("nvrtcGet" + part).c_str(), program, output.data());
    return output;
}

}  // namespace

// LibTorch's libcaffe2_nvrtc.so links the driver and the NVRTC version that matches its build.
void* cuda_function(const char* name) {
    static void* const library = [] {
        Dl_info libtorch{};
        dladdr(dlsym(RTLD_DEFAULT, "aoti_torch_device_type_cpu"), &libtorch);
        const fs::path folder =
            fs::path(libtorch.dli_fname != nullptr ? libtorch.dli_fname : "").parent_path();
        void* opened = dlopen((folder / "libcaffe2_nvrtc.so").c_str(), RTLD_LAZY);
        if (opened == nullptr) throw std::runtime_error(std::string("NVRTC does not load: ") + dlerror());
        return opened;
    }();
    void* function = dlsym(library, name);
    if (function == nullptr) throw std::runtime_error(std::string("CUDA has no function ") + name);
    return function;
}

std::string compile_kernels(int capability) {
    std::string includes;
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const SourceFile& file : kSourceFiles) {
        names.push_back(file.name);
        texts.push_back(file.text);
        if (std::string_view(file.name).ends_with(".cu"))
            includes += std::string("#include \"") + file.name + "\"\n";
    }
    void* program = nullptr;
    call_nvrtc("nvrtcCreateProgram", &program, includes.c_str(), "reins.cu", static_cast<int>(names.size()),
               texts.data(), names.data());
    const std::string architecture = "--gpu-architecture=sm_" + std::to_string(capability);
    const std::array options = {architecture.c_str(), "--std=c++17"};
    const int status =
        call_nvrtc("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
    std::string output = program_output(program, status == 0 ? "CUBIN" : "ProgramLog");
    call_nvrtc("nvrtcDestroyProgram", &program);
    if (status == 0) return output;
    throw std::runtime_error("NVRTC cannot compile the kernels for sm_" + std::to_string(capability) + ": " +
                             output.substr(0, std::min(output.find('\0'), size_t{400})));
}

std::string cached_kernels(int capability) {
    int major = 0;
    int minor = 0;
    call_nvrtc("nvrtcVersion", &major, &minor);
    std::string key = std::to_string(major) + "." + std::to_string(minor);
    for (const SourceFile& file : kSourceFiles) key += file.text;
    const fs::path file = cache_folder() / "kernels" /
                          (sha256_of_text(key).substr(0, 24) + "-sm_" + std::to_string(capability));
    // The file starts with a checksum, since the driver would trust the sizes inside a truncated cubin.
    constexpr size_t checksum_size = 64;
    try {
        const std::string stored = fs::exists(file) ? read_file(file) : "";
        std::string code = stored.substr(std::min(stored.size(), checksum_size));
        if (stored.starts_with(sha256_of_text(code))) return code;
    } catch (const std::runtime_error&) {
        // An unreadable or unwritable cache only costs a few seconds of compilation.
    }
    std::string code = compile_kernels(capability);
    try {
        fs::create_directories(file.parent_path());
        write_file_atomically(file, sha256_of_text(code) + code);
    } catch (const std::runtime_error&) {
        // As above.
    }
    return code;
}

}  // namespace reins
