#include "explore/members.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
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

/// Gives whether the ensemble settles the key.
bool add_stored(Members& members, const Setting& setting, const Ensemble::Key& key) {
  const Parameter& parameter = *setting.parameter;
  const std::string& central = key.values[0];
  if (parameter.parse(central) != setting.value ||
      parameter.multiple_in(central) != setting.multiple)
    return false;
  if (key.values.size() > 1 && !setting.is_pinned) add_values(members, parameter, key.values);
  return true;
}

}  // namespace

Members members_of(const Config& config) {
  const std::shared_ptr<const Ensemble> ensemble = config.ensemble();
  const int64_t count = ensemble ? ensemble->members() : kUsualMembers;
  Members members{std::vector<Overrides>(count), {}, ensemble};
  std::vector<std::string> settled;
  for (const Ensemble::Key& key : ensemble ? ensemble->keys : std::vector<Ensemble::Key>()) {
    const auto add = [&] { return add_stored(members, config.setting(key.name), key); };
    if (at_place(key.place, [&] { return at_place(key.name, add); })) settled.push_back(key.name);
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
