// Which of an instance's candidates its tables ask for, and for which calls.

#ifndef IRON_LIB_LINK_TUNING_CANDIDATES_H
#define IRON_LIB_LINK_TUNING_CANDIDATES_H

#include "iron/Link/Program.h"
#include "iron/Link/TuningLookup.h"
#include "iron/Manifest/Manifest.h"

namespace iron {

struct TunedCandidate {
  const FamilyMember *member;
  const TuningTable *table;
  const TunedVariant *variant;
  size_t index;
  std::vector<rt::ShapeBox> shapes;
  /// Values of specialisations, if other tables serve the other values.
  rt::ValueMap constants;
};

/// In the order to try them. `first` is the instance's first candidate. Throws rt::Error.
std::vector<TunedCandidate> tunedCandidates(EntryOp first, const Program::Instance &tunings,
                                            llvm::ArrayRef<FamilyMember> members,
                                            TuningLookup &lookup);

} // namespace iron

#endif
