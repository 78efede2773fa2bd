// Usage: run_with_option CONFIG WORKLOAD KEY VALUE. Prints the JSON of a run through the library,
// for tests/python/test_workload_options.py.
#include <iostream>

#include "gpnpu-sim/simulator.hpp"

int main(int count, char** words) {
  if (count != 5) return 2;
  gpnpu_sim::WorkloadOptions options;
  options.others[words[3]] = words[4];
  const gpnpu_sim::Workload workload = gpnpu_sim::load_workload(words[2], options);
  std::cout << gpnpu_sim::run(gpnpu_sim::load_config(words[1]), workload).json;
}
