#include "device/Transfers.h"

#include "lower/Tensors.h"

#include <algorithm>
#include <utility>

namespace ggml_iron {
namespace {

constexpr size_t kInboxBytes = 1 << 18;
/// What one launch moves. It is well within every device's binding range.
constexpr int64_t kPieceBytes = 1 << 25;

/// Calls `visit` with each piece's first row and count.
void inPieces(int64_t rows, int64_t rowBytes, const std::function<void(int64_t, int64_t)> &visit) {
  int64_t step = std::max<int64_t>(kPieceBytes / rowBytes, 1);
  for (int64_t first = 0; first < rows; first += step)
    visit(first, std::min(step, rows - first));
}

/// Runs what `build` adds, which must need no memory of its own.
void runNow(Device &device, const std::function<void(Program &)> &build) {
  Program program(device);
  build(program);
  for (const iron::Call &call : program.place())
    device.handle.launch(call);
}

/// Part of a range of a file's bytes: whole rows, or else some of one row.
struct Span {
  View rows;
  int64_t skipped, size;
  /// Where in the range it starts.
  int64_t start;
  bool isWhole;
};

std::vector<Span> spansOf(const ggml_tensor &tensor, const Packing &packing, int64_t offset,
                          int64_t size) {
  Place place = placeOf(tensor);
  std::vector<Span> spans;
  for (int64_t done = 0; done < size; done += spans.back().size) {
    auto [row, skipped] =
        std::div(static_cast<int64_t>(tensor.view_offs) + offset + done, packing.fileRowBytes);
    int64_t whole = skipped ? 0 : (size - done) / packing.fileRowBytes;
    View rows = packing.rows(place.buffer(), place.ownerOffset + row * packing.rowBytes,
                             std::max<int64_t>(whole, 1));
    int64_t covered = rows.size(0) * packing.fileRowBytes - skipped;
    spans.push_back({rows, skipped, std::min(covered, size - done), done, whole > 0});
  }
  return spans;
}

int64_t plainOffset(const ggml_tensor &tensor, size_t offset) {
  return placeOf(tensor).ownerOffset + tensor.view_offs + offset;
}

} // namespace

void Transfers::launch(const Launch &launch) { device.handle.launch(launch.call(device.bundle)); }

void Transfers::writeRows(const View &rows, const Packing &packing, const char *bytes) {
  inPieces(rows.size(0), packing.fileRowBytes, [&](int64_t first, int64_t count) {
    iron::Buffer staging = device.allocate(count * packing.fileRowBytes);
    staging.upload(0, bytes + first * packing.fileRowBytes, staging.size());
    launch({packing.repackEntry(),
            {{"blocks", View::dense(&staging, 0, u8, {count, packing.fileRowBytes})},
             {"w", rows.slice(0, first, count)}}});
    device.handle.flush();
  });
}

void Transfers::readRows(const View &rows, const Packing &packing, char *bytes) {
  inPieces(rows.size(0), packing.fileRowBytes, [&](int64_t first, int64_t count) {
    iron::Buffer staging = device.allocate(count * packing.fileRowBytes);
    launch({"restore",
            {{"w", rows.slice(0, first, count)},
             {"blocks", View::dense(&staging, 0, u8, {count, packing.fileRowBytes})}}});
    staging.download(0, bytes + first * packing.fileRowBytes, staging.size());
  });
}

void Transfers::copyBytes(const iron::Buffer &from, int64_t fromOffset, const iron::Buffer &to,
                          int64_t toOffset, int64_t size) {
  DType unit = (fromOffset | toOffset | size) % u32.bytes ? u8 : u32;
  inPieces(size / unit.bytes, unit.bytes, [&](int64_t first, int64_t count) {
    runNow(device, [&](Program &program) {
      ggml_iron::copy(program, View::dense(&from, fromOffset + first * unit.bytes, unit, {count}),
                      View::dense(&to, toOffset + first * unit.bytes, unit, {count}));
    });
  });
}

void Transfers::write(const ggml_tensor &tensor, size_t offset, const void *data, size_t size) {
  const char *bytes = static_cast<const char *>(data);
  Memory &memory = *placeOf(tensor).memory;
  std::optional<Packing> packing = device.packingOf(tensor);
  if (!packing && size <= kInboxBytes / 4) {
    if (smallBytes.size() + size > kInboxBytes)
      finishWrites();
    smallWrites.push_back(
        {&memory, plainOffset(tensor, offset), std::ssize(smallBytes), static_cast<int64_t>(size)});
    smallBytes.append(bytes, size);
    smallBytes.resize(GGML_PAD(smallBytes.size(), 16));
    return;
  }
  finishWrites();
  if (!packing)
    return memory.buffer.upload(plainOffset(tensor, offset), data, size);
  for (const Span &span : spansOf(tensor, *packing, offset, size)) {
    if (span.isWhole) {
      writeRows(span.rows, *packing, bytes + span.start);
      continue;
    }
    std::string row(packing->fileRowBytes, '\0');
    readRows(span.rows, *packing, row.data());
    row.replace(span.skipped, span.size, bytes + span.start, span.size);
    writeRows(span.rows, *packing, row.data());
  }
}

void Transfers::read(const ggml_tensor &tensor, size_t offset, void *data, size_t size) {
  finishWrites();
  std::optional<Packing> packing = device.packingOf(tensor);
  if (!packing)
    return placeOf(tensor).buffer()->download(plainOffset(tensor, offset), data, size);
  for (const Span &span : spansOf(tensor, *packing, offset, size)) {
    char *bytes = static_cast<char *>(data) + span.start;
    if (span.isWhole) {
      readRows(span.rows, *packing, bytes);
      continue;
    }
    std::string row(packing->fileRowBytes, '\0');
    readRows(span.rows, *packing, row.data());
    row.copy(bytes, span.size, span.skipped);
  }
}

bool Transfers::copy(const ggml_tensor &from, const ggml_tensor &to) {
  auto size = static_cast<int64_t>(ggml_nbytes(&to));
  const iron::Buffer &source = *placeOf(from).buffer(), &target = *placeOf(to).buffer();
  int64_t first = plainOffset(from, 0), second = plainOffset(to, 0);
  if (ggml_is_quantized(to.type) || (&source == &target && std::abs(first - second) < size))
    return false;
  finishWrites();
  copyBytes(source, first, target, second, size);
  return true;
}

void Transfers::clear(Memory &memory, uint8_t value) {
  forget(memory);
  inPieces(memory.buffer.size() / u16.bytes, u16.bytes, [&](int64_t first, int64_t count) {
    runNow(device, [&](Program &program) {
      fill(program, View::dense(&memory.buffer, first * u16.bytes, u16, {count}), value * 0x101);
    });
  });
  // Repacking changes even bytes that are all the same.
  for (const auto &[offset, tensor] : memory.packed) {
    const Packing &packing = tensor.packing;
    View rows = packing.rows(&memory.buffer, offset, tensor.count);
    std::string bytes(packing.fileRowBytes, static_cast<char>(value));
    iron::Buffer row = device.allocate(bytes.size());
    row.upload(0, bytes.data(), bytes.size());
    inPieces(tensor.count, packing.rowBytes, [&](int64_t first, int64_t count) {
      View blocks = View::dense(&row, 0, u8, {packing.fileRowBytes});
      launch({packing.repackEntry(),
              {{"blocks", blocks.broadcast({count, packing.fileRowBytes})},
               {"w", rows.slice(0, first, count)}}});
    });
  }
}

void Transfers::finishWrites() {
  std::vector<SmallWrite> writes = std::exchange(smallWrites, {});
  std::string bytes = std::exchange(smallBytes, {});
  if (writes.size() == 1) {
    auto [memory, offset, sourceOffset, size] = writes.front();
    memory->buffer.upload(offset, bytes.data() + sourceOffset, size);
  } else if (!writes.empty()) {
    if (!inbox.get())
      inbox = device.handle.createBuffer(kInboxBytes);
    inbox.upload(0, bytes.data(), bytes.size());
    for (auto [memory, offset, sourceOffset, size] : writes)
      copyBytes(inbox, sourceOffset, memory->buffer, offset, size);
  }
}

void Transfers::forget(const Memory &memory) {
  std::erase_if(smallWrites, [&](const SmallWrite &write) { return write.memory == &memory; });
}

} // namespace ggml_iron
