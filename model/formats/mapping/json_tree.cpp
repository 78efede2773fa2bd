#include "formats/mapping/json_tree.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

class JsonTreeBuilder : public nlohmann::json::json_sax_t {
 public:
  JsonTreeBuilder(const std::string& text, const std::string& path,
                  const std::vector<std::string>& skipped)
      : text_(text), path_(path), skipped_(skipped), stream_(text) {}

  YamlNode build() && {
    open_.emplace_back();
    nlohmann::json::sax_parse(stream_, this);
    return std::move(open_[0].children.at(0));
  }

  bool null() override { return add(Kind::empty); }
  bool boolean(bool value) override { return add(Kind::scalar, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add(Kind::scalar, std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add(Kind::scalar, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override {
    return add(Kind::scalar, text);
  }
  bool string(std::string& text) override { return add(Kind::scalar, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(std::string& name) override {
    key_ = name;
    return true;
  }
  bool start_object(size_t /*size*/) override { return open(Kind::section); }
  bool end_object() override { return close(); }
  bool start_array(size_t /*size*/) override { return open(Kind::list); }
  bool end_array() override { return close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr size_t longest = 200;
    const std::string_view cause = error.what();
    fail_at(place(), "not valid JSON: {}", printable(cause.substr(cause.find("] ") + 2, longest)));
  }

 private:
  using Kind = YamlNode::Kind;

  /// The line of the last character but one that was read, as the parser looks one ahead.
  std::string place() {
    const int64_t read = count_of(text_) - std::max<int64_t>(stream_.rdbuf()->in_avail(), 0) - 1;
    for (; counted_ < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_of(path_, line_);
  }

  YamlNode node_of(Kind kind, const std::string& text) {
    constexpr int64_t most_values = 20 * limits::kOperators;
    if (++values_ > most_values) fail_at(place(), "more than {} values", with_commas(most_values));
    constexpr size_t longest_key = 100;
    const YamlNode& parent = open_.back();
    const std::string& key = parent.kind == Kind::list ? parent.key : key_;
    return {kind, key.substr(0, longest_key), place(), text, {}};
  }

  bool add(Kind kind, const std::string& text = "") {
    if (skipped_levels_ == 0) open_.back().children.push_back(node_of(kind, text));
    return true;
  }

  bool open(Kind kind) {
    // The document, the top section, one of its lists, and a record in that.
    constexpr size_t in_a_record = 4;
    if (skipped_levels_ > 0 || (open_.size() == in_a_record && contains(skipped_, key_))) {
      add(kind);
      ++skipped_levels_;
      return true;
    }
    if (count_of(open_) > limits::kNesting)
      fail_at(place(), "values are nested past the limit of {} levels", limits::kNesting);
    open_.push_back(node_of(kind, ""));
    return true;
  }

  bool close() {
    if (skipped_levels_ > 0) {
      --skipped_levels_;
      return true;
    }
    YamlNode closed = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(closed));
    return true;
  }

  const std::string& text_;
  const std::string& path_;
  const std::vector<std::string>& skipped_;
  std::istringstream stream_;
  std::vector<YamlNode> open_;
  std::string key_;
  int64_t skipped_levels_ = 0;
  int64_t values_ = 0;
  int64_t counted_ = 0;  ///< Characters whose line ends are in `line_`.
  int64_t line_ = 1;
};

}  // namespace

YamlNode parse_json_tree(const std::string& text, const std::string& path,
                         const std::vector<std::string>& skipped) {
  return JsonTreeBuilder(text, path, skipped).build();
}

}  // namespace npusim
