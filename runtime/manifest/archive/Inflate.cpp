#include "Inflate.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace iron::rt {
namespace {

/// Gives zeros past the end, so that a caller need only ask isPastEnd() now and then.
class BitReader {
public:
  explicit BitReader(std::string_view bytes) : bytes(bytes) {}

  /// At least the next 57 bits, the first of them lowest.
  uint64_t peek() const {
    uint64_t word = 0, at = position / 8;
    if (at + sizeof word <= bytes.size())
      std::memcpy(&word, bytes.data() + at, sizeof word);
    else if (at < bytes.size())
      for (size_t i = bytes.size(); i-- > at;)
        word = word << 8 | static_cast<unsigned char>(bytes[i]);
    return word >> position % 8;
  }
  void skip(unsigned count) { position += count; }
  unsigned take(unsigned count) {
    auto value = static_cast<unsigned>(peek()) & ((1u << count) - 1);
    skip(count);
    return value;
  }
  void skipToByte() { position = (position + 7) / 8 * 8; }
  /// From a byte's boundary. It is short if they run out.
  std::string_view takeBytes(size_t count) {
    std::string_view taken = isPastEnd() ? "" : bytes.substr(position / 8, count);
    position += count * 8;
    return taken;
  }
  bool isPastEnd() const { return position > uint64_t{bytes.size()} * 8; }

private:
  std::string_view bytes;
  uint64_t position = 0;
};

constexpr unsigned endOfBlock = 256, lengthSymbols = 286, distanceSymbols = 30, noSymbol = 511;

/// A canonical Huffman code.
class Code {
public:
  /// A length of 0 leaves a symbol out. False if there are more codes than their lengths allow.
  bool assign(std::span<const uint8_t> lengths) {
    counts = {};
    shortCodes = {};
    for (uint8_t length : lengths)
      ++counts[length];
    for (unsigned length = 1, code = 0, rank = 0; length <= longest; ++length) {
      firstCodes[length] = code;
      firstRanks[length] = rank;
      rank += counts[length];
      code = (code + counts[length]) * 2;
      if (code > 2u << length)
        return false;
    }
    std::array<unsigned, longest + 1> placed{};
    for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
      unsigned length = lengths[symbol];
      if (length == 0)
        continue;
      unsigned nth = placed[length]++;
      ranked[firstRanks[length] + nth] = symbol;
      if (length <= shortBits)
        for (unsigned bits = reversed(firstCodes[length] + nth, length); bits < shortCodes.size();
             bits += 1u << length)
          shortCodes[bits] = symbol << 4 | length;
    }
    return true;
  }

  /// noSymbol if the bits are not a code.
  unsigned read(BitReader &input) const {
    auto bits = static_cast<unsigned>(input.peek());
    if (unsigned found = shortCodes[bits % shortCodes.size()]) {
      input.skip(found & 15);
      return found >> 4;
    }
    for (unsigned length = shortBits + 1; length <= longest; ++length)
      if (unsigned nth = reversed(bits, length) - firstCodes[length]; nth < counts[length]) {
        input.skip(length);
        return ranked[firstRanks[length] + nth];
      }
    return noSymbol;
  }

private:
  static constexpr unsigned longest = 15, shortBits = 10;

  /// Codes are stored with their highest bit first.
  static unsigned reversed(unsigned bits, unsigned count) {
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return ((bits & 0xff) << 8 | bits >> 8) >> (16 - count);
  }

  /// By the next bits of the input: a symbol above its 4-bit length, or 0.
  std::array<uint16_t, 1 << shortBits> shortCodes;
  /// Symbols in the order of their codes.
  std::array<uint16_t, 288> ranked;
  /// By length.
  std::array<unsigned, longest + 1> counts, firstCodes, firstRanks;
};

struct BlockCodes {
  /// The first also has the literals and the block's end.
  Code lengths, distances;
};

const BlockCodes &fixedCodes() {
  static const BlockCodes codes = [] {
    BlockCodes made{};
    std::array<uint8_t, 288> bits;
    for (unsigned symbol = 0; symbol < bits.size(); ++symbol)
      bits[symbol] = symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8;
    made.lengths.assign(bits);
    bits.fill(5);
    made.distances.assign(std::span(bits).first(distanceSymbols));
    return made;
  }();
  return codes;
}

