// What a link has to tell its user, in a form that needs no MLIR context.

#ifndef IRON_LINK_REPORT_H
#define IRON_LINK_REPORT_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iron {

struct Place {
  std::string file;
  unsigned line, column, endLine, endColumn;
};

struct Message {
  std::string text;
  /// A place in the source, and then the calls that led there.
  std::vector<Place> places;
};

struct Report {
  enum class Kind : uint8_t {
    /// The IR is wrong, or the compiler is.
    Diagnostic,
    /// No candidate of a kernel is within a target's limits.
    Misfit,
    /// The program could not give a candidate. It knows why, so there are no messages.
    NoCandidate,
    /// A tuning file is ignored, or serves nothing.
    Tuning,
  };
  enum class Severity : uint8_t {
    Error,
    /// A partial bundle lacks a variant for this reason. It is the error of a call that finds no
    /// other.
    Obstacle,
    Warning,
  };

  Kind kind = Kind::Diagnostic;
  Severity severity = Severity::Error;
  /// The first is the report itself, and the others are notes.
  std::vector<Message> messages;
  std::optional<size_t> instance, candidate;
};

/// What happened to one variant on its way to SPIR-V.
struct Recording {
  std::string entry;
  std::vector<uint32_t> binary;
  /// In order, after "input", which stands for the kernel as the first pass gets it.
  std::vector<std::string> passes;
  /// A pass's name, and the IR after it.
  std::vector<std::pair<std::string, std::string>> dumps;
  /// Each with its kind, as in a Remark.
  std::vector<std::pair<std::string, Message>> remarks;
};

} // namespace iron

#endif
