// Registers the simulated CUDA device with LibTorch, and implements c10's streams, events and device guards.
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "driver/device.h"
#include "driver/settings.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

c10::DeviceIndex visible_count() {
    return static_cast<c10::DeviceIndex>(settings().visible.size());
}

c10::Stream stream_on(c10::Device device, int number) {
    if (!device.has_index()) device.set_index(current_device());
    return c10::Stream(c10::Stream::UNSAFE, device, device == own_device() ? number : kDefaultStream);
}

int number_of(const c10::Stream& stream) {
    require_selected(stream.device_index());
    return static_cast<int>(stream.id());
}

struct SimulatedGuard : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return c10::kCUDA; }
    c10::DeviceIndex deviceCount() const noexcept override { return visible_count(); }

    c10::Device getDevice() const override { return {c10::kCUDA, current_device()}; }
    void setDevice(c10::Device device) const override { uncheckedSetDevice(device); }
    void uncheckedSetDevice(c10::Device device) const noexcept override {
        if (device.has_index()) current_device() = device.index();
    }
    c10::Device exchangeDevice(c10::Device device) const override {
        const c10::Device before = getDevice();
        setDevice(device);
        return before;
    }

    c10::Stream getStream(c10::Device device) const override { return stream_on(device, current_stream()); }
    c10::Stream getDefaultStream(c10::Device device) const override {
        return stream_on(device, kDefaultStream);
    }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*is_urgent*/) const override {
        require_selected(device.has_index() ? device.index() : current_device());
        return stream_on(device, pooled_stream());
    }
    c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
        return getStreamFromGlobalPool(device, false);
    }
    c10::Stream exchangeStream(c10::Stream stream) const override {
        const c10::Stream before = getStream(stream.device());
        if (stream.device() == own_device()) current_stream() = number_of(stream);
        return before;
    }
    bool queryStream(const c10::Stream& stream) const override {
        Event end{clock_of(number_of(stream)), true};
        return poll(end);
    }
    void synchronizeStream(const c10::Stream& stream) const override {
        synchronize(clock_of(number_of(stream)), "stream");
    }
    void synchronizeDevice(const c10::DeviceIndex index) const override {
        require_selected(index >= 0 ? index : current_device());
        synchronize(clock_of_device(), "device");
    }
    void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override {
        record_stream(data.get(), number_of(stream));
    }

    // An event that has never been recorded is null, and counts as done.
    void record(void** event, const c10::Stream& stream, const c10::DeviceIndex /*index*/,
                const c10::EventFlag /*flag*/) const override {
        refuse_in_capture("an event");
        if (*event == nullptr) *event = new Event;
        *static_cast<Event*>(*event) = {clock_of(number_of(stream))};
    }
    void block(void* event, const c10::Stream& stream) const override {
        refuse_in_capture("an event");
        if (event != nullptr) wait_on_stream(number_of(stream), static_cast<Event*>(event)->clock);
    }
    bool queryEvent(void* event) const override {
        return event == nullptr || poll(*static_cast<Event*>(event));
    }
    void synchronizeEvent(void* event) const override {
        if (event != nullptr) synchronize(static_cast<Event*>(event)->clock, "event");
    }
    void destroyEvent(void* event, const c10::DeviceIndex /*index*/) const noexcept override {
        delete static_cast<Event*>(event);
    }
};

C10_REGISTER_GUARD_IMPL(CUDA, SimulatedGuard)

}  // namespace
}  // namespace reins::simulator

// LibTorch looks the hooks up by this name.
namespace at {
namespace {

struct CUDAHooks : CUDAHooksInterface {
    explicit CUDAHooks(CUDAHooksArgs /*none*/) {}

    void init() const override {}
    bool hasCUDA() const override { return true; }
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    DeviceIndex deviceCount() const override { return reins::simulator::visible_count(); }
    DeviceIndex getCurrentDevice() const override { return reins::simulator::current_device(); }
    bool hasPrimaryContext(DeviceIndex index) const override {
        return index == reins::simulator::selected_gpu();
    }
    Device getDeviceFromPtr(void* /*data*/) const override { return reins::simulator::own_device(); }
    Allocator* getCUDADeviceAllocator() const override { return reins::simulator::device_allocator(); }
    Allocator* getPinnedMemoryAllocator() const override { return reins::simulator::pinned_allocator(); }
    bool isPinnedPtr(const void* data) const override {
        const auto allocation = reins::simulator::allocation_at(reinterpret_cast<uintptr_t>(data));
        return allocation && allocation->is_pinned;
    }
};

REGISTER_CUDA_HOOKS(CUDAHooks);

}  // namespace
}  // namespace at
