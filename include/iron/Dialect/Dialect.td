#ifndef IRON_DIALECT_TD
#define IRON_DIALECT_TD

include "mlir/IR/OpBase.td"

def Iron_Dialect : Dialect {
  let name = "iron";
  let cppNamespace = "::iron";
  let summary = "GPU kernels, from tiles down to threads";
  let description = [{
    This kernel doubles a vector, 256 elements to a workgroup:

    ```mlir
    iron.kernel @double(in "x" %x: !iron.tensor<?xf32> ["N"], out "y" %y: !iron.tensor<?xf32> ["N"]) {
      %size = arith.constant 256 : i32
      %n = iron.dim "N"
      %workgroups = arith.ceildivsi %n, %size : i32
      iron.grid %workgroups
      %id = iron.program_id 0
      %start = arith.muli %id, %size : i32
      %tile = iron.load %x[%start] : !iron.tensor<?xf32> -> tensor<256xf32>
      %twice = arith.addf %tile, %tile : tensor<256xf32>
      iron.store %twice, %y[%start] : tensor<256xf32> -> !iron.tensor<?xf32>
    }
    ```

    `%x` is a *tensor*: a caller's memory, whose size is known only at the launch. `%tile` is a *tile*:
    a value of static shape, which the threads of a workgroup hold between them. Its type is the
    builtin `tensor`, so `arith`, `math` and `scf` apply to it as they are. The last workgroup needs no
    mask, since loads and stores check their bounds.

    The dialect has three levels:

    | Level | Who acts | On what |
    |---|---|---|
    | [Host](#ops) | the runtime, once a call | dimensions, views, scratch, and calls of kernels |
    | [Tile](#tiles) | a workgroup, as one | tiles, whose encoding comes to be a [layout](#layouts) |
    | [Thread](#threads) | each thread | scalars, short vectors, flat arrays, and fragments |

    Most kernels start at the tile level, and [the passes](passes.md) lower them to the thread level.
    Integers are signless, and in a kernel every index is an `i32`.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
  let extraClassDeclaration = [{
    void registerAttributes();
    void registerTypes();
    void registerHostOps();
  }];
}

class Iron_Op<string mnemonic, list<Trait> traits = []> : Op<Iron_Dialect, mnemonic, traits>;

#endif
