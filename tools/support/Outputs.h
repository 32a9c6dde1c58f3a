// The files that the tools write.

#ifndef IRON_TOOLS_OUTPUTS_H
#define IRON_TOOLS_OUTPUTS_H

#include <string>
#include <vector>

namespace iron::rt {

/// For use before the work, so that a slip costs no wait. Throws Error if `output` cannot be
/// written, or is one of `inputs`. An input that names no file, such as a built-in profile, is
/// fine.
void checkOutput(const std::string &output, const std::vector<std::string> &inputs);

/// As writeFileAtomically. A signal to stop waits until no temporary file is left.
void writeOutput(const std::string &path, std::string_view bytes);

} // namespace iron::rt

#endif // IRON_TOOLS_OUTPUTS_H
