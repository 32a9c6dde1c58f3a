// The C API for host buffers, their copies, and the memory budget.

#include "api/Api.h"
#include "device/memory/HostBuffer.h"

using namespace iron::rt;

struct iron_host_buffer : HostBuffer {
  using HostBuffer::HostBuffer;
};

iron_status iron_host_buffer_create(iron_device *device, uint64_t size, iron_host_buffer **host) {
  return create(host, [&] {
    return std::make_unique<iron_host_buffer>(usable(device, "device").shared, size);
  });
}

iron_status iron_host_buffer_access(iron_host_buffer *host, void **data) {
  return guard([&] {
    required(data, "the pointer for the result") = nullptr;
    *data = usable(host, "host").access();
  });
}

void iron_host_buffer_release(iron_host_buffer *host) { releaseFromDevice(host); }

iron_status iron_buffer_start_upload(iron_buffer *buffer, uint64_t offset, iron_host_buffer *host,
                                     uint64_t host_offset, uint64_t size) {
  return guard([&] {
    usable(host, "host")
        .startCopy(HostBuffer::Direction::Upload, *usable(buffer, "buffer").shared, offset,
                   host_offset, size);
  });
}

iron_status iron_buffer_start_download(iron_buffer *buffer, uint64_t offset, iron_host_buffer *host,
                                       uint64_t host_offset, uint64_t size) {
  return guard([&] {
    usable(host, "host")
        .startCopy(HostBuffer::Direction::Download, *usable(buffer, "buffer").shared, offset,
                   host_offset, size);
  });
}

iron_status iron_device_query_memory(iron_device *device, iron_memory_info *info) {
  return guard([&] {
    size_t size = readStruct(info, "iron_memory_info").struct_size;
    const Context &context = usable(device, "device").shared->context;
    MemoryBudget heap = queryMemoryBudget(context);
    *info = {size, heap.total, heap.budget, heap.usage, context.tensorBytes};
  });
}
