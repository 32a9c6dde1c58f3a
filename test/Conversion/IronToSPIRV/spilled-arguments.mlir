// Words past the 32nd go in a uniform buffer, at the binding after the tensors'.

// RUN: iron-opt %s --convert-iron-to-spirv | FileCheck %s

// CHECK: @arguments : {{.*}} i32 [124])>, PushConstant>
// CHECK: @spilled_arguments bind(0, 1) : {{.*}}array<1 x vector<4xi32>, stride=16>{{.*}} Uniform>
// CHECK-COUNT-32: spirv.Load "PushConstant"
// CHECK: spirv.AccessChain %spilled_arguments_addr[%cst0_{{.*}}, %cst0_{{.*}}, %cst0_{{.*}}] :
// CHECK: spirv.AccessChain %spilled_arguments_addr{{.*}}[%cst0_{{.*}}, %cst0_{{.*}}, %cst1_{{.*}}] :

#target = #iron.target<shared_bytes = 16384, max_threads = 128>
iron.kernel @k() attributes {target = #target, workgroup_size = 64} {
  %x = iron.buffer "x" : !iron.array<?xi32, global>
  %0 = iron.argument "a0" : i32
  %1 = iron.argument "a1" : i32
  %2 = iron.argument "a2" : i32
  %3 = iron.argument "a3" : i32
  %4 = iron.argument "a4" : i32
  %5 = iron.argument "a5" : i32
  %6 = iron.argument "a6" : i32
  %7 = iron.argument "a7" : i32
  %8 = iron.argument "a8" : i32
  %9 = iron.argument "a9" : i32
  %10 = iron.argument "a10" : i32
  %11 = iron.argument "a11" : i32
  %12 = iron.argument "a12" : i32
  %13 = iron.argument "a13" : i32
  %14 = iron.argument "a14" : i32
  %15 = iron.argument "a15" : i32
  %16 = iron.argument "a16" : i32
  %17 = iron.argument "a17" : i32
  %18 = iron.argument "a18" : i32
  %19 = iron.argument "a19" : i32
  %20 = iron.argument "a20" : i32
  %21 = iron.argument "a21" : i32
  %22 = iron.argument "a22" : i32
  %23 = iron.argument "a23" : i32
  %24 = iron.argument "a24" : i32
  %25 = iron.argument "a25" : i32
  %26 = iron.argument "a26" : i32
  %27 = iron.argument "a27" : i32
  %28 = iron.argument "a28" : i32
  %29 = iron.argument "a29" : i32
  %30 = iron.argument "a30" : i32
  %31 = iron.argument "a31" : i32
  %32 = iron.argument "a32" : i32
  %33 = iron.argument "a33" : i32
}
