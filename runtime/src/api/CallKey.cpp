#include "api/CallKey.h"
#include "api/Api.h"

#include <cstring>

namespace iron::rt {

CallKey::CallKey(const iron_call *call) {
  if (!call || !add(*call))
    size = 0;
}

bool CallKey::addBytes(const void *bytes, size_t count) {
  if (count == 0)
    return true;
  if (!bytes || count > data.size() - size)
    return false;
  std::memcpy(data.data() + size, bytes, count);
  size += count;
  return true;
}

// Texts are a few characters long, so a loop beats strlen and memcpy.
bool CallKey::addText(const char *text) {
  for (size_t end = size; text && end < data.size(); ++text) {
    data[end++] = *text;
    if (!*text) {
      size = end;
      return true;
    }
  }
  return false;
}

bool CallKey::add(const iron_call &call) {
  if (call.struct_size != sizeof call || !call.bundle || (call.argument_count && !call.arguments) ||
      !addNumber(call.bundle->identity) || !addText(call.entry))
    return false;
  for (size_t i = 0; i < call.argument_count; ++i)
    if (!add(call.arguments[i]))
      return false;
  return true;
}

bool CallKey::add(const iron_argument &argument) {
  if (argument.struct_size != sizeof argument || !addText(argument.name) ||
      !addNumber(argument.kind))
    return false;
  switch (argument.kind) {
  case IRON_ARGUMENT_TENSOR:
    return argument.buffer && argument.rank <= IRON_MAX_RANK &&
           addNumber(argument.buffer->shared->identity) && addNumber(argument.byte_offset) &&
           addText(argument.dtype) && addNumber(static_cast<uint8_t>(argument.rank)) &&
           addBytes(argument.shape, argument.rank * sizeof(int64_t)) &&
           addNumber(argument.strides != nullptr) &&
           addBytes(argument.strides, argument.strides ? argument.rank * sizeof(int64_t) : 0);
  case IRON_ARGUMENT_INT:
  case IRON_ARGUMENT_BOOL:
    return addNumber(argument.int_value);
  case IRON_ARGUMENT_UINT:
    return addNumber(argument.uint_value);
  case IRON_ARGUMENT_FLOAT:
    return addNumber(argument.float_value);
  case IRON_ARGUMENT_STRING:
    return addText(argument.string_value);
  default:
    return false;
  }
}

} // namespace iron::rt
