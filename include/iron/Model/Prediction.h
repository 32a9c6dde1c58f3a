// The cost model: what a planned kernel should take of a GPU, in registers and in time.

#ifndef IRON_MODEL_PREDICTION_H
#define IRON_MODEL_PREDICTION_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"
#include "iron/Model/Machine.h"

namespace iron {

struct Prediction {
  rt::Estimate estimate;
  /// By what share it should spill, or leave its fragments too few waves. 0 if it does neither.
  double strain = 0;
};

Prediction predict(KernelOp planned, const Machine &machine);

} // namespace iron

#endif
