#pragma once

#include "config/config.hpp"

namespace npusim::hls {

enum class Rules { current, pr600 };
enum class IoType { io_parallel, io_stream };
enum class Strategy { latency, resource };

/// Each field is described where parameters.cpp declares its config key.
struct Parameters {
  Hertz clock;
  Rules rules = Rules::current;
  IoType io_type = IoType::io_parallel;
  Strategy strategy = Strategy::latency;
  int64_t reuse_factor = 1;
  int64_t parallelization_factor = 1;
  int64_t bits = 16;

  int64_t resource_overhead = 0;
  int64_t latency_overhead = 0;
  int64_t stream_resource_overhead = 0;
  int64_t stream_depth = 0;
  int64_t softmax_latency = 0;
  int64_t call = 0;
  int64_t dense_depth = 0;
  int64_t unrolled_depth = 0;
  int64_t stream_dense_overhead = 0;
  int64_t stream_dense_least = 0;
  int64_t stream_pointwise_depth = 0;
  int64_t stream_restart = 0;
  int64_t recurrent_step = 0;
};

const std::vector<Parameter>& declared_parameters();
Parameters read_parameters(const Config& config);

}  // namespace npusim::hls
