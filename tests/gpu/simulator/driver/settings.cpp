#include "driver/settings.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sstream>

namespace reins::simulator {
namespace {

std::string variable(const char* name, const std::string& default_value = "") {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : default_value;
}

// As with the real driver, the list ends at the first entry that names no GPU.
std::vector<int> visible_gpus(int gpus) {
    std::vector<int> all(gpus);
    std::iota(all.begin(), all.end(), 0);
    const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
    if (list == nullptr) return all;
    std::vector<int> visible;
    std::istringstream entries(list);
    for (std::string entry; std::getline(entries, entry, ',');) {
        const auto named = std::ranges::find_if(
            all, [&](int gpu) { return entry == std::to_string(gpu) || entry == uuid_text_of(gpu); });
        if (named == all.end()) break;
        visible.push_back(*named);
    }
    return visible;
}

}  // namespace

const Settings& settings() {
    static const Settings* const read = [] {
        const int gpus = std::stoi(variable("REINS_SIMULATED_GPUS", "1"));
        return new Settings{
            .gpus = gpus,
            .visible = visible_gpus(gpus),
            .memory_bytes = std::stoll(variable("REINS_SIMULATED_MEMORY", std::to_string(80LL << 30))),
            .capability = std::stoi(variable("REINS_SIMULATED_CAPABILITY", "90")),
            .log = variable("REINS_SIMULATED_LOG"),
            .fault = variable("REINS_SIMULATED_FAULT")};
    }();
    return *read;
}

std::string bus_id_of(int gpu) {
    std::array<char, 32> id{};
    std::snprintf(id.data(), id.size(), "00000000:%02X:00.0", gpu + 1);
    return id.data();
}

std::array<unsigned char, 16> uuid_of(int gpu) {
    std::array<unsigned char, 16> uuid{};
    uuid.fill(gpu + 1);
    return uuid;
}

std::string uuid_text_of(int gpu) {
    std::string text;
    for (const unsigned char byte : uuid_of(gpu)) {
        text += "0123456789abcdef"[byte / 16];
        text += "0123456789abcdef"[byte % 16];
    }
    for (const size_t at : {20, 16, 12, 8}) text.insert(at, 1, '-');
    return "GPU-" + text;
}

}  // namespace reins::simulator
