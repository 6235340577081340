#include "driver/transfers.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "driver/device.h"
#include "driver/nan_bytes.h"
#include "driver/work.h"

namespace reins::simulator {
namespace {

struct Transfer {
    bool overlaps(const std::byte* other, size_t size) const {
        return host < other + size && other < host + data.size();
    }

    Tick tick;
    bool is_upload = false;
    std::shared_ptr<std::byte> owner;  // the caching host allocator also keeps a freed buffer until then
    std::byte* host = nullptr;
    std::vector<std::byte> data;
};

// Oldest first.
std::list<Transfer>& in_flight() {
    static auto* const transfers = new std::list<Transfer>;
    return *transfers;
}

// Pinned memory as the device sees it, including downloads that the host has not waited for yet.
std::vector<std::byte> as_device_sees(const std::byte* host, size_t size) {
    std::vector<std::byte> data(host, host + size);
    for (const Transfer& transfer : in_flight()) {
        if (transfer.is_upload || !transfer.overlaps(host, size)) continue;
        const auto* begin = std::max<const std::byte*>(host, transfer.host);
        const auto* end = std::min<const std::byte*>(host + size, transfer.host + transfer.data.size());
        std::copy_n(transfer.data.begin() + (begin - transfer.host), end - begin,
                    data.begin() + (begin - host));
    }
    return data;
}

void complete_if(const std::function<bool(const Transfer&)>& is_due) {
    bool was_reused = false;
    for (auto transfer = in_flight().begin(); transfer != in_flight().end();) {
        if (!is_due(*transfer)) {
            ++transfer;
            continue;
        }
        if (transfer->is_upload) {
            const std::vector<std::byte> now = as_device_sees(transfer->host, transfer->data.size());
            was_reused = was_reused || std::memcmp(now.data(), transfer->data.data(), now.size()) != 0;
        } else {
            std::ranges::copy(transfer->data, transfer->host);
        }
        transfer = in_flight().erase(transfer);
    }
    if (was_reused) throw Misuse("pinned buffer reused early: it changed before its upload had finished.");
}

// In both functions, spans[0] is the pinned memory and spans[1] the device memory.
void start_upload(Tick tick, std::vector<Span>& spans) {
    const auto lock = lock_device();
    const Span& pinned = spans[0];
    in_flight().push_back(
        {tick, true, pinned.allocation->bytes, pinned.host(), as_device_sees(pinned.host(), pinned.size())});
    std::ranges::copy(in_flight().back().data, spans[1].host());
}

void start_download(Tick tick, std::vector<Span>& spans) {
    const auto lock = lock_device();
    const Span& pinned = spans[0];
    complete_if([&](const Transfer& earlier) {
        return earlier.is_upload && earlier.overlaps(pinned.host(), pinned.size());
    });
    const std::byte* source = spans[1].host();
    in_flight().push_back(
        {tick, false, pinned.allocation->bytes, pinned.host(), {source, source + pinned.size()}});
    fill_with_nan(pinned.host(), pinned.size());
}

bool is_pinned_address(const void* host) {
    return allocation_at(reinterpret_cast<uintptr_t>(host)) != nullptr;
}

}  // namespace

void upload(void* device, const void* host, size_t size, bool non_blocking) {
    const Span target = span_at(device, size, true);
    if (is_pinned_address(host)) {
        submit({"upload", 1, {span_at(host, size, false), target}, start_upload});
    } else {
        refuse_in_capture("a host wait (an upload from pageable memory)");
        submit({"upload", 1, {target}, [&](Tick, auto&) { std::memcpy(target.host(), host, size); }});
        // The driver may wait for the stream here, but does not promise to.
        if (non_blocking) log_event("sync", "pageable upload");
    }
    if (!non_blocking) synchronize(clock_of(current_stream()), "blocking upload");
}

void download(void* host, const void* device, size_t size, bool non_blocking) {
    const Span source = span_at(device, size, false);
    const bool is_pinned = is_pinned_address(host);
    if (is_pinned) {
        submit({"download", 1, {span_at(host, size, true), source}, start_download});
    } else {
        refuse_in_capture("a host wait (a download to pageable memory)");
        submit({"download", 1, {source}, [&](Tick, auto&) { std::memcpy(host, source.host(), size); }});
    }
    if (!non_blocking || !is_pinned)
        synchronize(clock_of(current_stream()), non_blocking ? "pageable download" : "blocking download");
}

void complete_transfers() {
    const auto lock = lock_device();
    complete_if([](const Transfer& transfer) { return host_has_seen(transfer.tick); });
}

}  // namespace reins::simulator
