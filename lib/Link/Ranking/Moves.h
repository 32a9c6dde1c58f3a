// The small changes that lead from one config of a kernel to its neighbours.

#ifndef IRON_LIB_LINK_RANKING_MOVES_H
#define IRON_LIB_LINK_RANKING_MOVES_H

#include "../Planning.h"
#include "iron/Model/Machine.h"

namespace iron {

struct Move {
  /// Such as "BM+ threads+". Moves of one name tend to have the same effect, wherever they start.
  std::string name;
  Config to;
};

class Moves {
public:
  explicit Moves(llvm::ArrayRef<rt::ValueMap> tunings);

  /// With what is known to suit kernels like this one, though the model cannot tell.
  static Config startFrom(Config config, KernelOp planned, const Machine &machine);

  /// `planned` is the kernel as `config` made it. Its schedule stays if it `isAuthors`.
  std::vector<Move> from(const Config &config, KernelOp planned, bool isAuthors,
                         bool isStrained) const;
  /// In how many values two configs differ.
  int64_t distance(const Config &a, const Config &b) const;

private:
  void addTuningMoves(std::vector<Move> &moves, const Config &config, KernelOp planned,
                      bool isAuthors) const;

  llvm::ArrayRef<rt::ValueMap> tunings;
  std::map<rt::ValueMap, size_t> indices;
  /// Each Tune's values, ascending.
  std::map<std::string, std::set<rt::Value>> values;
};

} // namespace iron

#endif
