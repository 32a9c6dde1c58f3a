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
  auto device = std::make_unique<Device>();
  checked([&] { return iron_device_open(&options, &device->raw); });
  return device;
}

std::shared_ptr<Buffer> createBuffer(Device &device, uint64_t size) {
  auto buffer = std::make_shared<Buffer>();
  checked([&] { return iron_buffer_create(device.raw, size, &buffer->raw); });
  return buffer;
}

py::buffer_info requestBytes(const py::buffer &data, bool writable) {
  py::buffer_info bytes = data.request(writable);
  if (bytes.ndim != 1 || bytes.itemsize != 1 || (bytes.size > 1 && bytes.strides[0] != 1))
    raiseError("ArgumentError", "a copy to or from a device needs contiguous bytes");
  return bytes;
}

void upload(Buffer &buffer, uint64_t offset, const py::buffer &data) {
  py::buffer_info bytes = requestBytes(data, /*writable=*/false);
  checked([&] { return iron_buffer_upload(buffer.raw, offset, bytes.ptr, bytes.size); });
}

void download(Buffer &buffer, uint64_t offset, const py::buffer &data) {
  py::buffer_info bytes = requestBytes(data, /*writable=*/true);
  checked([&] { return iron_buffer_download(buffer.raw, offset, bytes.ptr, bytes.size); });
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
      .def("wait", [](Device &device) { checked([&] { return iron_device_wait(device.raw); }); });

  py::class_<Buffer, std::shared_ptr<Buffer>>(module, "Buffer")
      .def(py::init(&createBuffer))
      .def("upload", &upload)
      .def("download", &download);

  py::class_<HostBuffer>(module, "HostBuffer")
      .def(py::init<Device &, uint64_t>())
      .def("access", &HostBuffer::access)
      .def("start_upload", &HostBuffer::copy<iron_buffer_start_upload>)
      .def("start_download", &HostBuffer::copy<iron_buffer_start_download>);
}

} // namespace iron::python
