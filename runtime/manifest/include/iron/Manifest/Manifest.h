// The contents of manifest.json. docs/bundle-format.md gives each field's meaning.

#ifndef IRON_MANIFEST_MANIFEST_H
#define IRON_MANIFEST_MANIFEST_H

#include "iron/Manifest/Expression.h"
#include "iron/Manifest/Formats.h"
#include "iron/Manifest/Types.h"

#include <array>

namespace iron::rt {

/// The one that is written. Each earlier format is a subset of it, and is read as it is.
inline constexpr int formatVersion = 2;
/// Arguments past this many go to a uniform buffer.
inline constexpr unsigned maxPushConstantWords = 32;

enum class ParameterKind : uint8_t { Tensor, Scalar, Const };
enum class Role : uint8_t { In, Out, InOut };

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::Tensor;
  /// Tensors only.
  Role role = Role::In;
  /// Tensors and scalars. A tensor's may be a format or a dtype variable.
  std::string dtype;
  std::vector<Expression> shape;
  /// Consts only. The first is the default.
  std::vector<Value> values;
  /// Tensors only. A variant's constant or specialisation of the same name says if it is there.
  bool optional = false;
  /// Outputs only. The variable whose value `dtype` takes if the call gives it none.
  std::string defaultDtype;

  bool operator==(const Parameter &) const = default;
};

struct Requirements {
  VulkanVersion vulkan;
  FeatureSet features;
  LimitMap limits;
  /// 0 if any width will do.
  uint32_t subgroupSize = 0;
  std::vector<FragmentShape> fragments;
  /// 0 if any vendor will do.
  uint32_t vendorId = 0;
  /// Keys that the reader did not know. They make the variant ineligible, and are not written.
  std::vector<std::string> unknown;

  bool operator==(const Requirements &) const = default;
};

/// A const, or an optional tensor's presence, of which one variant serves several values. The index
/// of the call's value is the 32-bit specialisation constant whose SpecId is this one's position.
struct Specialization {
  std::string name;
  std::vector<Value> values;

  bool operator==(const Specialization &) const = default;
};

/// Holds if `size`, such as `M * N`, is within the bounds, which are inclusive.
struct SizeRange {
  Expression size;
  std::optional<int64_t> min, max;

  bool operator==(const SizeRange &) const = default;
};

/// Holds if all of its ranges do.
using ShapeBox = std::vector<SizeRange>;

/// A condition that a call must meet, and what to tell the caller if it does not.
struct Check {
  Expression condition;
  std::string message;

  bool operator==(const Check &) const = default;
};

/// The work of one dispatch.
struct Cost {
  Expression flops, bytes;

  bool operator==(const Cost &) const = default;
};

/// What the compiler's model expects of a kernel's variant. Times are in picoseconds.
struct Estimate {
  /// The time for which one workgroup occupies its core's busiest unit, and its time with the core
  /// to itself.
  Expression busy, alone;
  /// How many workgroups a core holds at once.
  uint32_t resident = 1;
  /// Of the family: its usual count of cores, the time of a launch, and that of a byte for one
  /// core's share of the bandwidth.
  uint32_t cores = 1, launch = 0, byte = 0;
  /// A thread's registers, and the subgroups that each SIMD unit then holds. They only inform.
  uint32_t registers = 0, waves = 0;

  bool operator==(const Estimate &) const = default;
};

/// Positions in a recipe's steps, both inclusive.
struct LiveRange {
  uint32_t first = 0, last = UINT32_MAX;

  bool meets(const LiveRange &other) const { return first <= other.last && other.first <= last; }
  bool operator==(const LiveRange &) const = default;
};

/// A tensor that lives only while an op runs. It is row-major.
struct Scratch {
  std::string name, dtype;
  std::vector<Expression> shape;
  /// Outside these steps, other tensors may have its bytes.
  LiveRange live;

  bool operator==(const Scratch &) const = default;
};

/// Part of a tensor parameter or of a scratch tensor. All counts are in elements, but a quantised
/// tensor's offset and strides are in words. A view of an absent tensor is absent too.
struct TensorView {
  std::string source;
  /// From the source's first element.
  Expression offset;
  std::vector<Expression> shape, strides;

  bool operator==(const TensorView &) const = default;
};

