#include "plan/Arguments.h"
#include "iron/Manifest/Precision.h"

#include <algorithm>

namespace iron::rt {
namespace {

std::string show(std::span<const int64_t> shape) { return concat("[", join(shape, ", "), "]"); }
std::string shapeText(const Tensor &tensor) {
  return show(std::span(tensor.shape).first(tensor.rank));
}

/// "n is 2, N is 9".
std::string showInputs(const Expression &expression, const Scope &scope) {
  return join(expression.references(), ", ", [&](const Reference &input) {
    return concat(input.text(), " is ", scope.lookUp(input));
  });
}

/// The axes after `batch(M)`, or all of them.
std::span<const Expression> fixedAxes(const Parameter &parameter) {
  return std::span(parameter.shape).subspan(isBatched(parameter));
}

/// Whether a parameter's `dtype` is a dtype or a format, and not a variable.
bool isType(const Entry &entry, std::string_view name) {
  if (findDType(name))
    return true;
  const Format *format = entry.formats.find(name);
  return format && format->name == name;
}

bool mentions(const Parameter &parameter, std::string_view name) {
  return parameter.dtype == name || std::ranges::any_of(parameter.shape, [&](const auto &extent) {
           return extent.bareName() == name;
         });
}

} // namespace

bool Tensor::setType(std::string_view name, const Formats &formats) {
  dtype = findDType(name);
  format = dtype ? nullptr : formats.find(name);
  if (format)
    dtype = findDType("u32");
  return dtype;
}

bool Tensor::takesNoMemory() const {
  for (size_t axis = 0; axis < rank; ++axis)
    if (storedExtent(axis) == 0)
      return true;
  return false;
}

std::string Tensor::rowFault() const {
  if (!format)
    return "";
  if (rank == 0)
    return concat("is ", format->name, ", which needs at least one axis");
  if (shape[rank - 1] % format->block == 0)
    return "";
  return concat("has rows of ", shape[rank - 1], ", but ", format->name, " needs a multiple of ",
                format->block);
}

std::optional<uint64_t> Tensor::denseBytes() const {
  uint64_t bytes = takesNoMemory() ? 0 : dtype->bytes;
  for (size_t axis = 0; axis < rank; ++axis)
    if (__builtin_mul_overflow(bytes, storedExtent(axis), &bytes))
      return std::nullopt;
  return bytes;
}

std::string whyBroken(const Expression &rule, const Scope &scope) {
  return concat("needs ", rule.text(), rule.references().empty() ? "" : "; ",
                showInputs(rule, scope));
}

void enforce(const Entry &entry, const Check &check, const Scope &scope) {
  if (check.condition.evaluate(scope))
    return;
  std::string values = showInputs(check.condition, scope);
  refuseCall(entry, check.message, values.empty() ? "" : concat(" (", values, ")"));
}

BoundArguments::BoundArguments(const Entry &entry, std::span<const Argument> arguments)
    : entry(entry), slots(entry.parameters.size()) {
  for (const Argument &argument : arguments)
    take(argument);

  // In the signature's order, so that messages do not depend on the arguments'.
  for (size_t i = 0; i < slots.size(); ++i) {
    const Parameter &parameter = entry.parameters[i];
    if (parameter.optional)
      bindSymbol(parameter.name, tensor(i) != nullptr, parameter.name);
    if (tensor(i))
      bindTensor(parameter, *tensor(i));
    else if (parameter.kind == ParameterKind::Const && !std::holds_alternative<Value>(slots[i]))
      slots[i] = parameter.values.front();
  }
  bindBatch();
  for (const Symbol &symbol : symbols)
    if (std::holds_alternative<int64_t>(symbol.value))
      checkListedSize(symbol);
  for (size_t i = 0; i < slots.size(); ++i)
    if (tensor(i))
      checkExtents(entry.parameters[i], *tensor(i));
}

void BoundArguments::take(const Argument &argument) {
  const auto *value = std::get_if<Value>(&argument.value);
  const auto *large = std::get_if<LargeUnsigned>(&argument.value);
  size_t index = find(argument.name);
  if (index == slots.size() && argument.name == precisionName) {
    const auto *text = value ? std::get_if<std::string>(value) : nullptr;
    if (!text || (*text != exactPrecision && *text != fastPrecision))
      refuseCall(entry, R"(precision must be "exact" or "fast")",
                 value ? ", but is " + toJson(*value) : "");
    if (findSymbol(precisionName))
      refuseCall(entry, "precision is passed twice");
    return bindSymbol(precisionName, *value, "the call");
  }
  // A dtype variable that only outputs have can be given by name, for iron_entry_query.
  if (Tensor named; value && index == slots.size() && !isType(entry, argument.name) &&
                    named.setType(toText(*value), entry.formats) &&
                    std::ranges::count(entry.parameters, argument.name, &Parameter::dtype))
    return bindSymbol(argument.name, std::string(named.typeName()), "the call");

  if (index == slots.size())
    refuseName(argument.name);
  const Parameter &parameter = entry.parameters[index];
  auto &slot = slots[index];
  if (!std::holds_alternative<std::monostate>(slot))
    refuseCall(entry, parameter.name, " is passed twice");
  if (parameter.kind == ParameterKind::Tensor) {
    if (value || large)
      refuseCall(entry, parameter.name, " must be a tensor, but got ",
                 value ? toJson(*value) : concat(large->value));
    slot = std::get<Tensor>(argument.value);
  } else if (!value && !large) {
    refuseCall(entry, parameter.name, " must be a value, but got a tensor");
  } else if (parameter.kind == ParameterKind::Scalar) {
    slot = Value(value ? encodeScalar(entry, parameter, *value)
                       : encodeScalar(entry, parameter, *large));
  } else {
    slot = matchConst(entry, parameter, value ? *value : Value(static_cast<double>(large->value)));
  }
}

void BoundArguments::requireAll() const {
  for (size_t i = 0; i < slots.size(); ++i)
    if (std::holds_alternative<std::monostate>(slots[i]) && !entry.parameters[i].optional)
      refuseCall(entry, "the argument ", entry.parameters[i].name, " is missing");
}

void BoundArguments::refuseName(std::string_view name) const {
  refuseCall(entry, "no parameter is named ", name, "; there are ",
             join(entry.parameters, ", ", &Parameter::name));
}

const BoundArguments::Symbol *BoundArguments::findSymbol(std::string_view name) const {
  for (const Symbol &symbol : symbols)
    if (areSame(symbol.name, name))
      return &symbol;
  return nullptr;
}

void BoundArguments::bindTensor(const Parameter &parameter, const Tensor &tensor) {
  if (!isType(entry, parameter.dtype))
    bindSymbol(parameter.dtype, std::string(tensor.typeName()), parameter.name);
  else if (parameter.dtype != tensor.typeName())
    refuseCall(entry, parameter.name, " must be ", parameter.dtype, ", but is ", tensor.typeName());
  std::span<const Expression> fixed = fixedAxes(parameter);
  if (isBatched(parameter) ? tensor.rank < fixed.size() : tensor.rank != fixed.size())
    refuseCall(entry, parameter.name, " must have shape [",
               join(parameter.shape, ", ", &Expression::text), "], but has shape ",
               shapeText(tensor));
  for (size_t axis = 0; axis < tensor.rank; ++axis)
    if (tensor.shape[axis] < 0)
      refuseCall(entry, parameter.name, " has a negative extent: ", shapeText(tensor));
  if (tensor.format)
    checkRows(parameter, tensor);
  size_t axis = tensor.rank - fixed.size();
  for (const Expression &extent : fixed) {
    if (auto name = extent.bareName(); name && find(*name) == slots.size())
      bindSymbol(*name, tensor.shape[axis], parameter.name);
    ++axis;
  }
}

void BoundArguments::checkRows(const Parameter &parameter, const Tensor &tensor) const {
  if (std::string fault = tensor.rowFault(); !fault.empty())
    refuseCall(entry, parameter.name, " ", fault);
  if (tensor.format && fixedAxes(parameter).empty())
    refuseCall(entry, parameter.name, " has only batch axes, so it cannot be ", tensor.typeName());
}

void BoundArguments::bindBatch() {
  SmallVector<size_t, usualParameters> batched;
  for (size_t i = 0; i < slots.size(); ++i)
    if (tensor(i) && isBatched(entry.parameters[i]))
      batched.emplace_back(i);
  if (batched.empty())
    return;
  auto leading = [&](size_t i) { return leadingAxes(entry.parameters[i], *tensor(i)); };
  auto describe = [&](size_t i) {
    return concat(show(leading(i)), " in ", entry.parameters[i].name);
  };

  for (size_t i : batched)
    while (batchShape.size() < leading(i).size())
      batchShape.push_back(1);
  for (size_t i : batched) {
    std::span<const int64_t> axes = leading(i);
    std::span common = std::span(batchShape).last(axes.size());
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (common[axis] == 1)
        common[axis] = axes[axis];
      else if (axes[axis] != 1 && axes[axis] != common[axis])
        refuseCall(entry, "the batch axes do not broadcast: ", join(batched, ", ", describe));
    }
  }

