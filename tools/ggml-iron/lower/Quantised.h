// Quantised tensors, whose rows are repacked. A view that cuts or joins rows goes through scratch.

#ifndef GGML_IRON_LOWER_QUANTISED_H
#define GGML_IRON_LOWER_QUANTISED_H

#include "lower/Tensors.h"

namespace ggml_iron {

/// The tensor where it lies, unless it is quantised and its rows are not its owner's.
std::optional<View> rowsOf(Program &program, Node tensor);

/// The values of a tensor of any type, in `dtype`.
View valuesOf(Program &program, Node tensor, DType dtype);
/// The same for all or part of what `rowsOf` gave.
View decoded(Program &program, const View &rows, DType dtype);

/// A tensor of any type as `bitsOf` has one, with a block for each element.
View readBlocks(Program &program, Node tensor);
/// Has `write` fill such a view, and stores that in the tensor.
void writeBlocks(Program &program, Node tensor, const std::function<void(const View &)> &write);
/// Has `write` fill a matrix of all the tensor's rows, repacked, and stores those in the tensor.
void writeRows(Program &program, Node tensor, const std::function<void(const View &)> &write);

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_QUANTISED_H
