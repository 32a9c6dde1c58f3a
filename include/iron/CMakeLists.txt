include_directories(${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})

set(LLVM_TARGET_DEFINITIONS Dialect/Ops.td)
mlir_tablegen(Dialect/Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Dialect/Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(Dialect/Ops.h.inc -gen-op-decls)
mlir_tablegen(Dialect/Ops.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS Dialect/HostOps.td)
mlir_tablegen(Dialect/HostOps.h.inc -gen-op-decls)
mlir_tablegen(Dialect/HostOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS Dialect/Interfaces.td)
mlir_tablegen(Dialect/Interfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(Dialect/Interfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS Dialect/Types.td)
mlir_tablegen(Dialect/Types.h.inc -gen-typedef-decls -typedefs-dialect=iron)
mlir_tablegen(Dialect/Types.cpp.inc -gen-typedef-defs -typedefs-dialect=iron)

set(LLVM_TARGET_DEFINITIONS Dialect/Attributes.td)
mlir_tablegen(Dialect/Attributes.h.inc -gen-attrdef-decls -attrdefs-dialect=iron)
mlir_tablegen(Dialect/Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=iron)

set(LLVM_TARGET_DEFINITIONS Dialect/LayoutInterface.td)
mlir_tablegen(Dialect/LayoutInterface.h.inc -gen-attr-interface-decls)
mlir_tablegen(Dialect/LayoutInterface.cpp.inc -gen-attr-interface-defs)

set(LLVM_TARGET_DEFINITIONS Dialect/Enums.td)
mlir_tablegen(Dialect/Enums.h.inc -gen-enum-decls)
mlir_tablegen(Dialect/Enums.cpp.inc -gen-enum-defs)

set(LLVM_TARGET_DEFINITIONS Transforms/Passes.td)
mlir_tablegen(Transforms/Passes.h.inc -gen-pass-decls -name Iron)

set(LLVM_TARGET_DEFINITIONS Transforms/OpPasses.td)
mlir_tablegen(Transforms/OpPasses.h.inc -gen-pass-decls -name IronOp)

add_public_tablegen_target(IronGenerated)
