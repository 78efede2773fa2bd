#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "machines/cube/cube.hpp"
#include "machines/dataflow/dataflow.hpp"
#include "machines/gpnpu/gpnpu.hpp"
#include "machines/hls/hls.hpp"
#include "machines/npu/npu.hpp"

namespace npusim {
namespace {

/// Each declares its parameters when it is first asked for, which takes a noticeable time.
constexpr std::array kMachines{gpnpu::machine, dataflow::machine, cube::machine, hls::machine,
                               npu::machine};

}  // namespace

const std::vector<const Machine*>& all_machines() {
  static const std::vector<const Machine*> machines =
      mapped(kMachines, [](auto machine) { return &machine(); });
  return machines;
}

const Machine& machine_named(std::string_view kind) {
  for (const auto machine : kMachines) {
    if (equal_ignoring_case(machine().kind, trim(kind))) return machine();
  }
  fail("unknown machine {}; use one of {}", quote(kind),
       fmt::join(mapped(all_machines(), [](const Machine* machine) { return machine->kind; }),
                 ", "));
}

}  // namespace npusim
