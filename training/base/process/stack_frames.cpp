#include "base/process/stack_frames.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <pthread.h>
#include <ucontext.h>

#include <cstdio>
#include <memory>

#include "base/files/files.h"

// Defined by the linker and the loader.
extern "C" const unsigned char __executable_start[], etext[];
extern "C" void* __libc_stack_end;

namespace reins {
namespace {

constexpr int kHandlerFrames = 3;  // capture_frames(), the handler, and the kernel's signal trampoline

pthread_t main_thread;
void* outermost_frame = nullptr;

// Hand-written kernels such as MKL's have no unwind tables, so a backtrace stops there. This scans the stack
// for return addresses into this program. Some may be left over from finished calls.
int add_scanned_frames([[maybe_unused]] StackFrames& frames, int count,
                       [[maybe_unused]] const ucontext_t& context) {
#ifdef __x86_64__
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a register holds it
    auto* const* word = reinterpret_cast<unsigned char**>(context.uc_mcontext.gregs[REG_RSP] & ~7);
    for (; word < __libc_stack_end && count < std::ssize(frames.addresses); ++word) {
        const bool is_ours = *word > __executable_start + 6 && *word < etext;
        const auto is_indirect = [&](int size) {
            return (*word)[-size] == 0xFF && ((*word)[1 - size] & 0x38) == 0x10;
        };
        if (is_ours && ((*word)[-5] == 0xE8 || is_indirect(2) || is_indirect(3) || is_indirect(6)))
            frames.addresses.at(count++) = *word;
    }
#endif
    return count;
}

// Demangles without template arguments and parameters, which would fill the screen.
std::string short_name(const char* symbol) {
    const std::unique_ptr<char, decltype(&std::free)> full(
        abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
    if (!full) return symbol;
    std::string name;
    int depth = 0;
    for (const char c : std::string_view(full.get())) {
        if (c == '(' || c == '<') ++depth;
        if (depth == 0 && !(c == ':' && name.ends_with("::"))) name += c;
        if ((c == ')' || c == '>') && depth > 0) --depth;
    }
    return name;
}

}  // namespace

void install_stack_handler(int signal, void (*handler)(int, siginfo_t*, void*)) {
    main_thread = ::pthread_self();
    // The first backtrace() call loads a library, which is unsafe in a signal handler.
    auto addresses = StackFrames().addresses;
    outermost_frame = addresses.at(::backtrace(addresses.data(), addresses.size()) - 1);
    // An overflowed stack has no space for the handler.
    static std::array<char, 1 << 16> spare;
    const stack_t alternate{.ss_sp = spare.data(), .ss_size = spare.size()};
    ::sigaltstack(&alternate, nullptr);
    struct sigaction action {};
    action.sa_flags = SA_RESTART | SA_ONSTACK | SA_SIGINFO;
    action.sa_sigaction = handler;
    ::sigaction(signal, &action, nullptr);
}

[[gnu::noinline]] void capture_frames(StackFrames& frames, const void* context) {
    constexpr int max_unwound = 64;
    const int count = frames.unwound = ::backtrace(frames.addresses.data(), max_unwound);
    const bool ends_early = count > 0 && count < max_unwound &&
                            frames.addresses.at(count - 1) != outermost_frame &&
                            ::pthread_equal(::pthread_self(), main_thread) != 0;
    frames.count =
        ends_early ? add_scanned_frames(frames, count, *static_cast<const ucontext_t*>(context)) : count;
}

std::string symbolize_frames(const StackFrames& frames, const std::string& map_file, long offset) {
    // No search for debug files, which could ask a debuginfod server.
    static const Dwfl_Callbacks callbacks{
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                             GElf_Word, char**) { return -1; }};
    const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&callbacks), dwfl_end);
    if (FILE* map = std::fopen(map_file.c_str(), "re")) {
        std::fseek(map, offset, SEEK_SET);
        dwfl_linux_proc_maps_report(session.get(), map);
        std::fclose(map);
    }
    dwfl_report_end(session.get(), nullptr, nullptr);
    std::string text;
    for (int i = kHandlerFrames; i < frames.count; ++i) {
        if (i == frames.unwound) text += "Possible callers, found by scanning the stack:\n";
        // A caller's address is that of the instruction after its call.
        const auto address =
            reinterpret_cast<Dwarf_Addr>(frames.addresses.at(i)) - (i > kHandlerFrames ? 1 : 0);
        Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
        Dwarf_Addr base = 0;
        const char* file =
            dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr);
        const char* symbol = dwfl_module_addrname(module, address);
        text += fmt::format("{}  ({}+{:#x})\n", symbol != nullptr ? short_name(symbol) : "?",
                            fs::path(file != nullptr ? file : "?").filename().string(), address - base);
    }
    return text;
}

}  // namespace reins
