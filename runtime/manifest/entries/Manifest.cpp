// Look-ups in a manifest, and the checks that let a launch trust it.

#include "iron/Manifest/Manifest.h"
#include "iron/Manifest/Precision.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <unordered_set>

namespace iron::rt {
namespace {

bool readsAnAddress(const Variant &variant) {
  return std::ranges::any_of(variant.arguments, [](const Expression &argument) {
    return argument.reads(Reference::Kind::Address);
  });
}

constexpr size_t maxParameters = 1024, maxConstValues = 1024;

class EntryVerifier {
public:
  explicit EntryVerifier(const Entry &entry) : entry(entry) {}

  void verify() {
    if (entry.parameters.size() > maxParameters)
      refuse("it has more than ", maxParameters, " parameters");
    for (const Parameter &parameter : entry.parameters)
      verifyParameter(parameter);
    for (const Parameter &parameter : entry.parameters)
      verifyExpressions(parameter.shape, Use::Shape);
    for (const auto &[dimension, origin] : entry.divisible) {
      const Parameter *scalar = entry.findParameter(origin);
      bool isIndex = scalar && scalar->kind == ParameterKind::Scalar && scalar->dtype == "i32";
      if (entry.isOp() || !dimensions.contains(dimension) || (!origin.empty() && !isIndex))
        refuse(dimension, " is divisible, so it must be a kernel's dimension, with an i32 or none");
    }
    for (const Variant &variant : entry.variants) {
      if (variant.recipe.has_value() != entry.isOp())
        refuse("only some of its variants have steps");
      if (variant.recipe)
        verifyRecipe(variant);
      if (variant.isKnown())
        verifyVariant(variant);
    }
  }

private:
  /// Each use may read more than the one before.
  enum class Use : uint8_t { Shape, Selection, Argument };

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    fail(IRON_ERROR_BAD_BUNDLE, "entry ", entry.name, " is malformed: ", parts...);
  }

  void verifyParameter(const Parameter &parameter) {
    if (entry.findParameter(parameter.name) != &parameter)
      refuse("two parameters are named ", parameter.name);
    if (parameter.kind == ParameterKind::Scalar && !findDType(parameter.dtype))
      refuse("scalar ", parameter.name, " has the unknown dtype ", parameter.dtype);
    if (parameter.kind == ParameterKind::Const && parameter.values.empty())
      refuse("const ", parameter.name, " has no values");
    if (parameter.values.size() > maxConstValues)
      refuse("const ", parameter.name, " has more than ", maxConstValues, " values");
    for (const Value &value : parameter.values)
      if (const auto *number = std::get_if<double>(&value); number && !std::isfinite(*number))
        refuse("const ", parameter.name, " has a value that is not finite");
    if (parameter.shape.size() > IRON_MAX_RANK)
      refuse(parameter.name, " has more than ", IRON_MAX_RANK, " axes");
    if (parameter.optional && parameter.kind != ParameterKind::Tensor)
      refuse(parameter.name, " is optional, which only a tensor can be");
    for (const Expression &extent : parameter.shape) {
      auto name = extent.bareName();
      bool isDimension = name && !entry.findParameter(*name);
      if (isDimension)
        dimensions.insert(*name);
      if (extent.isBatch() && (!isDimension || &extent != parameter.shape.data()))
        refuse(extent.text(), " of ", parameter.name, " must be a first axis and name a dimension");
    }
  }

  bool isTensor(std::string_view name) const {
    const Parameter *parameter = entry.findParameter(name);
    return parameter && parameter->kind == ParameterKind::Tensor;
  }

