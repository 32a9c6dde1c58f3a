// Bundles, and the calls that are made on their entries.
#include "Runtime.h"
#include "api/PartialBundles.h"

#include <array>
#include <cstring>
#include <deque>
#include <memory>
#include <vector>

namespace iron::python {
namespace {

using Bundle = Handle<iron_bundle, iron_bundle_release>;
using Batch = Handle<iron_batch, iron_batch_release>;
using Selection = Handle<iron_selection, iron_selection_release>;

/// The exception's class, which is never freed.
py::handle pendingVariant;

struct Tensor {
  std::shared_ptr<Buffer> buffer;
  uint64_t byteOffset;
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

const char *utf8Of(py::handle text) {
  Py_ssize_t size = 0;
  const char *bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!bytes)
    throw py::error_already_set();
  if (std::memchr(bytes, 0, size))
    cString(std::string(bytes, size));
  return bytes;
}

/// The argument points into `value`.
iron_argument convert(const char *name, py::handle value) {
  iron_argument argument{};
  argument.struct_size = sizeof argument;
  argument.name = name;
  if (py::isinstance<py::bool_>(value)) {
    argument.kind = IRON_ARGUMENT_BOOL;
    argument.int_value = value.cast<bool>();
  } else if (py::isinstance<py::int_>(value)) {
    int overflow = 0;
    argument.kind = IRON_ARGUMENT_INT;
    argument.int_value = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow) {
      argument.kind = IRON_ARGUMENT_UINT;
      argument.uint_value = PyLong_AsUnsignedLongLong(value.ptr());
    }
    if (PyErr_Occurred()) {
      PyErr_Clear();
      raiseError("ArgumentError", std::string(name) + " does not fit in 64 bits");
    }
  } else if (py::isinstance<py::float_>(value)) {
    argument.kind = IRON_ARGUMENT_FLOAT;
    argument.float_value = value.cast<double>();
  } else if (py::isinstance<py::str>(value)) {
    argument.kind = IRON_ARGUMENT_STRING;
    argument.string_value = utf8Of(value);
  } else {
    const Tensor &tensor = value.cast<const Tensor &>();
    argument.kind = IRON_ARGUMENT_TENSOR;
    argument.buffer = tensor.buffer ? tensor.buffer->raw : nullptr;
    argument.byte_offset = tensor.byteOffset;
    argument.dtype = tensor.dtype.c_str();
    argument.rank = tensor.shape.size();
    argument.shape = tensor.shape.data();
    argument.strides = tensor.buffer ? tensor.strides.data() : nullptr;
  }
  return argument;
}

/// An iron_call together with all that it points to.
class Call {
public:
  Call(std::shared_ptr<Bundle> ofBundle, std::string entry, const py::dict &values)
      : bundle(std::move(ofBundle)) {
    for (auto [name, value] : values)
      arguments.push_back(convert(keep(name.cast<std::string>()),
                                  objects.emplace_back(py::reinterpret_borrow<py::object>(value))));
    call.struct_size = sizeof call;
    call.bundle = bundle->raw;
    call.entry = keep(std::move(entry));
    call.argument_count = arguments.size();
    call.arguments = arguments.data();
  }
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  const iron_call *raw() const { return &call; }

private:
  const char *keep(std::string text) { return cString(strings.emplace_back(std::move(text))); }

  std::shared_ptr<Bundle> bundle;
  // A deque, because growing one moves nothing.
  std::deque<std::string> strings;
  std::vector<py::object> objects;
  std::vector<iron_argument> arguments;
  iron_call call{};
};

/// An iron_call that points into Python's values, and is quick to make.
class BorrowedCall {
public:
  BorrowedCall(const Bundle &bundle, const std::string &entry, size_t room)
      : call{sizeof call, bundle.raw, entry.c_str()}, arguments(room), axes(room) {
    call.arguments = arguments.data();
  }
  BorrowedCall(const BorrowedCall &) = delete;
  BorrowedCall &operator=(const BorrowedCall &) = delete;