bool readCodes(BitReader &input, BlockCodes &codes) {
  unsigned lengthCount = 257 + input.take(5), distanceCount = 1 + input.take(5);
  unsigned headerCount = 4 + input.take(4), total = lengthCount + distanceCount;
  constexpr uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  std::array<uint8_t, std::size(order)> headerBits{};
  for (unsigned i = 0; i < headerCount; ++i)
    headerBits[order[i]] = input.take(3);
  Code header;
  if (lengthCount > lengthSymbols || distanceCount > distanceSymbols || !header.assign(headerBits))
    return false;

  constexpr unsigned repeatLast = 16, fewZeros = 17;
  std::array<uint8_t, lengthSymbols + distanceSymbols> bits{};
  for (unsigned at = 0; at < total;) {
    unsigned symbol = header.read(input);
    if (symbol == noSymbol || (symbol == repeatLast && at == 0))
      return false;
    if (symbol < repeatLast) {
      bits[at++] = symbol;
      continue;
    }
    unsigned run = symbol == repeatLast ? 3 + input.take(2)
                   : symbol == fewZeros ? 3 + input.take(3)
                                        : 11 + input.take(7);
    if (run > total - at)
      return false;
    if (symbol == repeatLast)
      std::fill_n(&bits[at], run, bits[at - 1]);
    at += run;
  }
  return codes.lengths.assign(std::span(bits).first(lengthCount)) &&
         codes.distances.assign(std::span(bits).subspan(lengthCount, distanceCount));
}

/// Symbols stand for ranges of numbers, which double in width after every `group` of them.
unsigned readInRange(BitReader &input, unsigned symbol, unsigned group) {
  if (symbol < 2 * group)
    return symbol;
  unsigned extraBits = symbol / group - 1;
  return ((group + symbol % group) << extraBits) + input.take(extraBits);
}

bool readCodedBlock(BitReader &input, const BlockCodes &codes, std::span<char> out,
                    size_t &filled) {
  // Locals, since a store of a char could otherwise change them.
  BitReader bits = input;
  size_t at = filled;
  for (unsigned symbol; (symbol = codes.lengths.read(bits)) != endOfBlock;) {
    if (symbol >= lengthSymbols || at == out.size())
      return false;
    if (symbol < endOfBlock) {
      out[at++] = static_cast<char>(symbol);
      continue;
    }
    size_t length = symbol == lengthSymbols - 1 ? 258 : 3 + readInRange(bits, symbol - 257, 4);
    symbol = codes.distances.read(bits);
    if (symbol >= distanceSymbols)
      return false;
    size_t distance = 1 + readInRange(bits, symbol, 2);
    if (distance > at || length > out.size() - at)
      return false;
    char *to = &out[at];
    const char *from = to - distance;
    if (constexpr size_t step = 16; distance >= step && length + step <= out.size() - at)
      for (size_t i = 0; i < length; i += step)
        std::memcpy(to + i, from + i, step);
    else
      for (size_t i = 0; i < length; ++i)
        to[i] = from[i];
    at += length;
  }
  input = bits;
  filled = at;
  return true;
}

bool readStoredBlock(BitReader &input, std::span<char> out, size_t &filled) {
  input.skipToByte();
  unsigned size = input.take(16), complement = input.take(16);
  if ((size ^ complement) != 0xffff || size > out.size() - filled)
    return false;
  std::ranges::copy(input.takeBytes(size), out.subspan(filled).begin());
  filled += size;
  return true;
}

} // namespace

bool inflate(std::string_view packed, std::span<char> out) {
  BitReader input(packed);
  BlockCodes codes;
  size_t filled = 0;
  for (bool isLast = false; !isLast;) {
    isLast = input.take(1);
    unsigned kind = input.take(2);
    bool isWhole = false;
    if (kind == 0)
      isWhole = readStoredBlock(input, out, filled);
    else if (kind == 1)
      isWhole = readCodedBlock(input, fixedCodes(), out, filled);
    else if (kind == 2)
      isWhole = readCodes(input, codes) && readCodedBlock(input, codes, out, filled);
    if (!isWhole || input.isPastEnd())
      return false;
  }
  return filled == out.size();
}

} // namespace iron::rt
