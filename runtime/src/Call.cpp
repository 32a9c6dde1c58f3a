#include "Call.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <bit>

namespace iron::rt {
namespace {

template <typename... Parts>
[[noreturn]] void refuse(const Entry &entry, const Parts &...parts) {
  fail(IRON_ERROR_INVALID_ARGUMENT, entry.name, ": ", parts...);
}

std::optional<int64_t> asInteger(const Value &value) {
  if (const auto *flag = std::get_if<bool>(&value))
    return *flag;
  if (const auto *integer = std::get_if<int64_t>(&value))
    return *integer;
  return std::nullopt;
}

std::optional<double> asNumber(const Value &value) {
  if (const auto *number = std::get_if<double>(&value))
    return *number;
  if (auto integer = asInteger(value))
    return static_cast<double>(*integer);
  return std::nullopt;
}

std::string show(const Value &value) { return toJson(value); }

int64_t encodeScalar(const Entry &entry, const Parameter &parameter, const Value &value) {
  const DType &dtype = *findDType(parameter.dtype);
  if (auto number = asNumber(value); number && dtype.kind == DType::Kind::Float)
    return std::bit_cast<uint32_t>(static_cast<float>(*number));
  std::optional<int64_t> integer = asInteger(value);
  if (!integer)
    refuse(entry, parameter.name, " is a scalar of dtype ", dtype.name, ", but got ", show(value));
  unsigned bits = dtype.kind == DType::Kind::Bool ? 1 : dtype.bytes * 8;
  if (bits < 64) {
    int64_t lowest = dtype.kind == DType::Kind::Signed ? -(int64_t{1} << (bits - 1)) : 0;
    if (*integer < lowest || *integer >= lowest + (int64_t{1} << bits))
      refuse(entry, parameter.name, " is ", *integer, ", which does not fit ", dtype.name);
  }
  return *integer;
}

/// The listed value that equals `value`, as Python would have it: 1 is 1.0 and True.
const Value &matchConst(const Entry &entry, const Parameter &parameter, const Value &value) {
  if (auto same = std::ranges::find(parameter.values, value); same != parameter.values.end())
    return *same;
  for (const Value &listed : parameter.values)
    if (listed.index() != value.index() && asNumber(listed) && asNumber(listed) == asNumber(value))
      return listed;
  refuse(entry, parameter.name, " is ", show(value), ", but the bundle has only ",
         join(parameter.values, ", ", show));
}

std::string shapeText(const Tensor &tensor) {
  return concat("[", join(std::span(tensor.shape).first(tensor.rank), ", "), "]");
}

} // namespace

BoundCall::BoundCall(const Entry &entry, std::span<const Argument> arguments)
    : entry(entry), slots(entry.parameters.size()) {
  symbols.reserve(8);
  for (const Argument &argument : arguments) {
    const auto *value = std::get_if<Value>(&argument.value);
    // A dtype variable that only outputs have can be given by name, for iron_entry_query.
    if (value && !entry.findParameter(argument.name) && findDType(toText(*value)) &&
        !findDType(argument.name) &&
        std::ranges::count(entry.parameters, argument.name, &Parameter::dtype)) {
      bindSymbol(argument.name, *value, "the call");
      continue;
    }
    size_t index = indexOf(argument.name);
    const Parameter &parameter = entry.parameters[index];
    if (!std::holds_alternative<std::monostate>(slots[index]))
      refuse(entry, parameter.name, " is passed twice");
    if (parameter.kind == ParameterKind::Tensor && value)
      refuse(entry, parameter.name, " must be a tensor, but got ", show(*value));
    if (parameter.kind != ParameterKind::Tensor && !value)
      refuse(entry, parameter.name, " must be a value, but got a tensor");
    if (!value)
      slots[index] = std::get<Tensor>(argument.value);
    else if (parameter.kind == ParameterKind::Scalar)
      slots[index] = Value(encodeScalar(entry, parameter, *value));
    else
      slots[index] = matchConst(entry, parameter, *value);
  }

  // In the signature's order, so that messages do not depend on the arguments'.
  for (size_t i = 0; i < slots.size(); ++i) {
    const Parameter &parameter = entry.parameters[i];
    if (tensor(i))
      bindTensor(parameter, *tensor(i));
    else if (parameter.kind == ParameterKind::Const && !std::holds_alternative<Value>(slots[i]))
      slots[i] = parameter.values.front();
  }
  for (size_t i = 0; i < slots.size(); ++i)
    if (tensor(i))
      checkExtents(entry.parameters[i], *tensor(i));
}

void BoundCall::requireAll() const {
  for (size_t i = 0; i < slots.size(); ++i)
    if (std::holds_alternative<std::monostate>(slots[i]))
      refuse(entry, "the argument ", entry.parameters[i].name, " is missing");
}

size_t BoundCall::indexOf(std::string_view name) const {
  const Parameter *parameter = entry.findParameter(name);
  if (!parameter)
    refuse(entry, "no parameter is named ", name, "; there are ",
           join(entry.parameters, ", ", &Parameter::name));
  return parameter - entry.parameters.data();
}

void BoundCall::bindTensor(const Parameter &parameter, const Tensor &tensor) {
  if (const DType *fixed = findDType(parameter.dtype); !fixed)
    bindSymbol(parameter.dtype, std::string(tensor.dtype->name), parameter.name);
  else if (fixed != tensor.dtype)
    refuse(entry, parameter.name, " must be ", fixed->name, ", but is ", tensor.dtype->name);
  if (tensor.rank != parameter.shape.size())
    refuse(entry, parameter.name, " must have shape [",
           join(parameter.shape, ", ", &Expression::text), "], but has shape ", shapeText(tensor));
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] < 0)
      refuse(entry, parameter.name, " has a negative extent: ", shapeText(tensor));
    if (auto name = parameter.shape[axis].bareName(); name && !entry.findParameter(*name))
      bindSymbol(*name, tensor.shape[axis], parameter.name);
  }
}

