// Which of a device's float controls Iron's modules may set.

#ifndef IRON_MANIFEST_FLOATCONTROLS_H
#define IRON_MANIFEST_FLOATCONTROLS_H

#include "iron/Manifest/Types.h"

namespace iron::rt {

/// Whether f32 can have another mode than f16: any VkShaderFloatControlsIndependence but NONE.
/// Modules have no f64, so 32_BIT_ONLY, which ties f16 to it, does not bind them.
struct FloatIndependence {
  bool denormals = false, rounding = false;
};

/// Removes what would let a module give f16 and f32 different modes where they must have one.
inline void withholdTiedFloatControls(FeatureSet &features, FloatIndependence independence) {
  // Modules never preserve f32 denormals.
  if (!independence.denormals)
    features.erase("shaderDenormPreserveFloat16");
  // They set f16's rounding only along with its denormals.
  if (!independence.rounding && !(features.contains("shaderRoundingModeRTEFloat16") &&
                                  features.contains("shaderRoundingModeRTEFloat32") &&
                                  features.contains("shaderDenormPreserveFloat16"))) {
    features.erase("shaderRoundingModeRTEFloat16");
    features.erase("shaderRoundingModeRTEFloat32");
  }
}

} // namespace iron::rt

#endif // IRON_MANIFEST_FLOATCONTROLS_H
