// NumPy's .npy files. bf16 is the two-byte void type, which is how NumPy saves ml_dtypes.bfloat16.

#ifndef IRON_TOOLS_IRON_RUN_NPY_H
#define IRON_TOOLS_IRON_RUN_NPY_H

#include "iron/Manifest/Types.h"

#include <vector>

namespace iron::rt {

struct Array {
  const DType *dtype = nullptr;
  std::vector<int64_t> shape;
  bool fortranOrder = false;
  /// Little-endian.
  std::string data;

  /// In elements.
  std::vector<int64_t> strides() const;
};

/// Throws Error.
Array readNpy(std::string bytes);
std::string writeNpy(const Array &array);

} // namespace iron::rt

#endif // IRON_TOOLS_IRON_RUN_NPY_H
