#include "config/ensemble.hpp"

#include "core/arithmetic.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "core/quantities.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// We write one text with commas, which is quicker to parse than the list that YAML also allows.
std::vector<std::string> member_values_in(const YamlNode& entry) {
  if (entry.kind == YamlNode::Kind::list) return entry.scalars();
  return mapped(split(entry.scalar(), ','),
                [](std::string_view value) { return std::string(trim(value)); });
}

}  // namespace

int64_t Ensemble::members() const {
  int64_t most = 1;
  for (const Key& key : keys) most = std::max(most, count_of(key.values));
  return most;
}

std::string Ensemble::to_yaml() const {
  std::string text = fmt::format("ensemble:\n  version: {}\n", kEnsembleVersion);
  if (!evidence.empty()) text += fmt::format("  evidence: {}\n", yaml_scalar(evidence));
  if (!tied.empty()) text += fmt::format("  tied: [{}]\n", join(tied, ", "));
  text += "  members:\n";
  for (const Key& key : keys)
    text += fmt::format("    {}: {}\n", key.name, yaml_scalar(join(key.values, ", ")));
  return text;
}

Ensemble parse_ensemble(const YamlNode& section) {
  section.check_version(kEnsembleVersion, "ensemble");
  section.allow_only({"version", "evidence", "tied", "members"});
  Ensemble ensemble;
  if (const YamlNode* evidence = section.find("evidence"))
    ensemble.evidence = as_utf8(evidence->scalar());
  const YamlNode& members = section.required("members");
  if (count_of(members.entries()) > limits::kConfigKeys)
    fail_at(members.place, "an ensemble has at most {} keys", with_commas(limits::kConfigKeys));
  for (const YamlNode& entry : members.entries())
    ensemble.keys.push_back(
        {lower(entry.key), member_values_in(members.required(entry.key)), entry.place});
  const int64_t count = ensemble.members();
  if (count < 2 || count > kMostMembers)
    fail_at(members.place, "an ensemble has 2 to {} members, not {}", with_commas(kMostMembers),
            with_commas(count));
  for (const Ensemble::Key& key : ensemble.keys) {
    if (count_of(key.values) != count && key.values.size() != 1)
      fail_at(key.place, "{} has {}, and the ensemble has {} members", quote(key.name),
              counted(count_of(key.values), "value"), count);
  }
  if (const YamlNode* tied = section.find("tied")) {
    ensemble.tied = mapped(tied->scalars(), [](const std::string& name) { return lower(name); });
    for (const std::string& name : ensemble.tied) {
      if (!any_of(ensemble.keys, [&](const Ensemble::Key& key) { return key.name == name; }))
        fail_at(tied->place, "{} is tied, but the members have no such key", quote(name));
    }
  }
  return ensemble;
}

}  // namespace npusim
