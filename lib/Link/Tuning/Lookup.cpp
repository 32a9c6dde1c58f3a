// docs/tuning.md states these rules for users: which constants a table serves, and how files lie
// over one another.

#include "Misses.h"
#include "iron/Link/TuningLookup.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Precision.h"
#include "iron/Manifest/Text.h"

using namespace mlir;

namespace iron {
namespace {

const rt::Value *lookUp(const rt::ValueMap &values, std::string_view name) {
  auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

/// Whether the table was made for just these settings, as far as it says.
bool isFor(const TuningTable &table, const rt::ValueMap &settings) {
  return llvm::all_of(settings, [&](const auto &setting) {
    const rt::Value *own = lookUp(table.constants, setting.first);
    return !own || isSameSetting(*own, setting.second);
  });
}

bool haveSameWidth(const rt::Value &a, const rt::Value &b) {
  const rt::DType *first = rt::findDType(rt::toText(a)), *second = rt::findDType(rt::toText(b));
  return first && second ? first->bytes == second->bytes : a == b;
}

/// Whether a table may serve settings that are not its own.
bool isNear(const TuningTable &table, const TuningSubject &subject, const rt::ValueMap &settings) {
  if (table.isFast() != settings.contains(rt::precisionName) ||
      !llvm::equal(llvm::make_first_range(table.formats), llvm::make_first_range(subject.formats)))
    return false;
  for (const auto &[name, earlierName] : subject.inputs) {
    const rt::Value *wanted = lookUp(settings, name), *own = lookUp(table.constants, name);
    own = own ? own : lookUp(table.constants, rt::toText(earlierName));
    if (!subject.formats.contains(name) && !(wanted && own && haveSameWidth(*wanted, *own)))
      return false;
  }
  return llvm::all_of(subject.listed, [&](const auto &dimension) {
    const rt::Value *wanted = lookUp(settings, dimension.first);
    const rt::Value *own = lookUp(table.constants, dimension.first);
    return !wanted || isSameSetting(*wanted, own ? *own : dimension.second);
  });
}

/// For a table that is near. The least serves.
std::tuple<bool, double, int64_t> distance(const TuningTable &table, const TuningSubject &subject,
                                           const rt::ValueMap &settings) {
  double apart = 0;
  for (const auto &[name, wanted] : subject.formats) {
    const FormatTraits &own = table.formats.at(name);
    apart += std::abs(wanted.bitsPerWeight - own.bitsPerWeight) +
             std::abs(static_cast<double>(wanted.slices) - static_cast<double>(own.slices));
  }
  return {!isFor(table, settings), apart, llvm::count_if(settings, [&](const auto &setting) {
            const rt::Value *own = lookUp(table.constants, setting.first);
            return !own || !isSameSetting(*own, setting.second);
          })};
}

/// One for each tier that has any, highest first.
std::vector<const TuningTable *> nearest(ArrayRef<const TuningTable *> tables,
                                         const TuningSubject &subject, const rt::ValueMap &settings,
                                         const FamilyMember &member) {
  std::map<rt::Tier, const TuningTable *, std::greater<>> byTier;
  for (const TuningTable *table : tables) {
    if (!isNear(*table, subject, settings))
      continue;
    const TuningTable *&best = byTier[table->tier];
    if (!best || distance(*table, subject, settings) < distance(*best, subject, settings))
      best = table;
  }
  // A higher tier's table is second best, where the device's own tier has one.
  if (member.tier && byTier.contains(*member.tier))
    byTier.erase(byTier.begin(), byTier.find(*member.tier));
  std::vector<const TuningTable *> found;
  for (const TuningTable *table : llvm::make_second_range(byTier))
    found.push_back(table);
  return found;
}

} // namespace

TuningLookup::TuningLookup(TuningOptions given, MLIRContext &context)
    : options(std::move(given)), context(context), isAccountedFor(options.mayBeUnused) {
  if (!options.fresh.empty())
    fresh.tables = parseTuningFile(options.fresh, context);
  std::error_code ignored;
  if (options.named.value_or("").empty())
    isAccountedFor = true;
  else if (!std::filesystem::is_regular_file(*options.named, ignored))
    rt::fail(IRON_ERROR_INVALID_ARGUMENT, "there is no tuning file ", *options.named);
}

std::vector<std::vector<ServingTable>> TuningLookup::find(const TuningSubject &subject,
                                                          ArrayRef<FamilyMember> members) {
  std::vector<const File *> layers = filesOf(subject);
  Names families;
  for (const FamilyMember &member : members)
    families.insert(member.family);
  askedKernels.insert(subject.name);
  askedFamilies.insert(families.begin(), families.end());
  if (!isAccountedFor) {
    ArrayRef<TuningTable> named = open(*options.named).tables;
    if (named.empty())
      checkUsed();
    if (options.knownKernels)
      warnOfNamed(missOfKernels(named, *options.knownKernels));
    warnOfNamed(missOfFamilies(named, families));
  }

  std::vector<std::vector<ServingTable>> result;
  for (const FamilyMember &member : members) {
    std::vector<ServingTable> &serving = result.emplace_back();
    // Earlier files keep only their own constants, and only where they were timed.
    auto layUnder = [&] {
      std::erase_if(serving, [&](auto &each) { return !isFor(*each.table, subject.settings); });
      for (ServingTable &earlier : serving)
        earlier.isOverlay = true;
    };
    for (const File *file : layers) {
      std::vector<const TuningTable *> found = servingIn(*file, subject, member);
      if (found.empty())
        continue;
      layUnder();
      for (const TuningTable *table : found)
        serving.push_back({table});
    }
    if (subject.keepsDefaults)
      layUnder();
    std::ranges::stable_sort(serving, std::greater(), [&](const ServingTable &each) {
      return std::min(each.table->tier, member.highest);
    });
  }
  return result;
}

void TuningLookup::checkUsed() {
  if (!isAccountedFor)
    warnOfNamed(missOfBuild(open(*options.named).tables, askedKernels, askedFamilies));
}

const TuningLookup::File &TuningLookup::open(const std::string &path) {
  auto [place, isNew] = files.try_emplace(path, File{path});
  File &file = place->second;
  try {
    if (isNew)
      file.tables = readTuningFile(path, context);
  } catch (const rt::Error &error) {
    warn(rt::concat(error.what(), "; ignoring it"));
    accountFor(file);
  }
  return file;
}

std::vector<const TuningLookup::File *> TuningLookup::filesOf(const TuningSubject &subject) {
  std::vector<const File *> found{&fresh};
  if (options.named == "")
    return found;
  if (options.named)
    found.push_back(&open(*options.named));
  for (const std::string &given : subject.files) {
    std::string path = options.folder / given;
    std::error_code ignored;
    if (std::filesystem::status(path, ignored).type() == std::filesystem::file_type::not_found)
      warn("the IR names the tuning file " + path + ", which is not there");
    else if (llvm::none_of(llvm::drop_begin(found),
                           [&](const File *file) { return rt::isSameFile(file->path, path); }))
      found.push_back(&open(path));
  }
  return found;
}

std::vector<const TuningTable *> TuningLookup::servingIn(const File &file,
                                                         const TuningSubject &subject,
                                                         const FamilyMember &member) {
  std::vector<const TuningTable *> own;
  for (const TuningTable &table : file.tables) {
    if (table.kernel != subject.name || table.family != member.family)
      continue;
    if (std::optional<std::string> fault = mismatch(table, subject)) {
      warn(rt::concat(file.path, ": ignoring the ", table.family, " table of ", table.kernel,
                      ", since ", *fault, "; run iron tune again"));
      accountFor(file);
    } else {
      own.push_back(&table);
    }
  }
  // Fast settings get their own tables, and then the exact ones.
  rt::ValueMap settings = subject.settings;
  std::vector<const TuningTable *> found = nearest(own, subject, settings, member);
  if (settings.erase(rt::precisionName))
    llvm::append_range(found, nearest(own, subject, settings, member));
  if (!found.empty())
    accountFor(file);
  return found;
}

void TuningLookup::warn(const std::string &text) {
  if (warned.insert(text).second)
    warnings.push_back(text);
}

void TuningLookup::warnOfNamed(const std::optional<std::string> &miss) {
  if (miss && !std::exchange(isAccountedFor, true))
    warn(rt::concat("the tuning file ", options.named.value_or(""), " ", *miss));
}

} // namespace iron
