// What a link takes: IR, which it asks for piece by piece.
//
// An *instance* is a kernel or an op at one setting of its constants. It has a *candidate* for each
// combination of its tuning values, best first. A kernel may have a hundred of which a link reads
// three, so a front end need only make those that are asked for.

#ifndef IRON_LINK_PROGRAM_H
#define IRON_LINK_PROGRAM_H

#include "iron/Manifest/Types.h"

#include <vector>

namespace iron {

struct Candidate {
  /// One `iron.kernel` or `iron.op`.
  std::string text;
  /// Equal for candidates that differ only in their locations. It keys the cache.
  std::string identity;
};

class Program {
public:
  virtual ~Program() = default;

  /// The tuning values of each candidate of an instance.
  using Instance = std::vector<rt::ValueMap>;

  /// Those that it has not given before, which are numbered as they come. Reading an op's candidate
  /// may add the instances that it calls.
  virtual std::vector<Instance> takeNew() = 0;

  /// Nothing if it cannot be made. Any thread may ask.
  virtual std::optional<Candidate> candidate(size_t instance, size_t index) = 0;
};

} // namespace iron

#endif
