#include "Checksums.h"

#include <array>
#include <bit>
#include <cstring>

namespace iron::rt {

template <typename Word>
static void appendHex(std::string &text, Word word) {
  for (int shift = sizeof(Word) * 8 - 4; shift >= 0; shift -= 4)
    text += "0123456789abcdef"[word >> shift & 15];
}

uint32_t crc32(std::string_view bytes) {
  // Row n holds what a byte adds to the sum once n more bytes have followed it.
  static constexpr auto effects = [] {
    std::array<std::array<uint32_t, 256>, 8> rows{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t sum = byte;
      for (auto &row : rows) {
        for (int bit = 0; bit < 8; ++bit)
          sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
        row[byte] = sum;
      }
    }
    return rows;
  }();
  uint32_t sum = UINT32_MAX;
  for (uint64_t word; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= sum;
    sum = 0;
    for (int i = 0; i < 8; ++i)
      sum ^= effects[7 - i][word >> 8 * i & 255];
  }
  for (char byte : bytes)
    sum = sum >> 8 ^ effects[0][(sum ^ byte) & 255];
  return ~sum;
}

/// FIPS 180-4, section 6.2.2.
static void absorbBlock(std::array<uint32_t, 8> &state, const char *block) {
  static constexpr uint32_t roundConstants[64] = {
      0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
      0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
      0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
      0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
      0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
      0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
      0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
      0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
      0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
      0xc67178f2};
  using std::rotr;
  uint32_t w[64] = {};
  for (int i = 0; i < 64; ++i)
    w[i / 4] = w[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  for (int i = 16; i < 64; ++i)
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  std::array<uint32_t, 8> working = state;
  for (int i = 0; i < 64; ++i) {
    auto [a, b, c, d, e, f, g, h] = working;
    uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) +
                     roundConstants[i] + w[i];
    uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    working = {first + second, a, b, c, d + first, e, f, g};
  }
  for (int i = 0; i < 8; ++i)
    state[i] += working[i];
}

std::string sha256(std::string_view bytes) {
  std::array<uint32_t, 8> state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  size_t whole = bytes.size() / 64 * 64;
  for (size_t at = 0; at < whole; at += 64)
    absorbBlock(state, bytes.data() + at);
  std::string tail = std::string(bytes.substr(whole)) + '\x80';
  tail.resize(tail.size() <= 56 ? 56 : 120);
  for (int shift = 56; shift >= 0; shift -= 8)
    tail += static_cast<char>(uint64_t{bytes.size()} * 8 >> shift);
  for (size_t at = 0; at < tail.size(); at += 64)
    absorbBlock(state, tail.data() + at);
  std::string text;
  for (uint32_t word : state)
    appendHex(text, word);
  return text;
}

std::string fletcher(std::string_view bytes) {
  uint64_t sum = 0, sumOfSums = 0;
  auto add = [&](size_t at, size_t size) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, size);
    sum += word;
    sumOfSums += sum;
  };
  size_t whole = bytes.size() / 4 * 4;
  for (size_t at = 0; at < whole; at += 4)
    add(at, 4);
  if (whole < bytes.size())
    add(whole, bytes.size() - whole);
  std::string text;
  appendHex(text, sum);
  appendHex(text, sumOfSums);
  return text;
}

} // namespace iron::rt
