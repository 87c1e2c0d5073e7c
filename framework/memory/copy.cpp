#include "framework/memory/copy.hpp"

#include <algorithm>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace ladle {

void copy_past_caches(HostBytes to, ConstHostBytes from) {
  LADLE_ASSERT(to.size() == from.size());
  Bytes done = 0;
#if defined(__SSE2__)
  constexpr Bytes line = 64;
  const auto address = reinterpret_cast<std::intptr_t>(to.data());
  done = std::min(to.size(), round_up(address, line) - address);
  std::copy_n(from.begin(), done, to.begin());
  const Bytes end = done + round_down(to.size() - done, line);
  for (; done < end; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(&to[done]),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[done])));
  }
  _mm_sfence();  // such stores are not otherwise ordered
#endif
  std::copy(from.begin() + done, from.end(), to.begin() + done);
}

}  // namespace ladle
