#include "iron/Dialect/ScheduleFields.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

/// Each gives the value that a version 1 integer stood for, or null for the default.
using Migration = Attribute (*)(Builder, int64_t);

template <int64_t least>
Attribute count(Builder builder, int64_t value) {
  return builder.getI64IntegerAttr(std::clamp(value, least, kMaxScheduleCount));
}

/// Only its common factors with a count of subgroups matter, and that is a power of two.
Attribute powerOfTwoIn(Builder builder, int64_t value) {
  return builder.getI64IntegerAttr(std::gcd(value % kMaxScheduleCount, kMaxScheduleCount));
}

Attribute prefetch(Builder builder, int64_t value) {
  return builder.getStringAttr(value == 0 ? "none" : value == 2 ? "all" : "staged");
}

Attribute depth(Builder builder, int64_t value) {
  return builder.getI64IntegerAttr(value == 2 ? 2 : 1);
}

Attribute stepFromOne(Builder builder, int64_t value) {
  return value == 0 ? nullptr : count<0>(builder, std::max<int64_t>(value, 1) - 1);
}

Attribute isOne(Builder builder, int64_t value) { return builder.getBoolAttr(value == 1); }
Attribute isNonzero(Builder builder, int64_t value) { return builder.getBoolAttr(value != 0); }

struct Field {
  StringRef name, version1Name;
  Migration migrate;
};

constexpr Field kFields[] = {
    {"threads", "threads", count<1>},
    {"subgroup_rows", "subgroup_rows", powerOfTwoIn},
    {"fragment", "fragment", count<0>},
    {"workgroup_swizzle", "band", count<0>},
    {"prefetch", "prefetch", prefetch},
    {"pipeline_depth", "ahead", depth},
    {"interleave_from", "stagger", stepFromOne},
    {"predicate_limit", "checks", count<0>},
    {"reuse_loads", "hold", isOne},
    {"share_load_registers", "relay", isOne},
    {"separate_buffers", "apart", isOne},
    {"resident_registers", "resident", count<0>},
    {"vector_width", "vector", count<1>},
    {"widen_operands", "widen", isNonzero},
    {"unroll_limit", "unroll", count<0>},
    {"shuffle_operands", "shuffle", isNonzero},
};

/// How an error shows a name or a value: escaped, and cut short.
std::string shown(Attribute value) {
  constexpr size_t longest = 80;
  std::string text;
  llvm::raw_string_ostream stream(text);
  value.print(stream, /*elideType=*/true);
  return text.substr(0, longest);
}

llvm::Expected<const Field &> findField(StringAttr name, StringRef Field::*spelling) {
  auto names = llvm::map_range(kFields, [&](const Field &field) { return field.*spelling; });
  if (auto found = llvm::find(names, name.getValue()); found != names.end())
    return *found.getCurrent();
  return llvm::createStringError(shown(name) + " is not one of " + llvm::join(names, ", "));
}

llvm::Error refuse(NamedAttribute field) {
  return llvm::createStringError("the schedule's " + shown(field.getName()) + " cannot be " +
                                 shown(field.getValue()));
}

/// A string stays quoted, and so fails to parse, unless it is one of the schedule's keywords.
std::string spelt(NamedAttribute field) {
  auto word = dyn_cast<StringAttr>(field.getValue());
  bool isKeyword = word && symbolizePrefetch(word);
  return field.getName().str() + " = " + (isKeyword ? word.str() : shown(field.getValue()));
}

} // namespace

llvm::Expected<ScheduleAttr> scheduleFromFields(DictionaryAttr fields) {
  MLIRContext *context = fields.getContext();
  ScopedDiagnosticHandler quiet(context, [](Diagnostic &) {});
  ScheduleAttr schedule = ScheduleAttr::get(context);
  SmallVector<std::string> parts;
  // The attribute's own parser judges the values. Taking one more each time finds the wrong one.
  for (NamedAttribute field : fields) {
    if (llvm::Error unknown = findField(field.getName(), &Field::name).takeError())
      return std::move(unknown);
    parts.push_back(spelt(field));
    schedule = cast_or_null<ScheduleAttr>(
        parseAttribute("#iron.schedule<" + llvm::join(parts, ", ") + ">", context));
    if (!schedule)
      return refuse(field);
  }
  return schedule;
}

llvm::Expected<DictionaryAttr> fieldsFromVersion1(DictionaryAttr choices) {
  Builder builder(choices.getContext());
  NamedAttrList fields;
  for (NamedAttribute choice : choices) {
    llvm::Expected<const Field &> field = findField(choice.getName(), &Field::version1Name);
    if (!field)
      return field.takeError();
    auto integer = dyn_cast<IntegerAttr>(choice.getValue());
    if (!integer || isa<BoolAttr>(integer))
      return refuse(choice);
    if (Attribute value = field->migrate(builder, integer.getValue().getSExtValue()))
      fields.set(field->name, value);
  }
  return fields.getDictionary(builder.getContext());
}

} // namespace iron
