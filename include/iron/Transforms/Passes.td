// The passes on kernels, in the order in which they run. Each description follows the example that
// utils/make_reference.py takes from the pass's lit test.

include "mlir/Pass/PassBase.td"

class KernelPass<string flag> : Pass<flag, "::iron::KernelOp">;

def CheckInputPass : KernelPass<"iron-check-input"> {
  let summary = "Refuse ops and types that are not an author's to use";
  let description = [{
    The input may hold only what an author could have written, so later passes can trust it.
    Thread-level ops need a kernel with `threads`.
  }];
}

def CheckOverflowPass : KernelPass<"iron-check-overflow"> {
  let summary = "Have the host refuse calls whose i32 arithmetic on dimensions would wrap";
  let description = [{
    Each i32 is bounded by formulas of the call's dimensions and scalars. Where the device uses one that
    [may not fit](language.md#overflow), an `iron.require` is added, which the host works out in 64
    bits. Most kernels get none. With `workgroup_swizzle`, the device uses the grid's extents too.

    A front end may leave notes, which this pass removes: which operands are unsigned, and which values
    are a remainder, a shift or a range's counter. `include/iron/Analysis/Bounds/Notes.h` shows how.
    A power with no bound is an error, and so is a check that depends on a specialisation constant.
  }];
}

def FlattenSettingsPass : KernelPass<"iron-flatten-settings"> {
  let summary = "Turn branches on specialisation constants into selects";
  let description = [{
    Both sides of such a branch are computed, and `arith.select` picks. Later passes then see the
    straight data flow that they would for one value of the setting, and the driver drops the side
    that is not picked. A branch that writes memory or holds a loop stays a branch.
  }];
}

def OrderWorkgroupsPass : KernelPass<"iron-order-workgroups"> {
  let summary = "Reorder the first two axes of the grid";
  let description = [{
    A grid of 4 by 3 starts its workgroups in the order on the left. `workgroup_swizzle = 2` renumbers
    them as on the right:

    ```
    0  4  8        0  2  4
    1  5  9        1  3  5
    2  6 10        6  8 10
    3  7 11        7  9 11
    ```

    Workgroups that run together then cover a squarer patch of a matmul's output, and share more of
    their operands in the cache. The last group of rows may be short.

    Without the field, the order changes only if a loop of dots grows longer along one axis, as causal
    attention's does. Its longest workgroups then start first, so that none is left to finish alone. A
    grid of one axis never changes.
  }];
}

def SpecializePass : KernelPass<"iron-specialize"> {
  let summary = "Spell out parameters as buffers and launch arguments";
  let description = [{
    Each tensor becomes an `iron.view` of an `iron.buffer`, and each dimension and scalar an
    `iron.argument`, which holds an expression for the host to work out.

    With the option `aligned`, tensors that a loop accesses in tiles or in gathered or scattered rows
    are taken to be dense along their last axis, with rows on 16-byte boundaries. The launch's `rules`
    then say so, and the runtime picks this variant only for such calls. Accesses outside loops test
    their alignment as they run.
  }];
  let options = [Option<"aligned", "aligned", "bool", "false", "Assume aligned, dense rows">];
}

def DescribeLaunchPass : KernelPass<"iron-describe-launch"> {
  let summary = "Turn the grid, requirements and cost into expressions for the host";
  let description = [{
    The expressions go in the kernel's `launch`, and from there to the manifest. Without an
    `iron.cost`, the arithmetic of a workgroup is multiplied by the grid, and each tensor is taken to
    move once.
  }];
}

def CheckUniformityPass : KernelPass<"iron-check-uniformity"> {
  let summary = "Refuse barriers and collectives that some threads may not reach";
  let description = [{
    A barrier in divergent control flow can hang a device. The pass follows what depends on a thread's
    number, and takes threads that load one address to agree.
  }];
}

def ExpandTilesPass : KernelPass<"iron-expand-tiles"> {
  let summary = "Write reshapes, slices, concatenations and scans as iron.take";
  let description = [{
    Later passes then know one way to move elements between threads. A reshape needs no `iron.take` if
    it changes only axes of size 1, or can go by steps that each split or merge one power of two.
  }];
}

def FoldTilesPass : KernelPass<"iron-fold-tiles"> {
  let summary = "Simplify tile arithmetic before layouts are fixed";
  let description = [{
    `acc + dot(a, b, 0)` becomes `dot(a, b, acc)`, so that the accumulator stays where the dot keeps
    it. Constant tiles become `iron.splat`, which can take any layout. An `iron.update` loses a result
    that nothing uses.
  }];
}

def SkipMasksPass : KernelPass<"iron-skip-masks"> {
  let summary = "Branch round a mask on scores, for tiles in which it hides nothing";
  let description = [{
    A causal mask changes only the tiles on the diagonal, but costs every tile a comparison and a
    choice for each element. Where a mask compares sums of coordinates and scalars, a tile's corners
    tell whether it hides anything, and the choice moves into a branch on that.

    This is done in loops, for the tiles between two chained dots.
  }];
}

def NarrowDotsPass : KernelPass<"iron-narrow-dots"> {
  let summary = "Trade the precision of dots for speed, as far as the kernel's `narrowing` allows";
  let description = [{
    | `narrowing` | Allows |
    |---|---|
    | `none` | nothing |
    | `operands` | `f32` and `bf16` operands that the target has no fragments for go on its `f16` ones. Each row of the left tile and each column of the right is scaled by a power of two into range, and the product is scaled back |
    | `accumulator` | also, a loop that only adds products of `f16` tiles accumulates in `f16`, under a launch rule that it has at most 8,192 terms |

    The pass lowers `narrowing` to the level that it had a use for, so that no variant is made twice.
  }];
}

def AssignLayoutsPass : KernelPass<"iron-assign-layouts"> {
  let summary = "Pick the thread count, and which thread holds each element of each tile";
  let description = [{
    Some tiles are *anchors*, which pick the [layout](dialect.md#layouts) that suits them, in this order:

    1. A dot's result takes fragments, if the target lists a shape that divides the dot. Otherwise each
       thread gets a block of it. In a chain of dots, a subgroup has whole rows of each, if it can.
    2. A tile that is reduced on the way from one dot to another, as attention's scores are, gives each
       row as few threads as it can. Data flow decides which these are, and shapes play no part.
    3. The rest, from the largest down, take the layout that coalesces their loads and stores.

    Each layout propagates to the tiles around its anchor. Without shuffles, a blocked dot's propagates
    only after those of step 2. Where two meet, an `iron.convert_layout` joins them. A tile that
    depends only on its coordinates, such as a causal mask, is rematerialised in each layout instead.

    The pass reads the schedule's `threads`, `fragment`, `subgroup_rows`, `vector_width` and
    `widen_operands`. If one dot feeds another, it turns on `separate_buffers` and
    `share_load_registers`, unless they are given. If such a chain has no fragments, and the target
    converts f16 in one instruction, it turns off `widen_operands`.
  }];
}

def LowerCollectivesPass : KernelPass<"iron-lower-collectives"> {
  let summary = "Build workgroup and SIMD collectives from shuffles and shared memory";
  let description = [{
    Lanes of one subgroup exchange values by shuffles, if the target has them. All others go through
    shared memory, so any width and any thread count work on any device.
  }];
}

def SplitReductionsPass : KernelPass<"iron-split-reductions"> {
  let summary = "Make a tree of each reduction that spans more threads than shuffles reach";
  let description = [{
    Each level of the tree is an `iron.partial_reduce`, and a layout conversion that hands its results
    to fewer threads. No thread reads more than 16 results at a level.

    If a thread has four results or more, and they are converted to another layout anyway, lanes deal
    them out as they combine them. That takes about one shuffle for each result, and not five.
  }];
}

def StagePass : KernelPass<"iron-stage"> {
  let summary = "Pass dot operands, takes and layout conversions through shared memory";
  let description = [{
    A stage is contiguous along the axis on which threads already hold adjacent elements, so a
    transpose costs nothing. Its rows are padded to an odd number of 16-byte units, where that avoids
    bank conflicts. A layout conversion that is too large for shared memory goes a window at a time.
    The old values of an `iron.update` pass through a stage if threads hold copies of them.

    | Field of the schedule | Effect |
    |---|---|
    | `widen_operands` | Operands of a dot without fragments are converted to the accumulator's type once, on their way in, and are transposed so that a thread reads four rows or columns at a time. That is for a result of at least 64x64 with 32 elements a thread, and for any f16 dot on a target that converts slowly |
    | `resident_registers` | A loop-invariant left operand, such as attention's queries, stays in fragments if it takes no more than these |
    | `separate_buffers` | An operand of a dot on fragments is staged where the author made it, and not just before the dot. A right operand that is loaded after a reduction of the dot before is staged at that reduction |
  }];
}

def PipelineLoopsPass : KernelPass<"iron-pipeline-loops"> {
  let summary = "Issue a loop's loads an iteration or two before their uses";
  let description = [{
    This is software pipelining through registers: the work on one tile hides the latency of the next
    one's load. The tile waits as it was loaded, and any work on it is done on the way into shared
    memory. The loop needs no epilogue, since a load past the last iteration checks its bounds as any
    other does.

    A load can move if it is directly in an `scf.for`, its offsets follow from the induction variable
    and loop invariants, and the kernel never writes its tensor. So can a gather of rows. Offsets and
    indices may come from other such reads, as from a table of pages, which then move too.

    | Field of the schedule | Effect |
    |---|---|
    | `prefetch` | `staged` moves the loads that feed only stages, `all` every load of a tile, and `none` nothing |
    | `pipeline_depth` | With 2, two tiles are in flight. The loop is unrolled by two, so that they swap roles without a copy |
    | `interleave_from` | Loads go between the steps of a dot on fragments, one to a gap, and so do not hold up its first reads of shared memory |
    | `reuse_loads` | At depth 1, a load is skipped while its offsets stay the same, as those of a word of scales do |
    | `share_load_registers` | With `staged`, each dot's loads are issued once the dot before has staged its own. In attention the values then take over the keys' registers, and only the keys are an iteration early |
  }];
}

def PlanSharedPass : KernelPass<"iron-plan-shared"> {
  let summary = "Place stages and shared arrays in one arena";
  let description = [{
    Stages whose live ranges do not overlap share bytes. The total goes in the kernel's `shared_bytes`,
    and the pass fails if that is more than the target has.

    Sharing costs a barrier between one stage's last read and the next one's write. So with
    `separate_buffers`, each stage of a loop has bytes of its own, if they all fit and come to at most
    192 bytes a thread. More would leave a core with too few threads.
  }];
}

def InsertBarriersPass : KernelPass<"iron-insert-barriers"> {
  let summary = "Order tile accesses that different threads may make to the same memory";
  let description = [{
    A barrier goes between a write and any later access to the same bytes of the arena or the same
    tensor, and between a read and a later write. Hazards across a loop's back edge count too.
  }];
}

def TilesToThreadsPass : KernelPass<"iron-distribute"> {
  let summary = "Replace tiles by each thread's share of them";
  let description = [{
    A tile becomes a private array, and its ops become loops over that array. Elementwise work is fused
    into the loop of whatever consumes it. The loops stay rolled, marked `iron.unroll`, for the driver
    to unroll.

    A load or store makes one uniform test, between a fast path for tiles inside the tensor and a path
    that predicates each access. In a kernel with `by_address`, it works its offsets out in 64 bits,
    and reaches tensors by their device addresses.

    A loop reads rows of 8- or 16-bit elements that are dense but unaligned as aligned vectors, except
    at the rows' ends. The tile is kept as it was read, round the loop too, and its user shifts the
    elements into place. A gather or scatter of rows moves aligned vectors, as a load or store does.

    | Field of the schedule | Effect |
    |---|---|
    | `predicate_limit` | If a thread makes no more accesses than this, all are predicated, and there is no branch |
    | `unroll_limit` | A dot without fragments that has more products a thread is a loop, with at most this many in its body. Dots that share a loop get a quarter as many, and two iterations or more |
    | `shuffle_operands` | Such a dot's lanes pass operands to each other, and do not each read them from shared memory |
  }];
}

def RemarksPass : KernelPass<"iron-remarks"> {
  let summary = "Say what was decided, as remarks at the author's lines";
  let description = [{
    It changes nothing, and is in no pipeline; `iron inspect` shows the same remarks. After
    `--iron-insert-barriers` it tells of dots, shared memory, barriers and layout conversions, and
    after `--iron-distribute` of the widths of accesses to tensors.
  }];
}

def ExpandAtomicsPass : KernelPass<"iron-expand-atomics"> {
  let summary = "Build the atomics that Vulkan lacks from compare-and-exchange";
  let description = [{
    Those are the atomics on floats and on small types, and multiplication.
  }];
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
  let description = [{
    The expansions use only operations whose error Vulkan bounds. [Maths](maths.md#error-bounds) gives
    the bounds that result.
  }];
}

def FuseProductsPass : KernelPass<"iron-fuse-products"> {
  let summary = "Make a multiply-add of each f32 product that is only added";
  let description = [{
    NVIDIA's driver fuses nothing itself in a module that asks for exact rounding. Ops that are marked
    `iron.exact` are not fused. An `iron.packed_dot` takes over the sum that it goes into as well.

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

    On a target that does not promise both f16's rounding and its denormals, conversions are
    `iron.routine`s that give the same numbers. An f16 that is widened at once is only rounded, in f32,
    and one that is marked `iron.lossless` not even that.
  }];
}

def ShareTablesPass : KernelPass<"iron-share-tables"> {
  let summary = "Copy the small tables that loops read into shared memory";
  let description = [{
    A GPU serves a constant array one address at a time, and shared memory a subgroup at a time. It runs
    on the tables of words that `--iron-gate-types` leaves. One stays as it is if it has no room.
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
