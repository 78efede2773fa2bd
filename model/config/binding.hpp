#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "config/config.hpp"

namespace npusim {

/// Ties each parameter's declaration to the field of `Values` that holds it, so that no key can be
/// declared and then never read.
template <typename Values>
class Bindings {
 public:
  template <typename Owner, typename Field>
  void add(Field Owner::*field, Parameter parameter) {
    readers_.push_back([field, key = parameter.key](const Config& config, Values& values) {
      if constexpr (std::is_floating_point_v<Field>) {
        values.*field = config.number(key);
      } else {
        values.*field = static_cast<Field>(config.count(key));
      }
    });
    parameters_.push_back(std::move(parameter));
  }

  /// Declares a parameter without a field, such as a path. The machine reads it from the Config.
  void declare(Parameter parameter) { parameters_.push_back(std::move(parameter)); }

  const std::vector<Parameter>& parameters() const { return parameters_; }

  Values read(const Config& config) const {
    Values values;
    for (const auto& reader : readers_) reader(config, values);
    return values;
  }

 private:
  std::vector<Parameter> parameters_;
  std::vector<std::function<void(const Config&, Values&)>> readers_;
};

}  // namespace npusim
