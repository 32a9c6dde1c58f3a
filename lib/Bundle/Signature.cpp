#include "Signature.h"

#include "iron/Manifest/Error.h"
#include "iron/Manifest/Precision.h"

using namespace mlir;

namespace iron {
namespace {

std::string nameOf(Type element) {
  std::string name;
  llvm::raw_string_ostream(name) << element;
  return element.isInteger(1) ? "bool" : name;
}

/// Whether a dtype's values are held as `element`.
bool isHeldAs(const rt::DType &dtype, Type element) {
  if (dtype.kind == rt::DType::Kind::Float)
    return dtype.name == nameOf(element);
  return element.isInteger(dtype.bytes * 8) ||
         (dtype.kind == rt::DType::Kind::Bool && element.isInteger(1));
}

FailureOr<rt::Parameter> describe(KernelOp kernel, unsigned index, const rt::ValueMap &constants) {
  ParameterAttr attribute = kernel.getParameter(index);
  Type type = kernel.getBody()->getArgument(index).getType();
  auto view = dyn_cast<ViewType>(type);
  Type element = view ? view.getElementType() : type;
  auto fail = [&] { return kernel.emitError("parameter ") << attribute.getName() << ": "; };

  rt::Parameter parameter;
  parameter.name = attribute.getName().str();
  parameter.kind = view ? rt::ParameterKind::Tensor : rt::ParameterKind::Scalar;
  if (attribute.getRole() == Role::Out || attribute.getRole() == Role::InOut)
    parameter.role = attribute.getRole() == Role::Out ? rt::Role::Out : rt::Role::InOut;
  parameter.optional = view && constants.contains(parameter.name);
  auto [named, fallback] = attribute.getDtype().getValue().split('=');
  parameter.dtype = named.empty() ? nameOf(element) : named.str();
  parameter.defaultDtype = fallback;

  auto variable = constants.find(parameter.dtype);
  std::string dtypeName =
      variable == constants.end() ? parameter.dtype : rt::toText(variable->second);
  auto formats = kernel->getAttrOfType<DictionaryAttr>(kFormatsAttr);
  bool isQuantised = view && formats && formats.contains(dtypeName);
  const rt::DType *dtype = rt::findDType(isQuantised ? "u32" : dtypeName);
  if (!dtype || !isHeldAs(*dtype, element))
    return fail() << "'" << dtypeName << "' is not a dtype that " << element << " can hold";
  try {
    for (StringRef axis : attribute.getShape().getAsValueRange<StringAttr>())
      parameter.shape.emplace_back(axis.str());
  } catch (const rt::Error &error) {
    return fail() << std::string(error.what());
  }
  return parameter;
}

/// Whether the tensor that a call passes settles the constant `name`, so the caller need not.
bool settles(const rt::Parameter &tensor, StringRef name) {
  return tensor.dtype == name || (tensor.optional && tensor.name == name) ||
         llvm::any_of(tensor.shape, [&](const rt::Expression &axis) {
           return withoutBatch(axis.text()) == name;
         });
}

bool agree(const rt::Parameter &a, const rt::Parameter &b) {
  auto text = [](const rt::Expression &axis) { return axis.text(); };
  return a.name == b.name && a.kind == b.kind && a.role == b.role && a.dtype == b.dtype &&
         a.optional == b.optional && a.defaultDtype == b.defaultDtype &&
         std::ranges::equal(a.shape, b.shape, {}, text, text);
}

} // namespace

FailureOr<rt::ValueMap> valuesOf(KernelOp kernel, DictionaryAttr attributes) {
  rt::ValueMap values;
  for (NamedAttribute attribute : attributes ? attributes.getValue() : ArrayRef<NamedAttribute>()) {
    rt::Value &value = values[attribute.getName().str()];
    if (auto truth = dyn_cast<BoolAttr>(attribute.getValue()))
      value = truth.getValue();
    else if (auto integer = dyn_cast<IntegerAttr>(attribute.getValue()))
      value = integer.getValue().getSExtValue();
    else if (auto real = dyn_cast<FloatAttr>(attribute.getValue()))
      value = real.getValueAsDouble();
    else if (auto text = dyn_cast<StringAttr>(attribute.getValue()))
      value = text.str();
    else
      return kernel.emitError() << attribute.getName() << " must be a string, number or boolean";
  }
  return values;
}

LogicalResult mergeFormats(rt::Formats &formats, KernelOp kernel) try {
  auto declared = kernel->getAttrOfType<DictionaryAttr>(kFormatsAttr);
  std::vector<rt::Format> all(formats.all().begin(), formats.all().end());
  for (NamedAttribute each : declared ? declared.getValue() : ArrayRef<NamedAttribute>()) {
    auto fields = dyn_cast<DictionaryAttr>(each.getValue());
    auto block = fields ? fields.getAs<IntegerAttr>("block") : nullptr;
    auto words = fields ? fields.getAs<StringAttr>("row_words") : nullptr;
    if (!block || !words)
      return kernel.emitError("the format ") << each.getName() << " needs a block and row_words";
    rt::Format format{each.getName().str(), block.getValue().getSExtValue(),
                      rt::Expression(words.str())};
    const rt::Format *known = formats.find(format.name);
    if (!known || known->name != format.name || known->block != format.block ||
        known->rowWords.text() != format.rowWords.text())
      all.push_back(std::move(format));
  }
  formats = rt::Formats(std::move(all));
  return success();
} catch (const rt::Error &error) {
  return kernel.emitError(error.what());
}

LogicalResult mergeSignature(rt::Entry &entry, KernelOp kernel) {
  FailureOr<rt::ValueMap> constants = valuesOf(kernel, kernel.getConstantsAttr());
  if (failed(constants))
    return failure();
  std::vector<rt::Parameter> parameters;
  for (unsigned index = 0; index < kernel.getParameters().size(); ++index) {
    FailureOr<rt::Parameter> parameter = describe(kernel, index, *constants);
    if (failed(parameter))
      return failure();
    parameters.push_back(std::move(*parameter));
  }
  for (const auto &[name, value] : *constants)
    if (llvm::none_of(parameters, [&](const rt::Parameter &p) { return settles(p, name); }))
      parameters.push_back({.name = name, .kind = rt::ParameterKind::Const});

  if (llvm::any_of(parameters, [](const rt::Parameter &p) {
        return p.name == rt::precisionName || settles(p, rt::precisionName);
      }))
    return kernel.emitError("the name 'precision' is reserved: every entry takes it already");

  if (entry.variants.empty())
    entry.parameters = parameters;
  if (!std::ranges::equal(entry.parameters, parameters, agree))
    return kernel.emitError("an earlier kernel named '")
           << kernel.getEntry() << "' has other parameters or constants";
  for (rt::Parameter &parameter : entry.parameters)
    if (parameter.kind == rt::ParameterKind::Const &&
        !llvm::is_contained(parameter.values, constants->at(parameter.name)))
      parameter.values.push_back(constants->at(parameter.name));
  return success();
}

} // namespace iron
