// Finds the tuning tables that serve an instance on a device.

#ifndef IRON_LINK_TUNINGLOOKUP_H
#define IRON_LINK_TUNINGLOOKUP_H

#include "iron/Link/Targets.h"
#include "iron/Link/TuningFile.h"

#include <filesystem>

namespace iron {

/// On an instance's first candidate, if tables may serve it. docs/tuning.md has an example.
constexpr llvm::StringLiteral kTunedAsAttr = "iron.tuned_as";

/// An instance as tuning files know it: the fields of that attribute.
struct TuningSubject {
  /// Throws rt::Error.
  explicit TuningSubject(mlir::Attribute attribute);

  std::string name;
  /// In order. The last that has a table serves all that it can.
  std::vector<std::string> files;
  /// If it is set, the defaults count as that last file.
  bool keepsDefaults = false;
  /// Its constants, with those that its entry leaves out, such as `precision`.
  rt::ValueMap settings;
  /// As the source lists them. An export may have fewer values.
  std::map<std::string, std::vector<rt::Value>> tunes;
  /// The dimensions that every call gives.
  std::set<std::string> sizes;
  /// The dtype variables of required inputs. For each, the one that stood for it before it took
  /// formats, or else itself.
  rt::ValueMap inputs;
  /// The dimensions that list values, each with its first.
  rt::ValueMap listed;
  std::map<std::string, FormatTraits> formats;
};

/// As in Python, 1 and 1.0 are the same.
bool isSameSetting(const rt::Value &a, const rt::Value &b);

/// How the kernel has changed since the table was made, if it has.
std::optional<std::string> mismatch(const TuningTable &table, const TuningSubject &subject);

struct ServingTable {
  const TuningTable *table;
  /// A later file has a table too, or the defaults are kept, so this one serves only around the
  /// shapes that it timed.
  bool isOverlay = false;

  /// The shapes that one of its variants serves.
  std::vector<Box> boxesOf(const TunedVariant &variant) const;
  bool operator==(const ServingTable &) const = default;
};

struct TuningOptions {
  /// A file that comes before the subjects' own. "" turns all files off.
  std::optional<std::string> named;
  /// The text of a tuning file that comes before even that, or "".
  std::string fresh;
  /// Whether it is no surprise if the named file serves nothing.
  bool mayBeUnused = false;
  /// The names that the user's kernels have in tuning files, which tell a slip in the named one.
  std::optional<std::set<std::string>> knownKernels;
  /// Where the subjects' relative paths start.
  std::filesystem::path folder;
};

class TuningLookup {
public:
  /// Throws rt::Error if the named file does not exist.
  TuningLookup(TuningOptions options, mlir::MLIRContext &context);

  /// For each member, its tables in the order to try them.
  std::vector<std::vector<ServingTable>> find(const TuningSubject &subject,
                                              llvm::ArrayRef<FamilyMember> members);
  /// Warns if the named file has served nothing, once it is too late for it to.
  void checkUsed();
  /// Each is given once.
  std::vector<std::string> takeWarnings() { return std::exchange(warnings, {}); }

private:
  struct File {
    std::string path;
    std::vector<TuningTable> tables;
  };

  const File &open(const std::string &path);
  std::vector<const File *> filesOf(const TuningSubject &subject);
  std::vector<const TuningTable *> servingIn(const File &file, const TuningSubject &subject,
                                             const FamilyMember &member);
  void warn(const std::string &text);
  void warnOfNamed(const std::optional<std::string> &miss);
  void accountFor(const File &file) { isAccountedFor |= file.path == options.named; }

  TuningOptions options;
  mlir::MLIRContext &context;
  File fresh;
  std::map<std::string, File> files;
  std::set<std::string> askedKernels, askedFamilies, warned;
  std::vector<std::string> warnings;
  /// Whether the named file has served, or the user has been told why not.
  bool isAccountedFor;
};

} // namespace iron

#endif
