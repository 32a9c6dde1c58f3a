// The kernel with which the runtime tests a driver's fragments before it trusts them.

#ifndef IRON_LIB_LINK_FRAGMENTCHECK_H
#define IRON_LIB_LINK_FRAGMENTCHECK_H

#include "Instance.h"

namespace iron {

/// y = x * transpose(w), for a target that has only one shape of fragments, and otherwise the least
/// that any device with that shape has.
Job fragmentCheck(UsedFragment use);

} // namespace iron

#endif
