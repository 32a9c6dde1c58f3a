// Iron as the back end of a graph compiler. This fuses a graph of elementwise operations into one
// kernel with the dialect's builders, compiles it in this process, and launches it.
//
//   utils/run iron-example-graph-compiler

#include "iron/Link/Linker.h"
#include "iron/Manifest/Targets.h"
#include "iron/Pipelines/Pipelines.h"
#include "iron/runtime.hpp"

#include "mlir/IR/Verifier.h"

#include <cmath>

namespace arith = mlir::arith;

namespace {

enum class Kind : uint8_t { Input, Add, Multiply, Tanh };

/// An input's `a` is its index. Any other node's `a` and `b` are earlier nodes.
struct Node {
  Kind kind;
  size_t a = 0, b = 0;
};

/// Its tensors are f32 vectors of one length, and the last node is the result.
struct Graph {
  std::vector<std::string> inputs;
  std::vector<Node> nodes;
};

/// Makes `fused(inputs..., result)`, and leaves the builder in its empty body.
iron::KernelOp declareKernel(mlir::ImplicitLocOpBuilder &builder, const Graph &graph) {
  llvm::SmallVector<mlir::Attribute> parameters;
  auto addParameter = [&](iron::Role role, llvm::StringRef name) {
    parameters.push_back(builder.getAttr<iron::ParameterAttr>(role, builder.getStringAttr(name),
                                                              builder.getStrArrayAttr({"N"}),
                                                              /*dtype=*/builder.getStringAttr("")));
  };
  for (const std::string &name : graph.inputs)
    addParameter(iron::Role::In, name);
  addParameter(iron::Role::Out, "result");

  auto kernel = iron::KernelOp::create(
      builder, mlir::TypeRange(), mlir::ValueRange(),
      {builder.getNamedAttr("entry", builder.getStringAttr("fused")),
       builder.getNamedAttr("parameters", builder.getArrayAttr(parameters))});
  mlir::Block *body = builder.createBlock(&kernel.getBodyRegion());
  auto vector = builder.getType<iron::ViewType>(/*rank=*/1, builder.getF32Type());
  for (size_t i = 0; i < parameters.size(); ++i)
    body->addArgument(vector, builder.getLoc());
  return kernel;
}

/// Each workgroup computes one tile. Threads, vector widths and the ragged end are Iron's to
/// settle.
void buildKernel(mlir::ImplicitLocOpBuilder &builder, const Graph &graph) {
  constexpr int64_t tileSize = 1024;
  auto tensors = declareKernel(builder, graph).getBodyRegion().getArguments();

  mlir::Value size = arith::ConstantOp::create(builder, builder.getI32IntegerAttr(tileSize));
  mlir::Value length = iron::DimOp::create(builder, builder.getI32Type(), "N");
  mlir::Value workgroups = arith::CeilDivSIOp::create(builder, length, size);
  iron::GridOp::create(builder, mlir::ValueRange(workgroups));
  mlir::Value place = iron::ProgramIdOp::create(builder, uint64_t{0});
  mlir::Value start = arith::MulIOp::create(builder, place, size);

  auto tile = mlir::RankedTensorType::get({tileSize}, builder.getF32Type());
  std::vector<mlir::Value> tiles;
  auto emit = [&](const Node &node) -> mlir::Value {
    switch (node.kind) {
    case Kind::Input:
      return iron::LoadOp::create(builder, tile, tensors[node.a], start, /*pad=*/mlir::Value());
    case Kind::Add:
      return arith::AddFOp::create(builder, tiles[node.a], tiles[node.b]);
    case Kind::Multiply:
      return arith::MulFOp::create(builder, tiles[node.a], tiles[node.b]);
    case Kind::Tanh:
      return mlir::math::TanhOp::create(builder, tiles[node.a]);
    }
    llvm_unreachable("every kind is handled");
  };
  tiles.reserve(graph.nodes.size());
  for (const Node &node : graph.nodes)
    tiles.push_back(emit(node));
  iron::StoreOp::create(builder, tiles.back(), tensors.back(), start);
}

/// The bytes of a bundle for one device. The target "vulkan" would make one for every device.
std::string compile(const Graph &graph, const iron::Device &device) {
  mlir::DialectRegistry registry;
  iron::registerDialects(registry);
  mlir::MLIRContext context(registry);
  context.loadAllAvailableDialects();

  mlir::ImplicitLocOpBuilder builder(mlir::UnknownLoc::get(&context), &context);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(builder.getLoc());
  builder.setInsertionPointToStart(module->getBody());
  buildKernel(builder, graph);
  module->print(llvm::outs());

  if (mlir::failed(mlir::verify(*module)))
    throw std::runtime_error("the kernel is malformed");
  std::optional<iron::rt::Bundle> bundle =
      iron::link(*module, {.targets = iron::LinkTargets({device.info().json})});
  if (!bundle)
    throw std::runtime_error("the kernel did not compile");
  return iron::rt::writeBundle(*bundle);
}

} // namespace

int main() try {
  // result = tanh(x * y) + x
  const Graph graph{{"x", "y"},
                    {{Kind::Input, 0},
                     {Kind::Input, 1},
                     {Kind::Multiply, 0, 1},
                     {Kind::Tanh, 2},
                     {Kind::Add, 3, 0}}};
  auto device = iron::Device::open();
  std::string bytes = compile(graph, device);
  auto bundle = iron::Bundle::loadMemory(bytes.data(), bytes.size());

  constexpr int64_t length = 5003;
  constexpr size_t size = length * sizeof(float);
  std::vector<float> x(length), y(length), result(length);
  for (int i = 0; i < length; ++i) {
    x[i] = static_cast<float>(std::sin(i));
    y[i] = static_cast<float>(3 * std::cos(7 * i));
  }
  iron::Buffer xBuffer = device.createBuffer(size), yBuffer = device.createBuffer(size),
               resultBuffer = device.createBuffer(size);
  xBuffer.upload(0, x.data(), size);
  yBuffer.upload(0, y.data(), size);
  device.launch(iron::Call(bundle, "fused")
                    .tensor("x", xBuffer, "f32", {length})
                    .tensor("y", yBuffer, "f32", {length})
                    .tensor("result", resultBuffer, "f32", {length}));
  resultBuffer.download(0, result.data(), size);

  int right = 0;
  for (int i = 0; i < length; ++i)
    right += std::abs(result[i] - (std::tanh(double{x[i]} * y[i]) + x[i])) < 1e-5;
  llvm::outs() << "\n" << right << " of " << length << " results are right\n";
  return right == length ? 0 : 1;
} catch (const std::exception &error) {
  llvm::errs() << "error: " << error.what() << "\n";
  return 1;
}
