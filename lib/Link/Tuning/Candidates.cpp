#include "Candidates.h"

#include "../Signature.h"
#include "iron/Manifest/Text.h"

using namespace mlir;

namespace iron {
namespace {

/// The calls that give some specialisations these values, and each member's tables for them.
struct Part {
  rt::ValueMap constants;
  std::vector<std::vector<ServingTable>> tables;

  bool operator==(const Part &) const = default;
};

/// Looks up each combination of the values. A setting parts the calls only if its values get
/// different tables, so the usual answer is one part.
std::vector<Part> partsOf(TuningSubject &subject, ArrayRef<rt::Specialization> open,
                          ArrayRef<FamilyMember> members, TuningLookup &lookup) {
  if (open.empty())
    return {{{}, lookup.find(subject, members)}};
  const auto &[name, values] = open[0];
  std::vector<std::vector<Part>> byValue;
  for (const rt::Value &value : values) {
    subject.settings[name] = value;
    byValue.push_back(partsOf(subject, open.drop_front(), members, lookup));
  }
  if (llvm::all_equal(byValue))
    return byValue[0];
  std::vector<Part> all;
  for (auto [value, parts] : llvm::zip(values, byValue))
    for (Part &part : parts)
      all.emplace_back(std::move(part)).constants[name] = value;
  return all;
}

std::vector<rt::ShapeBox> shapesOf(ArrayRef<Box> boxes) {
  std::vector<rt::ShapeBox> shapes;
  for (const Box &box : boxes) {
    rt::ShapeBox &ranges = shapes.emplace_back();
    for (const auto &[quantity, bounds] : box)
      if (bounds.low || bounds.high)
        ranges.push_back(
            {rt::Expression(rt::join(factorsOf(quantity), " * ")), bounds.low, bounds.high});
  }
  return shapes;
}

bool isSameTuning(const rt::ValueMap &a, const rt::ValueMap &b) {
  return std::ranges::equal(a, b, [](const auto &x, const auto &y) {
    return x.first == y.first && isSameSetting(x.second, y.second);
  });
}

} // namespace

std::vector<TunedCandidate> tunedCandidates(EntryOp first, const Program::Instance &tunings,
                                            ArrayRef<FamilyMember> members, TuningLookup &lookup) {
  if (!first->hasAttr(kTunedAsAttr))
    return {};
  TuningSubject subject(first->getAttr(kTunedAsAttr));
  std::vector<rt::Specialization> open = specializationsOf(first.getSpecializationsAttr());
  std::vector<TunedCandidate> found;
  for (const Part &part : partsOf(subject, open, members, lookup))
    for (auto [member, tables] : llvm::zip(members, part.tables))
      for (const ServingTable &serving : tables)
        for (const TunedVariant &variant : serving.table->variants) {
          // An export may have left this tuning out.
          auto tuning =
              llvm::find_if(tunings, [&](auto &own) { return isSameTuning(own, variant.tuning); });
          std::vector<rt::ShapeBox> shapes = shapesOf(serving.boxesOf(variant));
          if (tuning != tunings.end() && !shapes.empty())
            found.push_back({&member, serving.table, &variant,
                             static_cast<size_t>(tuning - tunings.begin()), std::move(shapes),
                             part.constants});
        }
  return found;
}

} // namespace iron