  bool canRead(const Reference &reference, const Expression &expression, Use use) const {
    const Parameter *parameter = entry.findParameter(reference.name);
    switch (reference.kind) {
    case Reference::Kind::Present:
      return parameter && parameter->optional;
    case Reference::Kind::GridBase:
      return use == Use::Argument;
    case Reference::Kind::Address:
      return use == Use::Argument && isTensor(reference.name);
    case Reference::Kind::Offset:
      return use != Use::Shape && isTensor(reference.name);
    case Reference::Kind::Stride:
      return use != Use::Shape && parameter && reference.axis < parameter->shape.size();
    case Reference::Kind::Name:
      break;
    }
    if (!parameter)
      return dimensions.contains(reference.name) ||
             (reference.name == precisionName && entry.isOp());
    if (parameter->kind == ParameterKind::Const)
      return std::ranges::all_of(parameter->values, [](const Value &value) {
        return std::holds_alternative<int64_t>(value) || std::holds_alternative<bool>(value);
      });
    if (parameter->kind == ParameterKind::Tensor)
      return false;
    return findDType(parameter->dtype)->kind != DType::Kind::Float ||
           (use == Use::Argument && expression.bareName());
  }

  void verifyExpression(const Expression &expression, Use use) const {
    if (!verified[static_cast<size_t>(use)].insert(&expression.text()).second)
      return;
    if (expression.isBatch() && use != Use::Shape)
      refuse(expression.text(), " is outside a shape");
    for (const Reference &reference : expression.references())
      if (!canRead(reference, expression, use))
        refuse("\"", expression.text(), "\" reads ", reference.text(),
               ", which is not an integer known there");
  }

  void verifyExpressions(const std::vector<Expression> &expressions, Use use) const {
    for (const Expression &expression : expressions)
      verifyExpression(expression, use);
  }

  /// What decides an op's path and its scratch reads no stride, so a query needs no buffers.
  void verifyRecipe(const Variant &variant) const {
    auto verifySizes = [&](const std::vector<Expression> &sizes) {
      if (sizes.size() > IRON_MAX_RANK || std::ranges::any_of(sizes, &Expression::isBatch))
        refuse("a step's tensor has batch axes, or more than ", IRON_MAX_RANK);
      verifyExpressions(sizes, Use::Shape);
    };
    verifyExpressions(variant.rules, Use::Shape);
    std::map<std::string_view, LiveRange> lives;
    for (const Scratch &scratch : variant.recipe->scratch) {
      if (scratch.live.first > scratch.live.last)
        refuse("the live range of ", scratch.name, " ends before it starts");
      if (!lives.emplace(scratch.name, scratch.live).second || entry.findParameter(scratch.name))
        refuse("two tensors are named ", scratch.name);
      if (!findDType(scratch.dtype))
        refuse(scratch.name, " has the unknown dtype ", scratch.dtype);
      verifySizes(scratch.shape);
    }
    for (uint32_t step = 0; step < variant.recipe->steps.size(); ++step) {
      for (const auto &[name, value] : variant.recipe->steps[step].arguments) {
        if (const auto *view = std::get_if<TensorView>(&value)) {
          auto life = lives.find(view->source);
          if (life == lives.end() && !isTensor(view->source))
            refuse("a step takes a view of ", view->source, ", which is not a tensor");
          if (life != lives.end() && !life->second.meets({step, step}))
            refuse("a step takes a view of ", view->source, " outside its live range");
          if (view->shape.size() != view->strides.size())
            refuse("a view of ", view->source, " does not have one stride an axis");
          verifySizes(view->shape);
          verifyExpressions(view->strides, Use::Selection);
          verifyExpression(view->offset, Use::Selection);
        } else if (const auto *scalar = std::get_if<Expression>(&value)) {
          const Parameter *passed = entry.findParameter(scalar->bareName().value_or(""));
          if (!passed || passed->kind == ParameterKind::Tensor)
            verifySizes({*scalar});
        }
      }
    }
  }

  void verifySpecialization(const Variant &variant, const Specialization &specialization) const {
    const auto &[name, values] = specialization;
    const Parameter *parameter = entry.findParameter(name);
    if (!parameter || (parameter->kind != ParameterKind::Const && !parameter->optional))
      refuse("a variant specialises ", name, ", which is neither a const nor an optional tensor");
    if (std::ranges::count(variant.specializations, name, &Specialization::name) > 1)
      refuse("a variant has more than one specialisation named ", name);
    if (values.empty() || std::set(values.begin(), values.end()).size() != values.size())
      refuse("the specialisation of ", name, " must list values, each once");
    for (const Value &value : values)
      if (parameter->optional && !std::holds_alternative<bool>(value))
        refuse("the specialisation of the tensor ", name, " may list only true and false");
  }

