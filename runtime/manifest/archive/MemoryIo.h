// Lets minizip use a string in place of a file.

#ifndef IRON_MANIFEST_MEMORYIO_H
#define IRON_MANIFEST_MEMORYIO_H

#include <zlib.h>

#include <ioapi.h>

#include <sstream>

namespace iron::rt {

/// `Mode` is `in` or `out`. Releases of minizip differ in the callbacks' number and integer types.
template <std::ios::openmode Mode, typename Io = zlib_filefunc64_def>
Io memoryIo(std::stringbuf &bytes) {
  static constexpr auto of = [](void *file) { return static_cast<std::stringbuf *>(file); };
  Io io{};
  io.opaque = &bytes;
  io.zopen64_file = [](void *file, const void *, int) { return file; };
  if constexpr (requires { io.zopendisk64_file; })
    io.zopendisk64_file = [](void *, void *, uint32_t, int) -> void * { return nullptr; };
  io.zread_file = []<typename Size>(void *file, void *, void *data, Size size) {
    return static_cast<Size>(of(file)->sgetn(static_cast<char *>(data), size));
  };
  io.zwrite_file = []<typename Size>(void *file, void *, const void *data, Size size) {
    return static_cast<Size>(of(file)->sputn(static_cast<const char *>(data), size));
  };
  io.ztell64_file = [](void *file, void *) -> decltype(io.ztell64_file(nullptr, nullptr)) {
    return of(file)->pubseekoff(0, std::ios::cur, Mode);
  };
  io.zseek64_file = [](void *file, void *, auto offset, int origin) -> long {
    auto from = origin == ZLIB_FILEFUNC_SEEK_SET   ? std::ios::beg
                : origin == ZLIB_FILEFUNC_SEEK_CUR ? std::ios::cur
                                                   : std::ios::end;
    return of(file)->pubseekoff(offset, from, Mode) < 0 ? -1 : 0;
  };
  io.zclose_file = [](void *, void *) { return 0; };
  // A reader asks only after a short read, which means that the archive is cut.
  io.zerror_file = [](void *, void *) -> int { return Mode == std::ios::in; };
  return io;
}

} // namespace iron::rt

#endif // IRON_MANIFEST_MEMORYIO_H
