// Lets a library built against a new libstdc++ load with that of GCC 11 or 12. This one function is
// all that it would need of a later one.

#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13 && _GLIBCXX_USE_CXX11_ABI
template void std::string::_M_replace_cold(char *, size_t, const char *, size_t, size_t);
#endif
