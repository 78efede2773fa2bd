#include "driver/simulator.hpp"
#include "machines/cube/cube.hpp"
#include "machines/dataflow/dataflow.hpp"
#include "machines/gpnpu/gpnpu.hpp"
#include "machines/hls/hls.hpp"
#include "machines/npu/npu.hpp"

namespace npusim {

const std::vector<const Machine*>& all_machines() {
  static const std::vector<const Machine*> machines{
      &gpnpu::machine(), &dataflow::machine(), &cube::machine(), &hls::machine(), &npu::machine()};
  return machines;
}

}  // namespace npusim
