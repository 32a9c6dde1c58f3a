// The devices that a bundle is for, and the families whose tuning tables serve them.

#ifndef IRON_LINK_TARGETS_H
#define IRON_LINK_TARGETS_H

#include "iron/Manifest/DeviceDescription.h"

namespace iron {

/// A device's place among tuning tables.
struct FamilyMember {
  /// Its position in LinkTargets::devices.
  size_t device;
  /// The name of a built-in profile, or else `vendor-0x1234`.
  std::string family;
  /// The tier that it runs at. A profile or a report has none, since its bundle may run at any.
  std::optional<rt::Tier> tier;
  rt::Tier highest = rt::Tier::Coopmat2;
};

struct LinkTargets {
  LinkTargets() = default;
  /// Takes what rt::resolveTarget does, and throws what it does.
  explicit LinkTargets(const std::vector<std::string> &targets);

  std::vector<rt::DeviceDescription> devices;
  /// In the order to try their tables. A device that names no vendor has no family.
  std::vector<FamilyMember> members;
};

} // namespace iron

#endif
