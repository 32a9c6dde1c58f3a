// Cuts a kernel's call in two, where a tensor is more than one binding can hold.

#ifndef IRON_RUNTIME_PLAN_HALVING_H
#define IRON_RUNTIME_PLAN_HALVING_H

#include "plan/Request.h"

namespace iron::rt {

/// Whether the entry has divisible dimensions, and the call a tensor that cannot be bound.
bool mayNeedHalving(const Request &call);

/// The arguments of two calls that together do the work of this one, cut along the divisible
/// dimension that spans most of such a tensor. There are none if no cut would shorten it.
std::vector<std::vector<Argument>> halve(const Request &call);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_HALVING_H