  /// A tuple is a tensor's layout, and leaves its buffer to be set.
  iron_argument &add(const std::string &name, py::handle value) {
    size_t index = call.argument_count++;
    iron_argument &argument = arguments.at(index);
    if (!py::isinstance<py::tuple>(value))
      return argument = convert(name.c_str(), value);
    if (PyTuple_GET_SIZE(value.ptr()) != 4)
      raiseError("ArgumentError", name + " has a malformed layout");
    auto field = [&](int place) { return py::handle(PyTuple_GET_ITEM(value.ptr(), place)); };
    argument = {.struct_size = sizeof argument, .name = name.c_str(), .kind = IRON_ARGUMENT_TENSOR};
    argument.dtype = utf8Of(field(0));
    argument.byte_offset = field(1).cast<uint64_t>();
    argument.rank = read(field(2), axes[index].shape);
    read(field(3), axes[index].strides);
    argument.shape = axes[index].shape.data();
    argument.strides = axes[index].strides.data();
    return argument;
  }

  iron_call call;

private:
  using Extents = std::array<int64_t, IRON_MAX_RANK>;
  struct Axes {
    Extents shape, strides;
  };

  /// Returns the tuple's length. The runtime refuses one that is too long.
  static size_t read(py::handle tuple, Extents &extents) {
    Py_ssize_t size = PyTuple_Size(tuple.ptr());
    if (size < 0)
      throw py::error_already_set();
    for (Py_ssize_t axis = 0; axis < size && axis < IRON_MAX_RANK; ++axis)
      extents[axis] = py::handle(PyTuple_GET_ITEM(tuple.ptr(), axis)).cast<int64_t>();
    return size;
  }

  std::vector<iron_argument> arguments;
  std::vector<Axes> axes;
};

py::tuple denseLayout(const iron_tensor_info &info) {
  py::tuple shape(info.rank), strides(info.rank);
  uint64_t stride = 1;
  for (size_t axis = info.rank; axis-- > 0; stride *= info.shape[axis]) {
    shape[axis] = info.shape[axis];
    strides[axis] = static_cast<int64_t>(stride);
  }
  return py::make_tuple(info.dtype, 0, shape, strides);
}

/// Launches one entry, on values that come in the order of `given`.
class Launcher {
public:
  Launcher(std::shared_ptr<Bundle> bundle, std::string entry, std::vector<std::string> given,
           const std::vector<std::string> &leftOut, bool zeroesOutputs)
      : bundle(std::move(bundle)), entry(std::move(entry)), names(std::move(given)),
        givenCount(names.size()), zeroesOutputs(zeroesOutputs) {
    names.insert(names.end(), leftOut.begin(), leftOut.end());
  }

  void launch(Device &device, py::list values, py::list buffers) const {
    requireCount(values, givenCount);
    BorrowedCall made(*bundle, entry, names.size());
    for (size_t i = 0; i < givenCount; ++i) {
      iron_argument &argument = made.add(names[i], PyList_GET_ITEM(values.ptr(), i));
      if (i < buffers.size())
        argument.buffer = py::handle(PyList_GET_ITEM(buffers.ptr(), i)).cast<Buffer &>().raw;
    }
    const iron_call given = made.call;
    for (size_t i = givenCount; i < names.size(); ++i) {
      iron_tensor_info info = {sizeof info};
      auto buffer = std::make_shared<Buffer>();
      checked([&] {
        iron_status status = iron_entry_query(&given, names[i].c_str(), &info);
        return status != IRON_OK ? status
                                 : createBuffer(device, info.byte_size, zeroesOutputs, *buffer);
      });
      py::tuple layout = denseLayout(info);
      made.add(names[i], layout).buffer = buffer->raw;
      values.append(layout);
      buffers.append(std::move(buffer));
    }
    checked([&] { return iron_launch(device.raw, &made.call); });
  }

  std::unique_ptr<Selection> select(Device &device, const py::list &values) const {
    requireCount(values, names.size());
    BorrowedCall made(*bundle, entry, names.size());
    for (size_t i = 0; i < names.size(); ++i)
      made.add(names[i], PyList_GET_ITEM(values.ptr(), i));
    auto selection = std::make_unique<Selection>();
    checked([&] { return iron_select(device.raw, &made.call, &selection->raw); });
    return selection;
  }

private:
  void requireCount(const py::list &values, size_t count) const {
    if (values.size() != count)
      raiseError("ArgumentError", entry + " needs one value for each name");
  }

