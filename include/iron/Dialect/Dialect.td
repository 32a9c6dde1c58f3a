#ifndef IRON_DIALECT_TD
#define IRON_DIALECT_TD

include "mlir/IR/OpBase.td"

def Iron_Dialect : Dialect {
  let name = "iron";
  let cppNamespace = "::iron";
  let summary = "GPU kernels, from tiles down to threads";
  let description = [{
    At the *tile level* a workgroup acts as one. A tile is a builtin `tensor` of static shape, so
    `arith`, `math` and `scf` apply to it as they are. Its encoding, once assigned, says which
    thread holds which element.

    At the *thread level* each thread acts for itself, on scalars, short vectors, flat arrays and
    the opaque fragments of cooperative matrices.

    Integers are signless, and every index is an `i32`.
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
