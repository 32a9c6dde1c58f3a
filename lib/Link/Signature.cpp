#include "Signature.h"

#include "iron/Manifest/Precision.h"
#include "iron/Manifest/Text.h"

using namespace mlir;

namespace iron {
namespace {

template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  rt::fail(IRON_ERROR_INVALID_ARGUMENT, parts...);
}

std::string textOf(Type type) { return llvm::formatv("{0}", type); }

ArrayRef<NamedAttribute> itemsOf(DictionaryAttr dictionary) {
  return dictionary ? dictionary.getValue() : ArrayRef<NamedAttribute>();
}

/// As in `formats = {q8_0 = {block = 32, row_words = "K // 4 + cdiv(K, 256) * 4"}}`.
DictionaryAttr formatsOf(EntryOp instance) {
  return instance->getAttrOfType<DictionaryAttr>("formats");
}

/// Whether a dtype's values are held as `element`.
bool isHeldAs(const rt::DType &dtype, Type element) {
  if (dtype.kind == rt::DType::Kind::Float)
    return dtype.name == dtypeOf(element);
  return element.isInteger(dtype.bytes * 8) ||
         (dtype.kind == rt::DType::Kind::Bool && element.isInteger(1));
}

rt::Parameter describe(EntryOp instance, unsigned index) try {
  ParameterAttr attribute = instance.getParameter(index);
  Type type = instance.getBody()->getArgument(index).getType();
  auto view = dyn_cast<ViewType>(type);
  Type element = view ? view.getElementType() : type;

  rt::Parameter parameter;
  parameter.name = attribute.getName().str();
  parameter.kind = view ? rt::ParameterKind::Tensor : rt::ParameterKind::Scalar;
  if (attribute.getRole() == Role::Out || attribute.getRole() == Role::InOut)
    parameter.role = attribute.getRole() == Role::Out ? rt::Role::Out : rt::Role::InOut;
  parameter.optional = view && !instance.getValuesOf(parameter.name).empty();
  auto [named, fallback] = attribute.getDtype().getValue().split('=');
  parameter.dtype = named.empty() ? dtypeOf(element) : named.str();
  parameter.defaultDtype = fallback;

  std::string dtypeName = instance.getDtypeOf(index);
  bool isQuantised = view && formatsOf(instance) && formatsOf(instance).contains(dtypeName);
  const rt::DType *dtype = rt::findDType(isQuantised ? "u32" : dtypeName);
  if (!dtype || !isHeldAs(*dtype, element))
    refuse("'", dtypeName, "' is not a dtype that '", textOf(element), "' can hold");
  for (StringRef axis : attribute.getShape().getAsValueRange<StringAttr>())
    parameter.shape.emplace_back(axis.str());
  return parameter;
} catch (const rt::Error &error) {
  refuse("parameter \"", instance.getParameter(index).getName().str(), "\": ", error.what());
}

/// Whether the tensor that a call passes settles the constant `name`, so the caller need not.
bool settles(const rt::Parameter &tensor, StringRef name) {
  return tensor.dtype == name || (tensor.optional && tensor.name == name) ||
         llvm::any_of(tensor.shape, [&](const rt::Expression &axis) {
           return withoutBatch(axis.text()) == name;
         });
}

/// The names of its constants and specialisations, in the order that its entry has its consts.
std::vector<StringAttr> settingNames(EntryOp instance) {
  std::vector<StringAttr> names;
  for (DictionaryAttr group : {instance.getConstantsAttr(), instance.getSpecializationsAttr()})
    for (NamedAttribute setting : itemsOf(group))
      names.push_back(setting.getName());
  std::ranges::sort(names, {}, [](StringAttr name) { return name.str(); });
  if (auto order = instance->getAttrOfType<ArrayAttr>(kConstOrderAttr))
    std::ranges::stable_sort(names, {}, [&](StringAttr name) { return llvm::find(order, name); });
  return names;
}

bool agree(rt::Parameter a, rt::Parameter b) {
  a.values = b.values = {};
  return a == b;
}

void declareFormats(rt::Formats &formats, EntryOp instance) {
  std::vector<rt::Format> all(formats.all().begin(), formats.all().end());
  for (NamedAttribute each : itemsOf(formatsOf(instance))) {
    auto fields = dyn_cast<DictionaryAttr>(each.getValue());
    auto block = fields ? fields.getAs<IntegerAttr>("block") : nullptr;
    auto words = fields ? fields.getAs<StringAttr>("row_words") : nullptr;
    if (!block || !words)
      refuse("the format \"", each.getName().str(), "\" needs a block and row_words");
    rt::Format format{each.getName().str(), block.getValue().getSExtValue(),
                      rt::Expression(words.str())};
    const rt::Format *known = formats.find(format.name);
    if (!known || known->name != format.name || known->block != format.block ||
        known->rowWords != format.rowWords)
      all.push_back(std::move(format));
  }
  formats = rt::Formats(std::move(all));
}

} // namespace

