#include "api/simulator.hpp"
#include "machines/gpnpu/gpnpu.hpp"

namespace npusim {

const std::vector<const Machine*>& all_machines() {
  static const std::vector<const Machine*> machines{&gpnpu::machine()};
  return machines;
}

}  // namespace npusim