  int64_t product = !std::ranges::count(batchShape, 0);
  for (int64_t extent : batchShape)
    if (__builtin_mul_overflow(product, extent, &product))
      refuseCall(entry, "the batch axes ", show(batchShape), " overflow 64 bits");
  for (size_t i : batched) {
    const Parameter &parameter = entry.parameters[i];
    if (parameter.role != Role::In && !std::ranges::equal(leading(i), batchShape))
      refuseCall(entry, "the output ", parameter.name, " must have the batch axes ",
                 show(batchShape), ", but has ", show(leading(i)));
    bindSymbol(parameter.shape[0].references()[0].name, product, parameter.name);
  }
}

bool BoundArguments::isBatchDimension(std::string_view name) const {
  for (size_t i = 0; i < slots.size(); ++i)
    if (tensor(i) && isBatched(entry.parameters[i]) &&
        entry.parameters[i].shape[0].bareName() == name)
      return true;
  return false;
}

void BoundArguments::setBatchDimensions(int64_t extent) {
  for (Symbol &symbol : symbols)
    if (isBatchDimension(symbol.name))
      symbol.value = extent;
  matchingRuns.reset();
}

void BoundArguments::bindSymbol(std::string_view name, Value value, std::string_view source) {
  const Symbol *bound = findSymbol(name);
  if (!bound)
    symbols.push_back({name, std::move(value), source});
  else if (bound->value != value)
    refuseCall(entry, name, " is ", toText(bound->value), " in ", bound->source, " and ",
               toText(value), " in ", source);
}