void BoundCall::bindSymbol(std::string_view name, Value value, std::string_view source) {
  auto bound = std::ranges::find(symbols, name, &Symbol::name);
  if (bound == symbols.end())
    symbols.push_back({name, std::move(value), source});
  else if (bound->value != value)
    refuse(entry, name, " is ", toText(bound->value), " in ", bound->source, " and ", toText(value),
           " in ", source);
}

void BoundCall::checkExtents(const Parameter &parameter, const Tensor &tensor) const {
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    const Expression &extent = parameter.shape[axis];
    if (!std::ranges::all_of(extent.references(), [&](const auto &r) { return knows(r); }))
      continue;
    if (int64_t wanted = extent.evaluate(*this); wanted != tensor.shape[axis])
      refuse(entry, "axis ", axis, " of ", parameter.name, " must be ", extent.text(),
             extent.references().empty() ? "" : concat(" = ", wanted), ", but is ",
             tensor.shape[axis]);
  }
}

const Value *BoundCall::constant(std::string_view name) const {
  if (auto bound = std::ranges::find(symbols, name, &Symbol::name); bound != symbols.end())
    return &bound->value;
  const Parameter *parameter = entry.findParameter(name);
  return parameter ? std::get_if<Value>(&slots[parameter - entry.parameters.data()]) : nullptr;
}

bool BoundCall::knows(const Reference &reference) const { return constant(reference.name); }

int64_t BoundCall::lookUp(const Reference &reference) const {
  const Value *value = constant(reference.name);
  if (std::optional<int64_t> integer = value ? asInteger(*value) : std::nullopt)
    return *integer;
  refuse(entry, "no argument gives ", reference.text());
}

std::string BoundCall::title() const {
  std::vector<std::string_view> dtypes;
  for (const Symbol &symbol : symbols)
    if (const auto *dtype = std::get_if<std::string>(&symbol.value))
      dtypes.emplace_back(*dtype);
  return dtypes.empty() ? entry.name : concat(entry.name, " (", join(dtypes, ", "), ")");
}

Tensor BoundCall::expected(std::string_view name) const {
  const Parameter &parameter = entry.parameters[indexOf(name)];
  if (parameter.kind != ParameterKind::Tensor)
    refuse(entry, name, " is not a tensor");
  Tensor result;
  const Value *variable = constant(parameter.dtype);
  result.dtype = findDType(variable ? toText(*variable) : parameter.dtype);
  if (!result.dtype)
    refuse(entry, "no argument gives ", parameter.dtype, ", the dtype of ", name);
  for (const Expression &extent : parameter.shape) {
    int64_t value = extent.evaluate(*this);
    if (value < 0)
      refuse(entry, "axis ", result.rank, " of ", name, " would be ", extent.text(), " = ", value);
    result.shape[result.rank++] = value;
  }
  return result;
}

} // namespace iron::rt
