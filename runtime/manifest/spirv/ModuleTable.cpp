#include "iron/Manifest/ModuleTable.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>

namespace iron::rt {
namespace {

constexpr uint32_t opSourceExtension = 4;
constexpr std::string_view prefix = "iron.table:";
constexpr size_t headerWords = 5, digitsAWord = 8, wordsAnInstruction = 1024;

std::string_view textOf(std::span<const uint32_t> instruction) {
  std::span operands = instruction.subspan(1);
  std::string_view text(reinterpret_cast<const char *>(operands.data()), operands.size_bytes());
  return text.substr(0, text.find('\0'));
}

} // namespace

std::vector<uint32_t> tableInstructions(std::span<const uint32_t> table) {
  std::vector<uint32_t> code;
  for (size_t first = 0; first < table.size(); first += wordsAnInstruction) {
    std::string text(prefix);
    for (uint32_t word : table.subspan(first, std::min(table.size() - first, wordsAnInstruction))) {
      char digits[digitsAWord + 1];
      std::snprintf(digits, sizeof digits, "%08x", word);
      text += digits;
    }
    size_t start = code.size(), length = 1 + text.size() / 4 + 1;
    code.resize(start + length);
    code[start] = static_cast<uint32_t>(length) << 16 | opSourceExtension;
    std::memcpy(&code[start + 1], text.data(), text.size());
  }
  return code;
}

bool carriesTable(std::span<const uint32_t> instruction) {
  return (instruction[0] & 0xffff) == opSourceExtension &&
         textOf(instruction).starts_with(prefix) && textOf(instruction) != prefix;
}

std::vector<uint32_t> takeTable(std::vector<uint32_t> &module) {
  std::vector<uint32_t> table, kept(module.begin(), module.begin() + headerWords);
  for (size_t at = headerWords; at < module.size(); at += module[at] >> 16) {
    std::span instruction = std::span(module).subspan(at, module[at] >> 16);
    if (!carriesTable(instruction)) {
      kept.insert(kept.end(), instruction.begin(), instruction.end());
      continue;
    }
    std::string_view text = textOf(instruction);
    for (size_t first = prefix.size(); first < text.size(); first += digitsAWord) {
      const char *begin = &text[first], *end = begin + std::min(digitsAWord, text.size() - first);
      if (std::from_chars(begin, end, table.emplace_back(), 16).ptr != begin + digitsAWord)
        fail(IRON_ERROR_BAD_BUNDLE, "a module's table is not whole words in hexadecimal");
    }
  }
  module = std::move(kept);
  return table;
}

} // namespace iron::rt