void BoundArguments::checkExtents(const Parameter &parameter, const Tensor &tensor) const {
  std::span<const Expression> fixed = fixedAxes(parameter);
  for (size_t i = 0, axis = tensor.rank - fixed.size(); i < fixed.size(); ++i, ++axis) {
    const Expression &extent = fixed[i];
    // bindTensor has seen to a dimension that stands alone.
    if (auto name = extent.bareName(); (name && find(*name) == slots.size()) || !knows(extent))
      continue;
    if (int64_t wanted = extent.evaluate(*this); wanted != tensor.shape[axis])
      refuseCall(entry, "axis ", axis, " of ", parameter.name, " must be ", extent.text(),
                 extent.references().empty() ? "" : concat(" = ", wanted), ", but is ",
                 tensor.shape[axis]);
  }
}

void BoundArguments::checkListedSize(const Symbol &dimension) const {
  std::set<Value> listed;
  for (const Variant &variant : entry.variants) {
    auto fixed = variant.constants.find(dimension.name);
    if (fixed == variant.constants.end() || fixed->second == dimension.value)
      return;
    listed.insert(fixed->second);
  }
  if (!listed.empty())
    refuseCall(entry, dimension.name, " is ", toText(dimension.value), " in ", dimension.source,
               ", but the bundle has only ", join(listed, ", ", toText));
}

const Value *BoundArguments::constant(std::string_view name) const {
  if (const Symbol *bound = findSymbol(name))
    return &bound->value;
  size_t index = find(name);
  return index < slots.size() ? std::get_if<Value>(&slots[index]) : nullptr;
}

uint32_t BoundArguments::indexIn(const Specialization &specialization) const {
  const std::vector<Value> &values = specialization.values;
  const Value *value = constant(specialization.name);
  return (value ? std::ranges::find(values, *value) : values.end()) - values.begin();
}

bool BoundArguments::constantsMatch(const Variant &variant) const {
  auto matches = [&](const auto &pair) {
    if (const Value *value = constant(pair.first))
      return *value == pair.second;
    // Only an absent tensor would have bound it, so any value will do.
    return std::ranges::any_of(entry.parameters, [&](const Parameter &parameter) {
      return mentions(parameter, pair.first);
    });
  };
  return std::ranges::all_of(variant.constants, matches) &&
         std::ranges::all_of(variant.specializations, [&](const Specialization &specialization) {
           return indexIn(specialization) < specialization.values.size();
         });
}

size_t BoundArguments::nextMatch(size_t from) const {
  size_t count = entry.variants.size();
  if (!matchingRuns) {
    matchingRuns.emplace();
    bool hasRuns = !entry.runEnds.empty() && entry.runEnds.back() == count;
    for (size_t run = 0, begin = 0, end; begin < count; ++run, begin = end) {
      end = hasRuns ? entry.runEnds[run] : begin + 1;
      if (constantsMatch(entry.variants[begin]))
        matchingRuns->emplace_back(begin, end);
    }
  }
  for (auto [begin, end] : *matchingRuns)
    if (from < end)
      return std::max(from, begin);
  return count;
}

bool BoundArguments::shapesMatch(const Variant &variant) const {
  auto holds = [&](const SizeRange &range) {
    int64_t size = range.size.evaluate(*this);
    return size >= range.min.value_or(size) && size <= range.max.value_or(size);
  };
  return variant.shapes.empty() || std::ranges::any_of(variant.shapes, [&](const ShapeBox &box) {
           return std::ranges::all_of(box, holds);
         });
}

