include "mlir/Pass/PassBase.td"

class KernelPass<string flag> : Pass<flag, "::iron::KernelOp">;

def CheckInputPass : KernelPass<"iron-check-input"> {
  let summary = "Refuse ops and types that are not an author's to use";
  let description = [{
    Later passes can then trust their input. Thread-level ops need a kernel with `threads`.
  }];
}

def OrderWorkgroupsPass : KernelPass<"iron-order-workgroups"> {
  let summary = "Swizzle the first two axes of the grid";
  let description = [{
    Devices start workgroups along axis 0 first. With the choice `band`, they go only that far along
    it before moving on along axis 1, so those that run together share more of what they read.
  }];
}

def SpecializePass : KernelPass<"iron-specialize"> {
  let summary = "Spell out parameters as buffers and launch arguments";
  let description = [{
    Each tensor becomes an `iron.view` of an `iron.buffer`, and each dimension and scalar an
    `iron.argument`.

    With `aligned`, tensors that a loop loads or stores in tiles are taken to be dense along their
    last axis, with rows on 16-byte boundaries. The launch's `rules` then say so, and the runtime
    picks this variant only for such calls. Accesses outside loops test their alignment as they run.
  }];
  let options = [Option<"aligned", "aligned", "bool", "false", "Assume aligned, dense rows">];
}

def DescribeLaunchPass : KernelPass<"iron-describe-launch"> {
  let summary = "Turn the grid, requirements and cost into expressions for the host";
  let description = [{
    They go in the kernel's `launch`. Without an `iron.cost`, the arithmetic of a workgroup is
    multiplied by the grid, and each tensor is taken to move once.
  }];
}

def CheckUniformityPass : KernelPass<"iron-check-uniformity"> {
  let summary = "Refuse barriers and collectives that some threads may not reach";
  let description = [{
    Threads that load one address are taken to agree.
  }];
}

def ExpandTilesPass : KernelPass<"iron-expand-tiles"> {
  let summary = "Write reshapes, slices, concatenations and scans as iron.take";
  let description = [{
    Later passes then know one way to move elements between threads. A reshape moves nothing if
    it changes only axes of size 1, or can go by steps that each split or merge one power of two.
  }];
}

def LowerCollectivesPass : KernelPass<"iron-lower-collectives"> {
  let summary = "Build workgroup and SIMD collectives from shuffles and shared memory";
  let description = [{
    Lanes of one subgroup exchange values by shuffles, if the target has them. All others go through
    shared memory, so any width and any thread count work on any device.
  }];
}

def FoldTilesPass : KernelPass<"iron-fold-tiles"> {
  let summary = "Simplify tile arithmetic before layouts are fixed";
  let description = [{
    `acc + dot(a, b, 0)` becomes `dot(a, b, acc)`, so that the sum stays where the dot keeps it, and
    constant tiles become `iron.splat`.
  }];
}

def NarrowDotsPass : KernelPass<"iron-narrow-dots"> {
  let summary = "Trade the precision of dots for speed, as far as the kernel's `narrowing` allows";
  let description = [{
    At 1, `f32` and `bf16` operands that the target has no fragments for go on its `f16` ones. Each
    row of the left tile and each column of the right is scaled by a power of two into range, and
    the product is scaled back. At 2, a loop that only adds products of `f16` tiles also sums in
    `f16`, under a launch rule that it has at most 8,192 terms.

    The pass lowers the choice to the level that it had a use for.
  }];
}

def AssignLayoutsPass : KernelPass<"iron-assign-layouts"> {
  let summary = "Pick the thread count, and which thread holds each element of each tile";
  let description = [{
    Dots choose first, then tiles that are reduced between two dots, which give each row as few
    threads as they can, and then memory accesses from the largest down. Each layout spreads to the
    tiles around it; without shuffles, a blocked dot's spreads only after those rows'. Where two
    meet, an `iron.convert_layout` joins them. Tiles that depend only on their coordinates are
    computed again in each layout that wants them.

    The choice `threads` sets the thread count, `fragment` the shape of a dot's fragments, from 0
    for the largest that fits, and `subgroup_rows` how many subgroups lie down its rows. `vector` is
    the longest run that a thread holds of an unpacked tile. If one dot feeds another, the pass sets
    the choices `apart` and `relay` to 1, unless they are given.
  }];
}

def SplitReductionsPass : KernelPass<"iron-split-reductions"> {
  let summary = "Make a tree of each reduction that spans more threads than shuffles reach";
  let description = [{
    Each level is an `iron.partial_reduce`, and a layout change that hands its results to fewer
    threads.
  }];
}

def StagePass : KernelPass<"iron-stage"> {
  let summary = "Pass dot operands, takes and layout changes through shared memory";
  let description = [{
    A stage follows the order in which threads already hold the tile, so a transpose costs nothing,
    and pads its rows into different banks. A large layout change goes in rounds, a window at a
    time. Operands of a dot without fragments are widened once, on their way in, unless the choice
    `widen` is 0.

    A left operand that a loop does not change waits in fragments instead, if it takes at most
    `resident` registers (by default 64). With `apart`, an operand of a dot on fragments is staged
    where the author made it, and not just before the dot.
  }];
}

