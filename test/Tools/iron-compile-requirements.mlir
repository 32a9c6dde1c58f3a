// DEFINE: %{target} =
// DEFINE: %{manifest} = iron-compile %inputs/linear.mlir --target %{target} -o %t.vkpack \
// DEFINE:   && python %inputs/show_manifest.py %t.vkpack | FileCheck %s

// The floor needs no feature. The variant for aligned calls comes before the one for any call.
// REDEFINE: %{target} = floor
// RUN: %{manifest} --check-prefix=FLOOR \
// RUN:   --implicit-check-not='{{variant|subgroup_size|fragments|shader|storageBuffer}}'
// FLOOR: entry linear
// FLOOR-NEXT: parameter {"dtype": "T", "kind": "tensor", "name": "x", "role": "in", "shape": ["M", "K"]}
// FLOOR: variant plain floor
// FLOOR: bindings: ["x", "w", "y"]
// FLOOR: constants: {"T": "f16"}
// FLOOR: grid: ["cdiv(M, 64)", "cdiv(N, 64)"]
// FLOOR: limits: {"maxComputeSharedMemorySize": 8192, "maxComputeWorkGroupInvocations": 128,
// FLOOR-SAME: "maxPerStageDescriptorStorageBuffers": 3, "maxPushConstantsSize": 48}
// FLOOR: rules: ["stride(x, 1) == 1", "stride(w, 1) == 1", "K % 8 == 0",
// FLOOR: tuning: {"BK": 16, "BM": 64, "BN": 64}
// FLOOR: vulkan: "1.1"
// FLOOR: workgroup_size: [128, 1, 1]
// FLOOR: variant plain floor
// FLOOR-NOT: rules: ["

// REDEFINE: %{target} = nvidia
// RUN: %{manifest} --check-prefix=TIERS -DM=16 -DN=16 -DK=16 -DWIDTH=32
// REDEFINE: %{target} = amd-rdna3
// RUN: %{manifest} --check-prefix=TIERS -DM=16 -DN=16 -DK=16 -DWIDTH=32
// REDEFINE: %{target} = intel-xe2
// RUN: %{manifest} --check-prefix=TIERS -DM=8 -DN=16 -DK=16 -DWIDTH=16
// REDEFINE: %{target} = lavapipe
// RUN: %{manifest} --check-prefix=TIERS -DM=8 -DN=8 -DK=8 -DWIDTH=8
// TIERS: variant coopmat
// TIERS: features: ["cooperativeMatrix", {{.*}}"shaderFloat16", {{.*}}"vulkanMemoryModel"]
// TIERS-NEXT: fragments: [{"a": "f16", "b": "f16", "c": "f32", "k": [[K]], "m": [[M]], "n": [[N]]}]
// TIERS: subgroup_size: [[WIDTH]]{{$}}
// TIERS: variant subgroup
// TIERS-NOT: {{cooperativeMatrix|vulkanMemoryModel|fragments}}
// TIERS: subgroup_size: [[WIDTH]]{{$}}
// TIERS: variant plain
// TIERS-NOT: {{cooperativeMatrix|vulkanMemoryModel|fragments|subgroup}}

// Across targets, higher tiers come first.
// REDEFINE: %{target} = floor --target intel-xe2
// RUN: %{manifest} --check-prefix=ORDER
// ORDER-NOT: variant plain
// ORDER: variant coopmat intel-xe2
// ORDER-NOT: variant plain
// ORDER: variant subgroup intel-xe2
// ORDER: variant plain floor
