// Devices and their buffers.
#include "Runtime.h"

#include <memory>
#include <optional>
#include <vector>

namespace iron::python {
namespace {

using Setting = std::optional<std::string>;

py::dict describe(const iron_device_info &info) {
  using namespace py::literals;
  return py::dict("index"_a = info.index, "name"_a = info.name, "type"_a = info.type,
                  "driver"_a = info.driver, "tier"_a = info.tier,
                  "tier_reason"_a = info.tier_reason, "target_json"_a = info.json);
}

std::vector<py::dict> listDevices() {
  Handle<iron_device_list, iron_device_list_release> list;
  checked([&] { return iron_device_list_create(nullptr, &list.raw); });
  std::vector<py::dict> devices;
  while (const iron_device_info *info = iron_device_list_get(list.raw, devices.size()))
    devices.push_back(describe(*info));
  return devices;
}

std::unique_ptr<Device> openDevice(const Setting &name, const Setting &tier, const Setting &profile,
                                   std::optional<bool> validate) {
  auto text = [](const Setting &setting) { return setting ? cString(*setting) : nullptr; };
  iron_device_options options{};
  options.struct_size = sizeof options;
  options.device = text(name);
  options.tier = text(tier);
  options.profile = text(profile);
  if (validate)
    options.validate = *validate ? IRON_SWITCH_ON : IRON_SWITCH_OFF;
  return std::make_unique<Device>(options);
}

std::shared_ptr<Buffer> makeBuffer(Device &device, uint64_t size, bool zeroed) {
  auto buffer = std::make_shared<Buffer>();
  checked<Reentry::Allowed>([&] { return createBuffer(device, size, zeroed, *buffer); });
  return buffer;
}

py::buffer_info requestBytes(const py::buffer &data, bool writable) {
  py::buffer_info bytes = data.request(writable);
  if (bytes.ndim != 1 || bytes.itemsize != 1 || (bytes.size > 1 && bytes.strides[0] != 1))
    raiseError("ArgumentError", "a copy to or from a device needs contiguous bytes");
  return bytes;
}

/// It goes in parts, so that Ctrl-C is seen between them. Each is enough to keep the bus busy.
template <auto function, bool writesData>
void copy(Buffer &buffer, uint64_t offset, const py::buffer &data) {
  constexpr py::ssize_t maxPart = 256 << 20;
  py::buffer_info bytes = requestBytes(data, writesData);
  for (py::ssize_t done = 0; done == 0 || done < bytes.size; done += maxPart) {
    raiseIfInterrupted();
    checked<Reentry::Allowed>([&] {
      return function(buffer.raw, offset + done, static_cast<char *>(bytes.ptr) + done,
                      std::min(maxPart, bytes.size - done));
    });
  }
}

void wait(Device &device) {
  checked<Reentry::Allowed>([&] { return iron_device_wait(device.raw); });
}

/// Only benchmarks use it, since nothing stops a view from outliving the memory.
struct HostBuffer : Handle<iron_host_buffer, iron_host_buffer_release> {
  HostBuffer(Device &device, uint64_t size) : size(size) {
    checked([&] { return iron_host_buffer_create(device.raw, size, &raw); });
  }

  py::memoryview access() {
    void *data = nullptr;
    checked([&] { return iron_host_buffer_access(raw, &data); });
    return py::memoryview::from_memory(data, static_cast<py::ssize_t>(size));
  }

  template <auto start>
  void copy(Buffer &buffer) {
    checked([&] { return start(buffer.raw, 0, raw, 0, size); });
  }

  uint64_t size;
};

} // namespace

void bindDevices(py::module_ &module) {
  module.def("list_devices", &listDevices);

  py::class_<Device>(module, "Device")
      .def(py::init(&openDevice))
      .def("info", [](Device &device) { return describe(*iron_device_get_info(device.raw)); })
      .def("wait", &wait);

  py::class_<Buffer, std::shared_ptr<Buffer>>(module, "Buffer")
      .def(py::init(&makeBuffer))
      .def("upload", &copy<iron_buffer_upload, false>)
      .def("download", &copy<iron_buffer_download, true>);

  py::class_<HostBuffer>(module, "HostBuffer")
      .def(py::init<Device &, uint64_t>())
      .def("access", &HostBuffer::access)
      .def("start_upload", &HostBuffer::copy<iron_buffer_start_upload>)
      .def("start_download", &HostBuffer::copy<iron_buffer_start_download>);
}

} // namespace iron::python
