#include "Npy.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <charconv>

namespace iron::rt {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// As in NumPy.
constexpr size_t maxAxes = 64;

constexpr std::pair<std::string_view, std::string_view> typeCodes[] = {
    {"f32", "f4"}, {"f16", "f2"}, {"bf16", "V2"}, {"i8", "i1"},  {"u8", "u1"},  {"i16", "i2"},
    {"u16", "u2"}, {"i32", "i4"}, {"u32", "u4"},  {"i64", "i8"}, {"u64", "u8"}, {"bool", "b1"}};

template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  fail(IRON_ERROR_INVALID_ARGUMENT, parts...);
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header, a Python dict, from the value of `key` on.
std::string_view valueOf(std::string_view header, std::string_view key) {
  size_t at = header.find(key);
  if (at == std::string_view::npos)
    refuse("the .npy header has no ", key);
  header = skip(header.substr(at + key.size()), "'\"");
  return skip(header, ": ");
}

std::vector<int64_t> readShape(std::string_view text) {
  if (!text.starts_with('('))
    refuse("the .npy header has a bad shape");
  std::vector<int64_t> shape;
  for (text = skip(text.substr(1), " "); !text.starts_with(')');) {
    int64_t extent = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc() || extent < 0)
      refuse("the .npy header has a bad shape");
    if (shape.size() == maxAxes)
      refuse("the .npy header has more than ", maxAxes, " axes");
    shape.push_back(extent);
    text = skip(text.substr(end - text.data()), "L, ");
  }
  return shape;
}

uint64_t byteSize(const Array &array) {
  int64_t size = array.dtype->bytes;
  for (int64_t extent : array.shape)
    if (__builtin_mul_overflow(size, std::max<int64_t>(extent, 1), &size))
      refuse("the .npy header has an absurd shape");
  return std::ranges::count(array.shape, 0) ? 0 : size;
}

} // namespace

std::vector<int64_t> Array::strides() const {
  std::vector<int64_t> result(shape.size());
  int64_t stride = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    size_t axis = fortranOrder ? i : shape.size() - 1 - i;
    result[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return result;
}

Array readNpy(std::string bytes) {
  if (!bytes.starts_with(magic) || bytes.size() < 12)
    refuse("not a .npy file");
  if (bytes[6] < 1 || bytes[6] > 3)
    refuse(".npy version ", static_cast<int>(bytes[6]), " is not 1, 2 or 3");
  size_t start = bytes[6] == 1 ? 10 : 12, length = 0;
  for (size_t at = start; at-- > 8;)
    length = length << 8 | static_cast<unsigned char>(bytes[at]);
  if (length > bytes.size() - start)
    refuse("the .npy header is cut short");
  std::string_view header = std::string_view(bytes).substr(start, length);

  Array array;
  std::string_view descr = skip(valueOf(header, "descr"), "'\"");
  descr = descr.substr(0, descr.find_first_of("'\""));
  for (auto [name, code] : typeCodes)
    if (skip(descr, "<>|=") == code)
      array.dtype = findDType(name);
  if (!array.dtype)
    refuse("NumPy's type ", descr.substr(0, 20), " is not one of Iron's dtypes",
           descr.ends_with("f8") ? "; save it as float32" : "");
  bool bigEndian = descr.starts_with('>');
  array.fortranOrder = valueOf(header, "fortran_order").starts_with("True");
  array.shape = readShape(valueOf(header, "shape"));

  array.data = std::move(bytes.erase(0, start + length));
  if (array.data.size() != byteSize(array))
    refuse("its shape needs ", byteSize(array), " bytes of data, but it has ", array.data.size());
  if (bigEndian)
    for (auto at = array.data.begin(); at != array.data.end(); at += array.dtype->bytes)
      std::reverse(at, at + array.dtype->bytes);
  return array;
}

std::string writeNpy(const Array &array) {
  auto code = std::ranges::find(typeCodes, array.dtype->name, [](auto row) { return row.first; });
  std::string header =
      concat("{'descr': '", array.dtype->bytes == 1 ? "|" : "<", code->second,
             "', 'fortran_order': ", array.fortranOrder ? "True" : "False", ", 'shape': (",
             join(array.shape, ", "), array.shape.size() == 1 ? "," : "", "), }");
  // The data starts on a multiple of 64 bytes, and 10 come before the header.
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');
  header += '\n';
  std::string start = {1, 0, static_cast<char>(header.size()),
                       static_cast<char>(header.size() >> 8)};
  return concat(magic, start, header, array.data);
}

} // namespace iron::rt
