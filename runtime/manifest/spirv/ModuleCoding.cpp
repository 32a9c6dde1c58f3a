// An ID is coded by how recently it was named, which an insertion elsewhere does not change. The
// coder knows little of SPIR-V's grammar: a literal that it takes for an ID only costs space.

#include "iron/Manifest/ModuleCoding.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

namespace iron::rt {
namespace {

constexpr size_t headerWords = 5;
constexpr uint32_t opFunction = 54;

[[noreturn]] void refuse() {
  fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: a packed module is not SPIR-V");
}

/// Operands count from 0, and include the result and its type.
bool isLiteral(uint32_t opcode, size_t operand) {
  switch (opcode) {
  case 10: // Extension
  case 14: // MemoryModel
  case 15: // EntryPoint
  case 17: // Capability
    return true;
  case 11:  // ExtInstImport
  case 16:  // ExecutionMode
  case 21:  // TypeInt
  case 22:  // TypeFloat
  case 71:  // Decorate
  case 72:  // MemberDecorate
  case 247: // SelectionMerge
    return operand >= 1;
  case 23:  // TypeVector
  case 43:  // Constant
  case 62:  // Store
  case 246: // LoopMerge
    return operand >= 2;
  case 61: // Load
  case 81: // CompositeExtract
    return operand >= 3;
  case 79: // VectorShuffle
  case 82: // CompositeInsert
    return operand >= 4;
  case 32: // TypePointer
    return operand == 1;
  case opFunction:
  case 59: // Variable
    return operand == 2;
  case 12: // ExtInst
    return operand == 3;
  default:
    return false;
  }
}

/// What both directions know of the IDs so far. A symbol's low bits say what the rest are.
class IdHistory {
public:
  void startInstruction(uint32_t next) {
    opcode = next;
    if (opcode != opFunction || inCode)
      return;
    inCode = true;
    newest = 0;
    unused = recent[Type];
    unused.insert(unused.end(), recent[Global].begin(), recent[Global].end());
    std::ranges::sort(unused, std::greater());
    for (uint32_t id : unused)
      ids[id].isUnused = true;
  }

  uint64_t encode(uint32_t id) {
    auto known = ids.find(id);
    uint64_t symbol = 0;
    if (known == ids.end()) {
      uint32_t step = id - expected();
      symbol = uint64_t{step << 1 ^ (0 - (step >> 31))} << 2;
    } else if (known->second.isUnused) {
      symbol = rankOf(unused, id) << 2 | 3;
    } else if (Kind kind = known->second.kind; kind == Local) {
      symbol = rankOf(recent[kind], id) << 2 | 2;
    } else {
      symbol = rankOf(recent[kind], id) << 3 | uint64_t{kind} << 2 | 1;
    }
    note(id);
    return symbol;
  }

  uint32_t decode(uint64_t symbol) {
    uint64_t rest = symbol >> 2;
    uint32_t id = 0;
    if (symbol % 4 == 0)
      id = expected() + static_cast<uint32_t>(rest >> 1 ^ (0 - (rest & 1)));
    else if (symbol % 4 == 1)
      id = atRank(recent[rest & 1], rest >> 1);
    else
      id = atRank(symbol % 4 == 2 ? recent[Local] : unused, rest);
    note(id);
    return id;
  }

private:
  enum Kind : uint8_t { Type, Global, Local };
  struct Known {
    Kind kind = Local;
    bool isUnused = false;
  };
  /// Rank 0 is last.
  using List = std::vector<uint32_t>;

  static uint64_t rankOf(const List &list, uint32_t id) {
    return std::find(list.rbegin(), list.rend(), id) - list.rbegin();
  }

  static uint32_t atRank(const List &list, uint64_t rank) {
    if (rank >= list.size())
      refuse();
    return list[list.size() - 1 - rank];
  }

  static void remove(List &list, uint32_t id) {
    list.erase(std::find(list.rbegin(), list.rend(), id).base() - 1);
  }

  /// The likeliest new ID. Code takes those that the declarations left free.
  uint32_t expected() const {
    uint32_t id = newest + 1;
    while (inCode && ids.contains(id))
      ++id;
    return id;
  }

  void note(uint32_t id) {
    auto [place, isNew] = ids.try_emplace(id);
    Known &known = place->second;
    if (isNew) {
      bool isOfTypes = (opcode >= 19 && opcode <= 33) || opcode == 71 || opcode == 72;
      known.kind = inCode ? Local : isOfTypes || opcode >= 4096 ? Type : Global;
      newest = id;
    } else {
      remove(recent[known.kind], id);
      if (std::exchange(known.isUnused, false))
        remove(unused, id);
    }
    recent[known.kind].push_back(id);
  }

  std::unordered_map<uint32_t, Known> ids;
  std::array<List, 3> recent;
  /// The declarations that code has not yet named.
  List unused;
  uint32_t opcode = 0, newest = 0;
  bool inCode = false;
};

void writeNumber(std::string &code, uint64_t number) {
  for (; number > 127; number >>= 7)
    code += static_cast<char>(number | 128);
  code += static_cast<char>(number);
}

uint64_t readNumber(std::string_view &code, uint64_t most) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 42 && !code.empty(); shift += 7) {
    auto byte = static_cast<uint8_t>(code.front());
    code.remove_prefix(1);
    number |= uint64_t{byte & 127u} << shift;
    if (byte < 128 && number <= most)
      return number;
    if (byte < 128)
      break;
  }
  refuse();
}

} // namespace

std::string encodeModule(std::span<const uint32_t> words) {
  if (words.size() < headerWords)
    refuse();
  std::string code;
  for (uint32_t word : words.first(headerWords))
    writeNumber(code, word);
  IdHistory history;
  for (words = words.subspan(headerWords); !words.empty(); words = words.subspan(words[0] >> 16)) {
    uint32_t opcode = words[0] & UINT16_MAX, count = words[0] >> 16;
    if (count == 0 || count > words.size())
      refuse();
    writeNumber(code, opcode);
    writeNumber(code, count);
    history.startInstruction(opcode);
    for (size_t i = 1; i < count; ++i)
      writeNumber(code, isLiteral(opcode, i - 1) ? words[i] : history.encode(words[i]));
  }
  return code;
}

std::vector<uint32_t> decodeModule(std::string_view code) {
  auto read = [&](uint32_t most) { return static_cast<uint32_t>(readNumber(code, most)); };
  std::vector<uint32_t> words;
  while (words.size() < headerWords)
    words.push_back(read(UINT32_MAX));
  IdHistory history;
  while (!code.empty()) {
    uint32_t opcode = read(UINT16_MAX), count = read(UINT16_MAX);
    if (count == 0)
      refuse();
    words.push_back(count << 16 | opcode);
    history.startInstruction(opcode);
    for (size_t i = 1; i < count; ++i)
      words.push_back(isLiteral(opcode, i - 1) ? read(UINT32_MAX)
                                               : history.decode(readNumber(code, UINT64_MAX)));
  }
  return words;
}

} // namespace iron::rt
