// libFuzzer's entry points. REINS_FUZZ_TARGET names the target.
#include <algorithm>
#include <array>
#include <random>

#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maximum);

namespace {

using Random = std::minstd_rand;

// A string, number or word, or brackets with all that they hold. Empty if the text has none.
std::string_view some_value(std::string_view text, Random& random) {
    const size_t before = text.find_first_of(":,[(=", random() % (text.size() + 1));
    if (before == text.npos) return {};
    size_t end = before + 1;
    bool quoted = false;
    for (int depth = 0; end < text.size(); ++end) {
        if (text[end] == '"') quoted = !quoted;
        if (quoted) continue;
        if (depth == 0 && std::string_view(",]})\n").find(text[end]) != text.npos) break;
        if (text[end] == '[' || text[end] == '{' || text[end] == '(') ++depth;
        if (text[end] == ']' || text[end] == '}' || text[end] == ')') --depth;
    }
    return text.substr(before + 1, end - before - 1);
}

std::string odd_value(std::string_view text, const std::string& old, Random& random) {
    constexpr std::array values = {"null",
                                   "true",
                                   "false",
                                   "0",
                                   "1",
                                   "-1",
                                   "0.5",
                                   "1e300",
                                   "-1e300",
                                   "9999999",
                                   "2147483647",
                                   "-2147483648",
                                   "4294967296",
                                   "9223372036854775807",
                                   "-9223372036854775808",
                                   "18446744073709551615",
                                   R"("")",
                                   R"("a")",
                                   R"("\u0000é")",
                                   "[]",
                                   "{}",
                                   "[[]]",
                                   "[null]"};
    if (random() % 2 == 0) return values.at(random() % values.size());
    if (random() % 2 == 0) return std::string(some_value(text, random));
    if (random() % 2 == 0) return '[' + old + ']';
    std::string repeated = old;
    for (auto times = 1 + random() % 40; times > 0; --times) repeated.append(",").append(old);
    return repeated;
}

}  // namespace

// Few byte mutations leave JSON valid, so half of the mutations replace a whole value.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maximum, unsigned seed) {
    Random random(seed);
    std::string text(data, data + size);
    const std::string_view old = some_value(text, random);
    if (old.empty() || random() % 2 == 0) return LLVMFuzzerMutate(data, size, maximum);
    text.replace(old.data() - text.data(), old.size(), odd_value(text, std::string(old), random));
    if (text.size() > maximum) return LLVMFuzzerMutate(data, size, maximum);
    std::copy(text.begin(), text.end(), data);
    return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const reins::fuzz::Target target =
        reins::fuzz::targets().at(reins::environment("REINS_FUZZ_TARGET"));
    target({reinterpret_cast<const char*>(data), size});
    return 0;
}
