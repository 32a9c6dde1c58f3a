#include "iron/Model/Machine.h"

#include <algorithm>

namespace iron {
namespace {

constexpr int64_t kKi = 1024;

// NVIDIA's figures are measured on an H200, whose Vulkan driver gives a core only 48 KiB of shared
// memory. Intel's compiler holds the sums of an unrolled dot twice, and Adreno's holds the
// results of many packed dots before it adds any.
// clang-format off
constexpr Machine kMachines[] = {
//                cores    SIMD    waves  registers      values                eager  unroll shared  GHz   rates                    load launch variants
  {"nvidia",      32, 132, 4,  32, 16, 1, 64 * kKi,  255, {280, 207, 207, 280}, false, 0,  48 * kKi,  1.98, 128, 1460, 128, 100, 20.5, 670, 2.8, 6},
  {"amd-rdna4",   28, 64,  2,  64, 16, 4, 64 * kKi,  256, {160, 160, 160, 160}, false, 0,  64 * kKi,  2.5,  64,  512,  128, 64,  6,  700, 3,   3},
  {"amd-rdna3",   12, 96,  2,  64, 16, 4, 64 * kKi,  256, {160, 160, 160, 160}, false, 0,  64 * kKi,  2.5,  64,  256,  128, 64,  6,  700, 3,   3},
  {"amd-rdna2",   8,  80,  2,  64, 16, 4, 64 * kKi,  256, {160, 190, 160, 160}, false, 0,  64 * kKi,  2.3,  64,  0,    128, 64,  5,  700, 3,   3},
  {"intel-xe2",   8,  20,  8,  16, 8,  1, 128 * kKi, 128, {60,  68,  58,  60},  true,  32, 128 * kKi, 2.6,  128, 1024, 128, 64,  10, 800, 4,   2},
  {"intel-arc-a", 6,  32,  16, 8,  8,  1, 128 * kKi, 128, {60,  68,  58,  60},  true,  32, 128 * kKi, 2.2,  128, 0,    128, 64,  9,  800, 4,   2},
  {"apple",       8,  40,  4,  32, 24, 1, 52 * kKi,  128, {90,  80,  80,  90},  false, 0,  64 * kKi,  1.3,  128, 0,    64,  64,  10, 500, 4,   2},
  {"adreno",      4,  6,   2,  64, 8,  1, 48 * kKi,  192, {90,  76,  76,  56},  false, 0,  32 * kKi,  0.9,  256, 0,    64,  64,  14, 400, 8,   2},
  {"mali",        6,  16,  4,  16, 32, 1, 64 * kKi,  64,  {60,  56,  56,  56},  false, 0,  64 * kKi,  0.9,  64,  0,    32,  32,  6,  400, 8,   2},
  {"floor",       4,  16,  2,  32, 16, 1, 32 * kKi,  128, {90,  80,  80,  90},  false, 0,  32 * kKi,  1,    64,  0,    64,  48,  8,  500, 8,   1},
};
// clang-format on

} // namespace

const Machine *machineFor(const rt::DeviceDescription &device) {
  if (device.type == "cpu")
    return nullptr;
  const Machine *known = std::ranges::find(kMachines, rt::familyOf(device), &Machine::family);
  return known == std::end(kMachines) ? known - 1 : known;
}

} // namespace iron