  void verifyVariant(const Variant &variant) const {
    for (const Specialization &specialization : variant.specializations)
      verifySpecialization(variant, specialization);
    for (const ShapeBox &box : variant.shapes)
      for (const SizeRange &range : box)
        verifyExpression(range.size, Use::Shape);
    verifyExpressions(variant.rules, Use::Selection);
    if (variant.isPending)
      return;
    if (variant.grid.size() > 3)
      refuse("a grid has more than three extents");
    if (std::ranges::count(variant.workgroupSize, 0u))
      refuse("a workgroup is empty");
    if (uint32_t width = variant.requirements.subgroupSize)
      if (!std::has_single_bit(width) || variant.workgroupSize[0] % width != 0)
        refuse("subgroup size ", width, " is not a power of two that divides the workgroup's ",
               variant.workgroupSize[0]);
    if (variant.module.empty() && !variant.recipe)
      refuse("a variant has no module");
    for (const std::string &name : variant.bindings)
      if (!isTensor(name))
        refuse("binding ", name, " is not a tensor parameter");
    if (!variant.bindings.empty() && readsAnAddress(variant))
      refuse("a variant that reads an address has bindings");
    verifyExpressions(variant.grid, Use::Selection);
    verifyExpressions(variant.arguments, Use::Argument);
    for (const Check &check : variant.checks)
      verifyExpression(check.condition, Use::Selection);
    for (const auto &[first, second] : variant.mayAlias)
      if (!isTensor(first) || !isTensor(second) || first == second)
        refuse("may_alias names ", first, " and ", second, ", which are not two tensors");
    if (variant.cost) {
      verifyExpression(variant.cost->flops, Use::Selection);
      verifyExpression(variant.cost->bytes, Use::Selection);
    }
    if (const std::optional<Estimate> &estimate = variant.estimate) {
      if (estimate->resident == 0 || estimate->cores == 0)
        refuse("an estimate has no cores, or no resident workgroups");
      verifyExpression(estimate->busy, Use::Selection);
      verifyExpression(estimate->alone, Use::Selection);
    }
  }

  const Entry &entry;
  std::set<std::string_view> dimensions;
  /// For each use, the expressions already checked. Copies share the address of their text.
  mutable std::array<std::unordered_set<const std::string *>, 3> verified;
};

} // namespace

bool Variant::usesAddresses() const { return bindings.empty() && readsAnAddress(*this); }

const Parameter *Entry::findParameter(std::string_view parameterName) const {
  auto found = std::ranges::find(parameters, parameterName, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

const Entry *Manifest::findEntry(std::string_view name) const {
  auto found = std::ranges::find(entries, name, &Entry::name);
  return found == entries.end() ? nullptr : &*found;
}

const Entry &Manifest::entry(std::string_view name) const {
  if (const Entry *found = findEntry(name); found && !found->isPrivate)
    return *found;
  std::vector<std::string_view> names;
  for (const Entry &other : entries)
    if (!other.isPrivate)
      names.emplace_back(other.name);
  fail(IRON_ERROR_INVALID_ARGUMENT, "the bundle has no entry named ", name, "; it has ",
       names.empty() ? "none" : join(names, ", "));
}

void verifyManifest(const Manifest &manifest) {
  std::set<std::string_view> names;
  for (const Entry &entry : manifest.entries) {
    if (!names.insert(entry.name).second)
      fail(IRON_ERROR_BAD_BUNDLE, "two entries are named ", entry.name);
    EntryVerifier(entry).verify();
  }
  for (const Entry &entry : manifest.entries)
    for (const Variant &variant : entry.variants)
      for (const Step &step : variant.recipe ? variant.recipe->steps : std::span<const Step>())
        if (!names.contains(step.entry))
          fail(IRON_ERROR_BAD_BUNDLE, "entry ", entry.name, " is malformed: it calls ", step.entry,
               ", which is not an entry");
}

} // namespace iron::rt
