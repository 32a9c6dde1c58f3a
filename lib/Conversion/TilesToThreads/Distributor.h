// The state of iron-distribute, shared by the files that lower each family of ops.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_DISTRIBUTOR_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_DISTRIBUTOR_H

#include "SettingChoices.h"
#include "SkewedRows.h"
#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/SkewedTiles.h"
#include "iron/Transforms/Rebuilder.h"

namespace iron {

/// A tile is either in a private array, or is a recipe that its consumer's loop will run.
class Distributor : public Rebuilder {
public:
  using Rebuilder::Rebuilder;

  Share shareOf(mlir::RankedTensorType type) { return {emit, type, kernel}; }
  Share shareOf(mlir::Value tile) { return shareOf(tileType(tile)); }
  Reader readerOf(mlir::Value tile) const { return tiles.at(tile).reader; }

  /// For each element of a run, that element of every operand. A scalar stands for a whole tile.
  using Rows = llvm::SmallVector<Elements>;
  std::function<Rows(const Run &)> zip(mlir::ValueRange operands) const;

  /// Computes `result` here and now, an element at a time. It may be a scalar.
  void compute(mlir::Value result, mlir::ValueRange operands,
               llvm::function_ref<mlir::Value(llvm::ArrayRef<mlir::Value>)> element);

  /// An array that holds `tile`.
  mlir::Value arrayOf(mlir::Value tile);
  /// An array that holds `use`'s tile, and that its owner may overwrite.
  mlir::Value takeArray(mlir::OpOperand &use);

  void define(mlir::Value tile, mlir::Value array);
  void define(mlir::Value tile, Reader reader);

  bool isSkewed(mlir::Value tile) const { return skewedTiles.contains(tile); }
  SkewedShare skewedShareOf(mlir::Value tile) { return {emit, tileType(tile), kernel}; }
  /// `array` holds the tile as it was read.
  void defineSkewed(mlir::Value tile, mlir::Value array);

private:
  struct Tile {
    Reader reader;
    mlir::Value array;
    /// How many recipes nest in the reader.
    int depth = 0;
    /// How many of those compute something.
    int work = 0;
    /// Holds a skewed tile, as it was read.
    mlir::Value skewedArray = nullptr;
  };

  /// A tile, in the form that some variable keeps. It may have no array.
  struct Source {
    Share share;
    Reader reader;
    mlir::Value array;
  };

  llvm::SmallVector<mlir::Type> convert(mlir::Type type) override;
  mlir::LogicalResult rebuild(mlir::Operation *op) override;
  void declare(const Variable &variable);
  Source sourceOf(mlir::OpOperand &assignment);
  void assignVariables(mlir::Operation *op);
  mlir::Value copyOf(mlir::Value tile);

  llvm::DenseMap<mlir::Value, Tile> tiles;
  /// The array that each operand of a loop, branch or terminator assigns.
  llvm::DenseMap<mlir::OpOperand *, mlir::Value> assignments;
  CoordinateTiles coordinateTiles{kernel};
  SettingChoices settingChoices{kernel};
  SkewedTiles skewedTiles{kernel};
};

// Elementwise.cpp
void distributeElementwise(Distributor &state, mlir::Operation *op);
void distribute(Distributor &state, SplatOp op);
void distribute(Distributor &state, IotaOp op);
void distribute(Distributor &state, ConvertLayoutOp op);
void distribute(Distributor &state, BroadcastOp op);
void distribute(Distributor &state, ExpandDimsOp op);
void distribute(Distributor &state, SqueezeOp op);
void distribute(Distributor &state, TransposeOp op);

// Reshape.cpp
void distribute(Distributor &state, ReshapeOp op);

// TensorAccess.cpp
void distribute(Distributor &state, LoadOp op);
void distribute(Distributor &state, StoreOp op);
void distribute(Distributor &state, GatherOp op);
void distribute(Distributor &state, ScatterOp op);
void distribute(Distributor &state, UpdateOp op);

// StageAccess.cpp
void distribute(Distributor &state, StageOp op);
void distribute(Distributor &state, StageWriteOp op);
void distribute(Distributor &state, StageReadOp op);
void distribute(Distributor &state, TakeOp op);

/// The elements of a stage from `coordinates` onward along `axis`, in the widest accesses that its
/// strides allow. `width` must divide that axis's coordinate.
Elements readStage(Distributor &state, mlir::TypedValue<StageType> stage,
                   llvm::ArrayRef<Index> coordinates, unsigned axis, int64_t width);
mlir::Value loadFragment(Distributor &state, mlir::TypedValue<StageType> stage,
                         llvm::ArrayRef<Index> coordinates, FragmentType type,
                         int64_t without = -1);

// Reduce.cpp
void distribute(Distributor &state, ReduceOp op);
void distribute(Distributor &state, PartialReduceOp op);

// Dot.cpp
void distribute(Distributor &state, DotOp op);

} // namespace iron

#endif