struct StepArgument {
  std::string name;
  /// An expression that is only the name of a scalar or const passes it on, whatever its type.
  std::variant<Value, Expression, TensorView> value;

  bool operator==(const StepArgument &) const = default;
};

/// A call of another entry of the bundle.
struct Step {
  std::string entry;
  std::vector<StepArgument> arguments;

  bool operator==(const Step &) const = default;
};

/// One path through an op.
struct Recipe {
  std::vector<Scratch> scratch;
  std::vector<Step> steps;
  /// Whether its steps are known to read only the scratch that they have written.
  bool writesScratch = false;

  bool operator==(const Recipe &) const = default;
};

struct Variant {
  /// A name, not a Tier, since a newer bundle may hold tiers unknown here.
  std::string tier;
  std::string target;
  /// The family of GPUs that it was chosen for, if any. Their devices prefer it.
  std::string family;
  /// Whether it competes with the variant before it by estimated time, and is not just its
  /// fallback.
  bool isRival = false;
  ValueMap constants;
  std::vector<Specialization> specializations;
  /// How it was built: its `Tune` values, and the fields of its schedule that the model set.
  ValueMap tuning, schedule;
  Requirements requirements;
  /// Those that it was tuned for, of which one must hold. An untuned variant has none, and one that
  /// was tuned for every shape has an empty box.
  std::vector<ShapeBox> shapes;
  std::vector<Expression> rules;
  std::array<uint32_t, 3> workgroupSize = {1, 1, 1};
  /// Up to three extents; missing ones are 1.
  std::vector<Expression> grid;
  std::vector<std::string> bindings;
  std::vector<Expression> arguments;
  /// A key of Bundle::modules.
  std::string module;
  std::vector<Check> checks;
  /// Pairs of tensors that may be the very same view.
  std::vector<std::pair<std::string, std::string>> mayAlias;
  std::optional<Cost> cost;
  std::optional<Estimate> estimate;
  /// An op's variant has this in place of a module. Its tier is plain.
  std::optional<Recipe> recipe;
  /// It is not compiled yet, and has only what is known so far of the fields down to `rules`; an
  /// op's has an empty recipe too. Only the in-memory bundle of a call from Python has any.
  bool isPending = false;

  /// False if its tier or a requirement is newer than this runtime. It was then only partly read.
  bool isKnown() const { return parseTier(tier) && requirements.unknown.empty(); }
  /// Whether it reaches its tensors by device address, and so binds none.
  bool usesAddresses() const;
  bool operator==(const Variant &) const = default;
};

struct Entry {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Variant> variants;
  /// Hidden from listings and from launches by name.
  bool isPrivate = false;
  /// The dimensions along which a kernel's call may be cut in pieces. Each has the scalar to which
  /// a piece's start is added, or "".
  std::map<std::string, std::string, std::less<>> divisible;
  /// The manifest's. readManifest sets it, so that a call needs only its entry.
  Formats formats;
  /// Where each run of variants with equal constants and specialisations ends, so that a call can
  /// pass over a run at once. readManifest sets it. If it is empty, each variant is a run.
  std::vector<size_t> runEnds;

  bool isOp() const { return !variants.empty() && variants[0].recipe; }
  const Parameter *findParameter(std::string_view parameterName) const;
};

struct Manifest {
  std::vector<Entry> entries;
  Formats formats;
  /// Each module's CRC-32 by its path, which writeBundle sets. The archive's own would not notice
  /// a module that was edited and zipped again.
  std::map<std::string, uint32_t, std::less<>> checksums;

  /// A public entry. Throws Error, listing those that there are.
  const Entry &entry(std::string_view name) const;
  /// Any entry, private or not. Null if there is none of that name.
  const Entry *findEntry(std::string_view name) const;
};

/// Parses and verifies. Throws Error.
Manifest readManifest(std::string_view json);
std::string writeManifest(const Manifest &manifest, bool sharesFields = false);
/// A text that readManifest takes, with each variant's fields written out.
std::string withoutSharedFields(std::string json);
/// Throws Error if a name is repeated or refers to nothing.
void verifyManifest(const Manifest &manifest);

} // namespace iron::rt

#endif // IRON_MANIFEST_MANIFEST_H
