// The contents of a tuning file. docs/tuning.md gives each field's meaning.

#ifndef IRON_LINK_TUNINGFILE_H
#define IRON_LINK_TUNINGFILE_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Types.h"

namespace iron {

/// Inclusive. A missing end is open.
struct Bounds {
  std::optional<int64_t> low, high;
};

/// Bounds on dimensions, or on products such as `M * N`.
using Box = std::vector<std::pair<std::string, Bounds>>;

/// The dimensions that a key of a box multiplies.
std::vector<std::string> factorsOf(llvm::StringRef quantity);

/// Which of a kernel's variants for one device stand for it.
struct VariantChoice {
  /// They are those of the best tier up to this.
  rt::Tier upTo = rt::Tier::Coopmat2;
  /// Otherwise only aligned calls get one.
  bool anyAlignment = false;
};

struct TunedVariant {
  rt::ValueMap tuning;
  ScheduleAttr schedule;
  VariantChoice choice;
  /// The one that it was timed on. An op has none.
  std::optional<rt::Tier> tier;
  std::vector<Box> boxes;
};

/// What makes two quantised formats want the same tuning.
struct FormatTraits {
  double bitsPerWeight;
  int64_t slices;
};

struct TuningTable {
  using Shape = std::map<std::string, int64_t>;

  std::string kernel, family;
  /// The highest that the device had.
  rt::Tier tier;
  rt::ValueMap constants;
  std::map<std::string, FormatTraits> formats;
  std::vector<TunedVariant> variants;
  std::vector<Shape> timedShapes;
  /// All of it, timings included, as a file of the latest version would have it.
  std::string json;

  bool isFast() const;
};

/// Reads any version. Throws rt::Error.
std::vector<TuningTable> parseTuningFile(std::string_view text, mlir::MLIRContext &context);
/// The same. There are no tables if there is no file.
std::vector<TuningTable> readTuningFile(const std::string &path, mlir::MLIRContext &context);

} // namespace iron

#endif
