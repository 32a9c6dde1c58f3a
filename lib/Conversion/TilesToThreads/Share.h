// One thread's share of a tile: where its elements are in the tile, and where they are kept.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_SHARE_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_SHARE_H

#include "Index.h"
#include "iron/Analysis/Layouts.h"

namespace iron {

/// One of the places that a thread holds along an axis.
struct Place {
  Index repeat;
  /// Within the repeat's vector.
  int64_t offset = 0;
};

/// `width` elements that a thread holds side by side along `axis`, from `start`.
struct Run {
  llvm::SmallVector<Place, 3> start;
  unsigned axis = 0;
  int64_t width = 1;
  /// Under a fragment layout: which of this lane's elements, or null for the whole fragment.
  mlir::Value element = nullptr;

  /// The part of this run that begins `skip` elements in.
  Run part(int64_t skip, int64_t partWidth) const {
    Run result{start, axis, partWidth, element};
    result.start[axis].offset += skip;
    return result;
  }

  /// The same run in a tile with one more axis, of size 1.
  Run withAxisAt(unsigned added) const {
    Run result{start, axis + (axis >= added ? 1 : 0), width, element};
    result.start.insert(result.start.begin() + added, Place());
    return result;
  }
};

/// Scalars or, under a fragment layout, one fragment or one of its elements.
using Elements = llvm::SmallVector<mlir::Value>;

/// Emits the code that computes or fetches a run.
using Reader = std::function<Elements(const Run &)>;

inline Reader everywhere(mlir::Value element) {
  return [element](const Run &run) { return Elements(run.width, element); };
}

class Share {
public:
  Share(Emitter &emit, mlir::RankedTensorType type, KernelOp kernel)
      : emit(emit), type(type), layout(layoutOf(type)), axes(sharesOf(type)),
        fastAxis(fastAxisOf(type)), kernel(kernel) {}

  const AxisShare &axis(unsigned index) const { return axes[index]; }
  FragmentLayoutAttr fragments() const { return llvm::dyn_cast<FragmentLayoutAttr>(layout); }
  /// A scalar type, or a fragment type.
  mlir::Type elementType() const { return layout.getHeldType(type.getElementType()); }

  /// Emits loops over the share, in runs of a whole vector along `runAxis`.
  void forEachRun(unsigned runAxis, llvm::function_ref<void(const Run &)> body) const;

  /// Where in the tile a place is. Under a fragment layout, where its fragment starts.
  Index coordinate(unsigned axisIndex, const Place &place) const;

  /// Whether a place is within the tile, and has not wrapped round. One that has may hold
  /// anything, unless the axis has size 1.
  Num isWithin(unsigned axisIndex, const Place &place) const;

  /// Whether this thread holds the original of a run, and not a copy.
  Num owns(const Run &run) const;

  /// The fragment at `run`, put together from the elements that `source` gives.
  mlir::Value assemble(const Run &run, const Reader &source) const;
  /// Emits a loop over this lane's elements of the fragment at `run`.
  void forEachElement(const Run &run, llvm::function_ref<void(const Run &)> body) const;
  /// This subgroup's row (side 0) or column in the grid of subgroups.
  Num subgroupDigit(unsigned side) const;
  /// The row (side 0) or column within its fragment of this lane's `element`.
  Num placeInFragment(unsigned side, mlir::Value element) const;

  /// A private array that can hold the share.
  mlir::Value allocate() const;
  Elements read(mlir::Value array, const Run &run) const;
  void write(mlir::Value array, const Run &run, llvm::ArrayRef<mlir::Value> elements) const;
  void fill(mlir::Value array, const Reader &source) const;
  Reader readerOf(mlir::Value array) const {
    return [share = *this, array](const Run &run) { return share.read(array, run); };
  }

private:
  /// How many threads or subgroups the layout deals to, and the number of this one.
  int64_t holders() const;
  Num holder() const;
  Num digitOf(Num number, Digit digit) const;
  Num placeAmongHolders(const AxisShare &share) const;
  Index arrayIndex(const Run &run) const;
  mlir::Value allocate(int64_t length) const;
  int64_t accessWidth(const Run &run) const;

  Emitter &emit;
  mlir::RankedTensorType type;
  LayoutAttr layout;
  llvm::SmallVector<AxisShare, 3> axes;
  unsigned fastAxis;
  KernelOp kernel;
};

} // namespace iron

#endif
