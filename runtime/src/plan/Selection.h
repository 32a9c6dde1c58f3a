// Choosing a variant: a pure function of the manifest, the device's description and the call.

#ifndef IRON_RUNTIME_PLAN_SELECTION_H
#define IRON_RUNTIME_PLAN_SELECTION_H

#include "plan/Eligibility.h"
#include "plan/PlacedCall.h"

namespace iron::rt {

/// The last word on a variant that holds in every other way: why it may not run, or "".
using Veto = std::function<std::string(const Variant &)>;

/// The index of the first variant that holds, or of a later one of its tier that also has the
/// device's preferred width. If none holds, throws Error with each one's reason.
/// It also throws if the call fails a check of the variant that it gets.
/// `standings`, if given, saves asking again what the device and the veto say of a variant.
size_t selectVariant(const PlacedCall &call, const Veto &veto = {}, Standings standings = {});

/// What was chosen, and a line for each reason that an earlier variant lost.
std::string explainSelection(const PlacedCall &call, std::optional<size_t> chosen,
                             const Veto &veto = {});

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_SELECTION_H
