#include "explore/members.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "explore/anchoring.hpp"
#include "explore/unknowns.hpp"

namespace npusim {
namespace {

void add_values(Members& members, const Parameter& parameter,
                const std::vector<std::string>& texts) {
  Members::Varied varied{parameter.key, {}};
  for (size_t member = 0; member < texts.size(); ++member) {
    const double value = parameter.parse(texts[member]);
    const double size = value == kAuto ? parameter.multiple_in(texts[member]) : value;
    varied.levels.push_back(size > 0 ? std::log(size) : -1);
    if (member > 0) members.overrides[member].push_back(parameter.key + "=" + texts[member]);
  }
  members.varied.push_back(std::move(varied));
}

bool is_central(const Setting& setting, const Ensemble::Key& key) {
  const Parameter& parameter = *setting.parameter;
  return parameter.parse(key.values[0]) == setting.value &&
         parameter.multiple_in(key.values[0]) == setting.multiple;
}

/// The tied keys that do not take the members' values. A value that is no value of its key fails.
std::vector<std::string> anchors_in(const Ensemble& ensemble, const Config& config) {
  std::vector<std::string> anchors;
  for (const Ensemble::Key& key : ensemble.keys) {
    const Setting& setting = config.setting(key.name);
    at_place(key.place, [&] {
      for (const std::string& text : key.values)
        at_place(key.name, [&] { return setting.parameter->parse(text); });
    });
    if (contains(ensemble.tied, key.name) && (setting.is_pinned || !is_central(setting, key)))
      anchors.push_back(key.name);
  }
  return anchors;
}

}  // namespace

Members members_of(const Config& config) {
  Members members{{}, {}, config.ensemble()};
  std::shared_ptr<const Ensemble>& ensemble = members.ensemble;
  if (ensemble) members.anchors = anchors_in(*ensemble, config);
  if (!members.anchors.empty())
    ensemble = std::make_shared<const Ensemble>(anchored(*ensemble, config, members.anchors));
  const int64_t count = ensemble ? ensemble->members() : kUsualMembers;
  members.overrides.resize(count);
  std::vector<std::string> settled;
  for (const Ensemble::Key& key : ensemble ? ensemble->keys : std::vector<Ensemble::Key>()) {
    const Setting& setting = config.setting(key.name);
    if (!is_central(setting, key)) continue;
    settled.push_back(key.name);
    if (key.values.size() > 1 && !setting.is_pinned)
      add_values(members, *setting.parameter, key.values);
  }
  for (const Unknown& unknown : unknowns_of(config)) {
    if (contains(settled, unknown.key())) continue;
    if (ensemble &&
        any_of(ensemble->keys, [&](const auto& key) { return key.name == unknown.key(); }))
      members.redrawn.push_back(unknown.key());
    std::vector<std::string> texts{unknown.text_at(0)};
    for (const double draw : normal_draws(unknown.key(), count - 1))
      texts.push_back(unknown.text_at(draw * unknown.deviation()));
    add_values(members, *unknown.setting().parameter, texts);
  }
  return members;
}

}  // namespace npusim
