#include "core/cache_key.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace npusim {

CacheKey KeyWriter::key() const {
  const XXH128_hash_t hash = XXH3_128bits(bytes_.data(), size_);
  return {hash.low64, hash.high64};
}

void KeyWriter::fold() {
  const CacheKey so_far = key();
  size_ = sizeof so_far;
  std::memcpy(bytes_.data(), &so_far, size_);
}

}  // namespace npusim