  std::shared_ptr<Bundle> bundle;
  std::string entry;
  /// Those that are given, and then those that are left out.
  std::vector<std::string> names;
  size_t givenCount;
  bool zeroesOutputs;
};

Tensor makeTensor(std::shared_ptr<Buffer> buffer, uint64_t byteOffset, std::string dtype,
                  std::vector<int64_t> shape, std::vector<int64_t> strides) {
  if (!buffer || shape.size() != strides.size())
    raiseError("ArgumentError", "a tensor needs a buffer, and one stride for each axis");
  return {std::move(buffer), byteOffset, std::move(dtype), std::move(shape), std::move(strides)};
}

/// A tensor with no memory, for queries and selections.
Tensor imagineTensor(std::string dtype, std::vector<int64_t> shape) {
  return {nullptr, 0, std::move(dtype), std::move(shape), {}};
}

std::shared_ptr<Bundle> loadFile(const std::string &path) {
  const char *name = cString(path);
  auto bundle = std::make_shared<Bundle>();
  checked([&] { return iron_bundle_load_file(name, &bundle->raw); }, "BundleError");
  return bundle;
}

std::shared_ptr<Bundle> loadMemory(const py::bytes &data) {
  std::string_view bytes = data;
  auto bundle = std::make_shared<Bundle>();
  checked([&] { return iron_bundle_load_memory(bytes.data(), bytes.size(), &bundle->raw); },
          "BundleError");
  return bundle;
}

std::shared_ptr<Bundle> loadPartial(const py::bytes &data) {
  std::string_view bytes = data;
  auto bundle = std::make_shared<Bundle>();
  checked([&] { return rt::loadPartialBundle(bytes, &bundle->raw); }, "BundleError");
  return bundle;
}

const char *kindOf(const iron_parameter_info &parameter) {
  switch (parameter.kind) {
  case IRON_PARAMETER_IN:
    return "in";
  case IRON_PARAMETER_OUT:
    return parameter.optional ? "optional out" : "out";
  case IRON_PARAMETER_INOUT:
    return "inout";
  case IRON_PARAMETER_SCALAR:
    return "scalar";
  default:
    return "const";
  }
}

py::dict parameterKinds(Bundle &bundle, const std::string &entryName) {
  const char *name = cString(entryName);
  const iron_entry_info *entry = nullptr;
  checked([&] { return iron_bundle_find_entry(bundle.raw, name, &entry); });
  py::dict kinds;
  for (size_t i = 0; i < entry->parameter_count; ++i)
    kinds[entry->parameters[i]->name] = kindOf(*entry->parameters[i]);
  return kinds;
}

py::tuple query(const Call &call, const std::string &parameter) {
  const char *name = cString(parameter);
  iron_tensor_info info{};
  info.struct_size = sizeof info;
  checked([&] { return iron_entry_query(call.raw(), name, &info); });
  return py::make_tuple(info.dtype, std::vector<int64_t>(info.shape, info.shape + info.rank));
}

void launch(const Call &call, Device &device) {
  checked([&] { return iron_launch(device.raw, call.raw()); });
}

std::unique_ptr<Selection> selectVariant(const Call &call, Device &device) {
  auto selection = std::make_unique<Selection>();
  checked([&] { return iron_select(device.raw, call.raw(), &selection->raw); });
  return selection;
}

std::unique_ptr<Selection> selectForProfile(const Call &call, const std::string &profile,
                                            const std::string &tier) {
  const char *profileText = cString(profile), *tierText = cString(tier);
  auto selection = std::make_unique<Selection>();
  checked(
      [&] { return iron_select_for_profile(profileText, tierText, call.raw(), &selection->raw); });
  return selection;
}

py::list stepsOf(Selection &selection) {
  py::list steps;
  while (iron_selection *step = iron_selection_get_step(selection.raw, steps.size())) {
    const iron_selection_info &info = *iron_selection_get_info(step);
    const char *json = nullptr;
    checked([&] { return iron_selection_statistics(step, &json); });
    steps.append(py::make_tuple(info.entry, info.index, json));
  }
  return steps;
}

template <auto member>
auto selectionField(Selection &selection) {
  return iron_selection_get_info(selection.raw)->*member;
}

std::string statistics(Selection &selection) {
  const char *json = nullptr;
  checked([&] { return iron_selection_statistics(selection.raw, &json); });
  return json;
}

std::unique_ptr<Batch> createBatch(Device &device) {
  auto batch = std::make_unique<Batch>();
  checked([&] { return iron_batch_create(device.raw, &batch->raw); });
  return batch;
}

void addToBatch(Batch &batch, const Call &call) {
  checked([&] { return iron_batch_add(batch.raw, call.raw()); });
}

double runBatch(Batch &batch) {
  double seconds = 0;
  checked([&] { return iron_batch_run(batch.raw, &seconds); });
  return seconds;
}

std::vector<uintptr_t> cAddresses(Device &device, Bundle &bundle,
                                  const std::vector<std::shared_ptr<Buffer>> &buffers) {
  std::vector addresses = {reinterpret_cast<uintptr_t>(&iron_launch),
                           reinterpret_cast<uintptr_t>(device.raw),
                           reinterpret_cast<uintptr_t>(bundle.raw)};
  for (const std::shared_ptr<Buffer> &buffer : buffers)
    addresses.push_back(reinterpret_cast<uintptr_t>(buffer ? buffer->raw : nullptr));
  return addresses;
}

} // namespace

