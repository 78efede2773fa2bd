#pragma once

#include "formats/builder.hpp"

namespace npusim::tflite {

/// While it lives, new nodes belong to turn `number` of a loop.
class Turn {
 public:
  Turn(Builder& builder, int64_t number) : builder_(builder), outer_(builder.enter_turn(number)) {}
  ~Turn() { builder_.enter_turn(outer_); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  Builder& builder_;
  int64_t outer_;
};

}  // namespace npusim::tflite