SpecializedVariant BoundArguments::specialize(const Variant &variant) const {
  SpecializedVariant result{&entry, &variant};
  result.indices.reserve(variant.specializations.size());
  for (const Specialization &specialization : variant.specializations)
    result.indices.push_back(indexIn(specialization));
  return result;
}

const Variant *BoundArguments::instance() const {
  for (bool isTuned : {false, true})
    for (size_t at = nextMatch(0); at < entry.variants.size(); at = nextMatch(at + 1))
      if (const Variant &variant = entry.variants[at];
          variant.shapes.empty() != isTuned && variant.isKnown()) {
        requireCompiled(variant);
        return &variant;
      }
  return nullptr;
}

void BoundArguments::requireCompiled(const Variant &variant) const {
  if (variant.isPending)
    throw PendingVariant{entry.name, static_cast<size_t>(&variant - entry.variants.data())};
}

bool BoundArguments::knows(const Expression &expression) const {
  return std::ranges::all_of(expression.references(), [&](const Reference &reference) {
    return isKnownFromShapes(reference) && constant(reference.name);
  });
}

void BoundArguments::enforceKnownChecks(const Variant &variant) const {
  for (const Check &check : variant.checks)
    if (knows(check.condition))
      enforce(entry, check, *this);
}

int64_t BoundArguments::lookUpBits(const Reference &reference) const {
  const Value *value = constant(reference.name);
  if (std::optional<int64_t> integer = value ? asInteger(*value) : std::nullopt)
    return *integer;
  if (value && reference.name == precisionName)
    return *value == Value(std::string(fastPrecision));
  if (std::ranges::any_of(entry.parameters, [&](const Parameter &parameter) {
        return !parameter.optional &&
               (parameter.name == reference.name || mentions(parameter, reference.name));
      }))
    refuseCall(entry, "no argument gives ", reference.text());
  return 0;
}

int64_t BoundArguments::lookUp(const Reference &reference) const {
  int64_t value = lookUpBits(reference);
  const Parameter *parameter = value < 0 ? entry.findParameter(reference.name) : nullptr;
  if (parameter && parameter->dtype == "u64")
    refuseCall(entry, reference.name, " is ", static_cast<uint64_t>(value),
               ", but a scalar that a shape, grid or check reads must be at most ", INT64_MAX);
  return value;
}

std::string BoundArguments::title() const {
  std::vector<std::string_view> dtypes;
  for (const Symbol &symbol : symbols)
    if (const auto *dtype = std::get_if<std::string>(&symbol.value))
      dtypes.emplace_back(*dtype);
  return dtypes.empty() ? entry.name : concat(entry.name, " (", join(dtypes, ", "), ")");
}

Tensor BoundArguments::workOut(const Parameter &parameter) const {
  const std::string &name = parameter.name;
  Tensor result;
  const Value *variable = constant(parameter.dtype);
  if (!variable && !parameter.defaultDtype.empty()) {
    static const Value decoded = std::string("f32");
    variable = constant(parameter.defaultDtype);
    if (variable && !findDType(toText(*variable)))
      variable = &decoded;
  }
  if (std::string type = variable ? toText(*variable) : parameter.dtype;
      !isType(entry, type) || !result.setType(type, entry.formats))
    refuseCall(entry, "no argument gives ", parameter.dtype, ", the dtype of ", name);
  for (const Expression &extent : parameter.shape)
    for (const Reference &reference : extent.references())
      if (!constant(reference.name))
        refuseCall(entry, "no argument gives ", reference.text());
  if (isBatched(parameter)) {
    const Reference &dimension = parameter.shape[0].references()[0];
    if (size_t rank = batchShape.size() + parameter.shape.size() - 1; rank > IRON_MAX_RANK)
      refuseCall(entry, name, " would have ", rank, " axes, past the limit of ", IRON_MAX_RANK);
    if (isBatchDimension(dimension.name))
      for (int64_t extent : batchShape)
        result.shape[result.rank++] = extent;
    else
      result.shape[result.rank++] = lookUp(dimension);
  }
  for (const Expression &extent : fixedAxes(parameter)) {
    int64_t value = extent.evaluate(*this);
    if (value < 0)
      refuseCall(entry, "axis ", result.rank, " of ", name, " would be ", extent.text(), " = ",
                 value);
    result.shape[result.rank++] = value;
  }
  checkRows(parameter, result);
  return result;
}

Tensor BoundArguments::expected(std::string_view name) const {
  const Parameter &parameter = entry.parameters[indexOf(name)];
  if (parameter.kind != ParameterKind::Tensor)
    refuseCall(entry, name, " is not a tensor");
  try {
    return workOut(parameter);
  } catch (const Error &) {
    // The author's message says more than a negative extent or a division by zero does.
    if (const Variant *variant = instance())
      enforceKnownChecks(*variant);
    throw;
  }
}

} // namespace iron::rt