void raiseIfPending() {
  if (auto pending = rt::lastPendingVariant()) {
    py::set_error(pendingVariant, py::cast(*pending));
    throw py::error_already_set();
  }
}

void bindCalls(py::module_ &module) {
  pendingVariant = py::exception<void>(module, "PendingVariant").release();
  module.def("c_addresses", &cAddresses);
  py::class_<Tensor>(module, "Tensor")
      .def(py::init(&makeTensor))
      .def_static("imagine", &imagineTensor);

  py::class_<Launcher>(module, "Launcher")
      .def(py::init<std::shared_ptr<Bundle>, std::string, std::vector<std::string>,
                    const std::vector<std::string> &, bool>(),
           py::arg("bundle").none(false), py::arg("entry"), py::arg("given"), py::arg("left_out"),
           py::arg("zeroes_outputs"))
      .def("launch", &Launcher::launch)
      .def("select", &Launcher::select);

  py::class_<Bundle, std::shared_ptr<Bundle>>(module, "Bundle")
      .def_static("load_file", &loadFile)
      .def_static("load_memory", &loadMemory)
      .def_static("load_partial", &loadPartial)
      .def("manifest", [](Bundle &bundle) { return iron_bundle_manifest(bundle.raw); })
      .def("parameter_kinds", &parameterKinds);

  py::class_<Selection>(module, "Selection")
      .def_property_readonly("index", &selectionField<&iron_selection_info::index>)
      .def_property_readonly("tier", &selectionField<&iron_selection_info::tier>)
      .def_property_readonly("target", &selectionField<&iron_selection_info::target>)
      .def_property_readonly("tuning", &selectionField<&iron_selection_info::tuning>)
      .def_property_readonly("rule_count", &selectionField<&iron_selection_info::rule_count>)
      .def_property_readonly("explanation", &selectionField<&iron_selection_info::explanation>)
      .def_property_readonly("flops", &selectionField<&iron_selection_info::flops>)
      .def_property_readonly("bytes", &selectionField<&iron_selection_info::bytes>)
      .def("steps", &stepsOf)
      .def("statistics", &statistics);

  py::class_<Call>(module, "Call")
      .def(py::init<std::shared_ptr<Bundle>, std::string, const py::dict &>(),
           py::arg("bundle").none(false), py::arg("entry"), py::arg("arguments"))
      .def("query", &query)
      .def("select", &selectVariant)
      .def("select_for_profile", &selectForProfile)
      .def("launch", &launch);

  py::class_<Batch>(module, "Batch")
      .def(py::init(&createBatch))
      .def("add", &addToBatch)
      .def("run", &runBatch);
}

} // namespace iron::python