rt::Value settingOf(Attribute attribute) {
  if (auto truth = dyn_cast<BoolAttr>(attribute))
    return truth.getValue();
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    if (std::optional<int64_t> value = integer.getValue().trySExtValue())
      return *value;
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return real.getValueAsDouble();
  if (auto text = dyn_cast<StringAttr>(attribute))
    return text.str();
  refuse("a setting must be a string, number or boolean");
}

rt::ValueMap valuesOf(DictionaryAttr attributes) {
  rt::ValueMap values;
  for (NamedAttribute attribute : itemsOf(attributes)) {
    if (!isa<IntegerAttr, FloatAttr, StringAttr>(attribute.getValue()))
      refuse("\"", attribute.getName().str(), "\" must be a string, number or boolean");
    values[attribute.getName().str()] = settingOf(attribute.getValue());
  }
  return values;
}

DictionaryAttr dictionaryOf(const rt::ValueMap &values, MLIRContext &context) {
  Builder builder(&context);
  auto convert = llvm::makeVisitor(
      [&](bool value) -> Attribute { return builder.getBoolAttr(value); },
      [&](int64_t value) -> Attribute { return builder.getI64IntegerAttr(value); },
      [&](double value) -> Attribute { return builder.getF64FloatAttr(value); },
      [&](const std::string &s) -> Attribute { return builder.getStringAttr(s); });
  NamedAttrList attributes;
  for (const auto &[name, value] : values)
    attributes.append(name, std::visit(convert, value));
  return attributes.getDictionary(&context);
}

std::vector<rt::Specialization> specializationsOf(DictionaryAttr lists) {
  std::vector<rt::Specialization> specializations;
  for (NamedAttribute list : itemsOf(lists)) {
    specializations.push_back({list.getName().str()});
    for (Attribute value : cast<ArrayAttr>(list.getValue()))
      specializations.back().values.push_back(settingOf(value));
  }
  return specializations;
}

void describeSettings(rt::Variant &variant, EntryOp instance) {
  variant.constants = valuesOf(instance.getConstantsAttr());
  variant.specializations = specializationsOf(instance.getSpecializationsAttr());
  variant.tuning = valuesOf(instance.getTuningAttr());
}

bool haveSameSignature(EntryOp a, EntryOp b) {
  return a.getParameters() == b.getParameters() && a.getConstantsAttr() == b.getConstantsAttr() &&
         a.getSpecializationsAttr() == b.getSpecializationsAttr() &&
         llvm::equal(a.getBody()->getArgumentTypes(), b.getBody()->getArgumentTypes());
}

rt::Entry entryOf(EntryOp instance) {
  valuesOf(instance.getConstantsAttr()); // It names a constant that is no setting.
  rt::Entry entry{.name = instance.getEntry().str(), .isPrivate = instance.getIsPrivate()};
  for (const auto &[name, origin] :
       valuesOf(instance->getAttrOfType<DictionaryAttr>("iron.divisible")))
    entry.divisible[name] = rt::toText(origin);
  std::vector<rt::Parameter> &parameters = entry.parameters;
  for (unsigned index = 0; index < instance.getParameters().size(); ++index)
    parameters.push_back(describe(instance, index));
  for (StringAttr name : settingNames(instance)) {
    if (llvm::any_of(parameters, [&](const rt::Parameter &p) { return settles(p, name); }))
      continue;
    parameters.push_back({.name = name.str(), .kind = rt::ParameterKind::Const});
    for (Attribute value : instance.getValuesOf(name))
      parameters.back().values.push_back(settingOf(value));
  }
  if (llvm::any_of(parameters, [](const rt::Parameter &p) {
        return p.name == rt::precisionName || settles(p, rt::precisionName);
      }))
    refuse("the name 'precision' is reserved: every entry takes it already");
  return entry;
}

size_t declare(rt::Manifest &manifest, EntryOp instance) {
  declareFormats(manifest.formats, instance);
  rt::Entry own = entryOf(instance);
  auto entry = std::ranges::find(manifest.entries, own.name, &rt::Entry::name);
  if (entry == manifest.entries.end())
    entry = manifest.entries.insert(entry, own);
  if (entry->isPrivate != own.isPrivate || entry->divisible != own.divisible ||
      !std::ranges::equal(entry->parameters, own.parameters, agree))
    refuse("an earlier kernel named '", own.name, "' has other parameters or constants");
  for (auto [known, parameter] : llvm::zip(entry->parameters, own.parameters))
    for (const rt::Value &value : parameter.values)
      if (!llvm::is_contained(known.values, value))
        known.values.push_back(value);
  return entry - manifest.entries.begin();
}

} // namespace iron
