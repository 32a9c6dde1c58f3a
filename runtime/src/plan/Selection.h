// Choosing a variant: a pure function of the manifest, the device's description and the call.

#ifndef IRON_RUNTIME_PLAN_SELECTION_H
#define IRON_RUNTIME_PLAN_SELECTION_H

#include "plan/Request.h"

#include <atomic>

namespace iron::rt {

/// The last word on a variant that holds in every other way: why it may not run, or "".
using Veto = std::function<std::string(const Variant &)>;

/// What selection has learnt of a variant on one device, and no call can change. One that `Fits`
/// meets the device's capabilities, and a `Cleared` one escaped the veto too.
enum class Standing : uint8_t { Unknown, Unfit, Fits, Cleared };
/// One a variant.
using Standings = std::span<std::atomic<Standing>>;

/// Whether a variant whose constants match suits the device and the call. If not, sets `reason`.
bool holds(const Request &call, const Variant &variant, std::string *reason = nullptr);

/// The seconds that all slices of the call should take; NaN if the variant has no estimate.
double estimateFor(const Request &call, const Variant &variant);
/// "is estimated to take 12% longer".
std::string whySlower(double seconds, double chosen);

/// The index of the first variant that holds, or of a later one of the device's family or width, or
/// of that one's quickest rival. If none holds, throws Error with each one's reason.
/// It also throws if the variant that the call gets is pending, or has a check that the call fails.
/// `standings`, if given, saves asking again what the device and the veto say of a variant.
size_t selectVariant(const Request &call, const Veto &veto = {}, Standings standings = {});

/// What was chosen, and a line for each reason that an earlier variant or a rival lost.
std::string explainSelection(const Request &call, std::optional<size_t> chosen,
                             const Veto &veto = {});

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_SELECTION_H