def PipelineLoopsPass : KernelPass<"iron-pipeline-loops"> {
  let summary = "Issue a loop's loads an iteration or two before their uses";
  let description = [{
    It applies to a load in an `scf.for` that feeds only stages, from a tensor that the kernel does
    not write. The tile waits in registers as it was loaded; any work on it is done on the way into
    shared memory. Loading one trip too far is safe, because loads check their bounds.

    The choice `prefetch` is 0 for no load, and 2 for tiles that feed anything. `ahead` is 2 to
    load two trips early. With `stagger`, loads go between the steps of a dot on fragments, from the
    first (1), second (2) or third (3). With `hold`, a tile that serves several trips is loaded for
    the first of them only.

    With `relay`, a loop that writes its stages in several runs issues each run's loads after the
    run before, so that they share registers. Only the first run's are then a trip ahead.
  }];
}

def PlanSharedPass : KernelPass<"iron-plan-shared"> {
  let summary = "Place stages and shared arrays in one arena";
  let description = [{
    Stages whose lives do not overlap share bytes. The total goes in the kernel's `shared_bytes`,
    and the pass fails if that is more than the target has.

    With the choice `apart`, each stage of a loop has bytes of its own if they all fit, so that none
    waits at a barrier for another.
  }];
}

def InsertBarriersPass : KernelPass<"iron-insert-barriers"> {
  let summary = "Order tile accesses that different threads may make to the same memory";
  let description = [{
    A barrier goes between a write and any later access to the same bytes of the arena or the same
    tensor, and between a read and a later write, across back edges too.
  }];
}

def TilesToThreadsPass : KernelPass<"iron-distribute"> {
  let summary = "Replace tiles by each thread's share of them";
  let description = [{
    A tile becomes a private array, and its ops loops over that array. Elementwise work is fused
    into the loop of whatever consumes it. A load or store makes one uniform test, between a fast
    path and a guarded one, unless a thread makes at most `checks` accesses, which are then all
    guarded. With the choice `addresses`, it works its offsets out in 64 bits, and reaches tensors
    by their device addresses.

    The loops stay rolled, marked `iron.unroll`, for the driver to unroll. A dot without fragments
    that has more than `unroll` products a thread is unrolled only in part. With `shuffle`, its
    lanes pass operands to each other, instead of each reading them from shared memory.
  }];
}

def RemarksPass : KernelPass<"iron-remarks"> {
  let summary = "Say what was decided, as remarks at the author's lines";
  let description = [{
    It changes nothing. After `iron-insert-barriers` it tells of dots, shared memory, barriers and
    layout changes, and after `iron-distribute` of the widths of accesses to tensors.
  }];
}

def ExpandAtomicsPass : KernelPass<"iron-expand-atomics"> {
  let summary = "Build the atomics that Vulkan lacks from compare-and-exchange";
  let description = [{ Those are the ones on floats and on small types, and multiplication. }];
}

def WidenArithmeticPass : KernelPass<"iron-widen-arithmetic"> {
  let summary = "Do arithmetic on small types in 32 bits";
  let description = [{
    Each op's operands are extended and its result is rounded back, so it gives what the small type
    would.
  }];
}

def ExpandMathPass : KernelPass<"iron-expand-math"> {
  let summary = "Expand the maths that Vulkan lacks, or leaves to the driver's taste";
  let description = [{ The expansions use only operations whose error Vulkan bounds. }];
}

def FuseProductsPass : KernelPass<"iron-fuse-products"> {
  let summary = "Make a multiply-add of each f32 product that is only added";
  let description = [{
    NVIDIA's driver fuses nothing itself in a module that asks for exact rounding. Ops with
    `iron.exact` stay apart.

    Each difference then becomes `iron.exact`. Mesa would otherwise turn `x - a - b` into
    `x - (a + b)`, and lose the digits that the author's order keeps.
  }];
}

def GateTypesPass : KernelPass<"iron-gate-types"> {
  let summary = "Carry small types in 32-bit words";
  let description = [{
    A small scalar becomes the low bits of an `i32`, and a vector becomes packed words. Conversions
    and narrow accesses use the target's 8- and 16-bit features where it has them, and integer
    operations and atomics where it has not.
  }];
}

def IronToSPIRVPass : Pass<"convert-iron-to-spirv", "::mlir::ModuleOp"> {
  let summary = "Turn each thread-level kernel into a spirv.module";
  let description = [{
    The module's `iron.launch` is the kernel's `launch`, with the `bindings` and `arguments` that the
    code uses, in the order of the launch ABI.
  }];
  let dependentDialects = ["::mlir::spirv::SPIRVDialect"];
}
