#include "planning/space_allocator.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

TEST(SpaceAllocator, ReusesSpaceOnceItsBufferIsDead) {
  SpaceAllocator allocator(3, Bytes(100));
  EXPECT_EQ(allocator.place(Bytes(60), 0, 1)->address, Bytes(0));
  EXPECT_EQ(allocator.place(Bytes(40), 1, 2)->address, Bytes(60));
  EXPECT_EQ(allocator.place(Bytes(1), 0, 2), std::nullopt);
  EXPECT_EQ(allocator.place(Bytes(60), 2, 2)->address, Bytes(0));
}

}  // namespace
}  // namespace npusim
