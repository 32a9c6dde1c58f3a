// An author's rounding survives the whole pipeline, and the driver is told to keep it too.

// RUN: iron-opt %s --iron-compile | FileCheck %s

// CHECK: spirv.FConvert %{{.*}} {no_contraction} : f32 to f16
// CHECK: spirv.FConvert %{{.*}} {no_contraction} : f16 to f32
// CHECK: spirv.ExecutionMode @main "RoundingModeRTE", 16
// CHECK: spirv.ExecutionMode @main "DenormPreserve", 16

#target = #iron.target<shared_bytes = 16384, max_threads = 128, features = [
  "shaderFloat16", "shaderRoundingModeRTEFloat16", "shaderDenormPreserveFloat16"]>

iron.kernel @round(scalar "x" %x: f32, out "y" %y: !iron.tensor<f32> [])
    attributes {target = #target} {
  %half = arith.truncf %x : f32 to f16
  %back = arith.extf %half : f16 to f32
  iron.store %back, %y[] : f32 -> !iron.tensor<f32>
}
