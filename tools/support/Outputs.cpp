#include "Outputs.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

#include <atomic>
#include <csignal>
#include <map>
#include <unistd.h>

namespace iron::rt {
namespace {

/// A mask would not do, since a driver's threads would then get the signal.
class HeldSignals {
public:
  HeldSignals() {
    struct sigaction action = {};
    action.sa_handler = [](int arrived) { held = arrived; };
    for (int number : {SIGHUP, SIGINT, SIGTERM})
      sigaction(number, &action, &actions[number]);
    action.sa_handler = SIG_IGN; // A file past the size limit is then an ordinary error.
    sigaction(SIGXFSZ, &action, &actions[SIGXFSZ]);
  }
  HeldSignals(const HeldSignals &) = delete;
  HeldSignals &operator=(const HeldSignals &) = delete;
  ~HeldSignals() {
    for (const auto &[number, action] : actions)
      sigaction(number, &action, nullptr);
    if (int number = held.exchange(0))
      std::raise(number);
  }

private:
  static inline std::atomic<int> held = 0;
  std::map<int, struct sigaction> actions;
};

} // namespace

void checkOutput(const std::string &output, const std::vector<std::string> &inputs) {
  std::error_code ignored;
  for (const std::string &input : inputs)
    if (std::filesystem::is_regular_file(toPath(input), ignored) && isSameFile(output, input))
      fail(IRON_ERROR_INVALID_ARGUMENT, "the output would overwrite the input ", input);
  if (access(output.c_str(), W_OK) != 0 && errno == EACCES)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot write ", output, ": Permission denied");
  checkWritable(output);
}

void writeOutput(const std::string &path, std::string_view bytes) {
  if (isStream(path)) // It may block for ever.
    return writeFileAtomically(path, bytes);
  HeldSignals held;
  writeFileAtomically(path, bytes);
}

} // namespace iron::rt
