#include "formats/trace/statement.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/trace/line_scanner.hpp"
#include "formats/trace/trace.hpp"
#include "graph/evaluate/evaluate.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Kind = TraceStatement::Kind;

DataType data_type_named(const std::string& name) {
  const auto data = find_data_type(name);
  if (!data) fail("unknown data type {}; use one such as f32, f16 or i8", quote(name));
  return *data;
}

int64_t parse_count(LineScanner& scanner, std::string_view name, int64_t most) {
  const int64_t count = scanner.integer();
  if (count < 1 || count > most) fail("'{}' must be from 1 to {}", name, with_commas(most));
  return count;
}

TraceOperand parse_operand(LineScanner& scanner) {
  TraceOperand operand;
  operand.name = scanner.word("a name, or a type such as f32[16,3]");
  if (scanner.take('@')) operand.output = scanner.integer();
  if (!scanner.at('[')) return operand;
  const DataType data = data_type_named(operand.name);
  operand.literal = TensorType{data, scanner.integers()};
  if (scanner.at('{')) operand.values = scanner.numbers('{', '}');
  for (double& value : operand.values) value = as_element(value, data);
  return operand;
}

void parse_attribute(LineScanner& scanner, Node& node) {
  const std::string name = scanner.word("an attribute such as strides=2");
  scanner.expect('=');
  if (equal_ignoring_case(name, "precision")) {
    node.precision = parse_precision(scanner.word("a precision"));
    return;
  }
  if (equal_ignoring_case(name, "turn")) {
    node.turn = parse_count(scanner, "turn", limits::kTurns);
    return;
  }
  if (equal_ignoring_case(name, "group_size")) {
    node.group_size = scanner.integer();
    if (node.group_size < 0 || node.group_size > limits::kGroupSize)
      fail("'group_size' must be from 0 to {}", with_commas(limits::kGroupSize));
    return;
  }
  if (equal_ignoring_case(name, "stored_bits")) {
    node.stored_bits = parse_count(scanner, "stored_bits", kMostBits);
    return;
  }
  if (equal_ignoring_case(name, "scale_bits")) {
    node.coding.scale_bits = parse_count(scanner, "scale_bits", kMostBits);
    return;
  }
  if (equal_ignoring_case(name, "sparsity")) {
    node.coding.sparsity = parse_sparsity(scanner.word("a sparsity such as 2:4"));
    return;
  }
  if (equal_ignoring_case(name, "compression")) {
    node.coding.compression = parse_compression(scanner.word("a share such as 0.8"));
    return;
  }
  for (const auto& [key, field] : kBitAttributes) {
    if (!equal_ignoring_case(name, key)) continue;
    node.bits.*field = parse_count(scanner, key, kMostBits);
    return;
  }
  if (node.attributes.has(name)) fail("attribute {} is given twice", quote(name));
  if (scanner.at('[')) {
    node.attributes.set({name, scanner.numbers('[', ']')});
    return;
  }
  const std::string value = scanner.word("a value");
  const auto number = parse_any_real(value);
  node.attributes.set(number ? Attribute(name, std::vector{*number}) : Attribute(name, value));
}

void parse_node(LineScanner& scanner, TraceStatement& statement) {
  constexpr int64_t most_attributes = 32;
  statement.node.name = statement.name;
  statement.type = scanner.word("an operator");
  scanner.expect('(');
  do {
    if (count_of(statement.operands) == limits::kOperands)
      fail("more inputs than the limit of {}", with_commas(limits::kOperands));
    statement.operands.push_back(parse_operand(scanner));
  } while (scanner.take(','));
  scanner.expect(')');
  for (int64_t count = 0; !scanner.at_end() && !scanner.take_arrow(); ++count) {
    if (count == most_attributes) fail("more than {} attributes", most_attributes);
    parse_attribute(scanner, statement.node);
  }
  while (!scanner.at_end()) {
    if (count_of(statement.stated_shapes) == limits::kOperands)
      fail("more outputs than the limit of {}", with_commas(limits::kOperands));
    statement.stated_types.push_back(
        scanner.at('[')
            ? std::nullopt
            : std::optional(data_type_named(scanner.word("a shape such as [1,16,56,56]"))));
    statement.stated_shapes.push_back(scanner.integers());
    scanner.take(',');
  }
}

void parse_declaration(LineScanner& scanner, TraceStatement& statement) {
  const std::string keyword = lower(statement.name);
  if (keyword == "independent") {
    statement.kind = Kind::independent;
  } else if (keyword == "batch") {
    statement.kind = Kind::batch;
    statement.batch = scanner.integer();
  } else if (keyword == "frames") {
    statement.kind = Kind::frames;
    statement.batch = parse_count(scanner, "frames", limits::kBatch);
  } else if (keyword == "name") {
    statement.kind = Kind::name;
    statement.name = scanner.word("a name");
  } else if (keyword == "repeat" || keyword == "loop") {
    statement.kind = Kind::repeat;
    statement.name = keyword;
    statement.batch = parse_count(scanner, keyword, limits::kRepetitions);
  } else if (keyword == "end") {
    statement.kind = Kind::end;
  } else if (keyword == "input" || keyword == "state" || keyword == "const") {
    statement.kind = keyword == "const" ? Kind::constant : Kind::input;
    statement.is_state = keyword == "state";
    statement.name = scanner.word("a name");
    statement.operands = {parse_operand(scanner)};
    if (!statement.operands[0].literal) fail("expected a type such as f32[1,3,224,224]");
  } else if (keyword == "kernel") {
    statement.kind = Kind::kernel;
    statement.name = scanner.word("an operator's name");
    if (!scanner.at('{'))
      fail("expected a description such as {{outputs: same, per_output: {{alu: 10}}}}");
    statement.node.kernel = parse_kernel(statement.name, scanner.take_rest());
  } else if (keyword == "output" || keyword == "keep") {
    statement.kind = Kind::output;
    statement.is_state = keyword == "keep";
    TraceOperand operand = parse_operand(scanner);
    statement.name = operand.name;
    statement.operands = {scanner.take('=') ? parse_operand(scanner) : operand};
  } else {
    fail(
        "expected 'NAME = Operator(...)' or a declaration, but found {}{}", quote(statement.name),
        did_you_mean(keyword, {"input", "output", "const", "name", "batch", "frames", "independent",
                               "kernel", "state", "keep", "repeat", "loop", "end"}));
  }
}

void parse_version(LineScanner& scanner) {
  if (scanner.at('(') || !equal_ignoring_case(scanner.word("a version line"), kTraceMagic)) {
    fail("a trace must begin with '{} {}'", kTraceMagic, kTraceVersion);
  }
  const int64_t version = scanner.integer();
  if (version != kTraceVersion) {
    fail("this is trace version {}, and this release reads version {}", version, kTraceVersion);
  }
}

TraceStatement parse_statement(LineScanner& scanner, int64_t line) {
  TraceStatement statement;
  statement.line = line;
  statement.name = scanner.word("a name");
  if (scanner.take('=')) {
    parse_node(scanner, statement);
  } else {
    parse_declaration(scanner, statement);
  }
  return statement;
}

/// Each `repeat`, `loop` and `end` begins another block. A repetition's id is its line.
void number_blocks(std::vector<TraceStatement>& statements, const std::string& file) {
  Block block;
  for (TraceStatement& statement : statements) {
    const auto place = [&] { return line_of(file, statement.line); };
    if (statement.kind == Kind::repeat) {
      if (count_of(block.nest) == limits::kNesting)
        fail_at(place(), "blocks nest deeper than the limit of {}", limits::kNesting);
      block.nest.push_back({statement.line, statement.batch, statement.name == "loop"});
      block.times *= statement.batch;
      if (block.times > limits::kRepetitions)
        fail_at(place(), "with those around it, this block runs more often than the limit of {}",
                with_commas(limits::kRepetitions));
      ++block.number;
    } else if (statement.kind == Kind::end) {
      if (block.nest.empty()) fail_at(place(), "this 'end' has no 'repeat' or 'loop'");
      block.times /= block.nest.back().times;
      block.nest.pop_back();
      ++block.number;
    }
    statement.node.block = block;
  }
  if (!block.nest.empty())
    fail_at(line_of(file, block.nest.back().id), "this '{}' has no 'end'",
            block.nest.back().is_a_loop ? "loop" : "repeat");
}

/// Titles may stand above the version line, but no statement may.
bool is_title(std::string_view line) {
  const std::string text = lower(trim(line));
  return !starts_with(text, kTraceMagic) && text.find_first_of("=[") == std::string::npos;
}

}  // namespace

std::vector<TraceStatement> parse_statements(std::string_view text, const std::string& file) {
  std::vector<TraceStatement> statements;
  statements.reserve(std::min<int64_t>(std::count(text.begin(), text.end(), '\n'), 4096));
  bool has_version = false;
  int64_t operators = 0;
  int64_t operands = 0;
  int64_t kernel_bytes = 0;
  for (int64_t line = 1; !text.empty(); ++line) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(content.size() + 1, text.size()));
    LineScanner scanner(content);
    if (scanner.at_end() || (!has_version && is_title(content))) continue;
    try {
      if (has_version) {
        statements.push_back(parse_statement(scanner, line));
        operators += statements.back().kind == Kind::node ? 1 : 0;
        operands +=
            count_of(statements.back().operands) + count_of(statements.back().stated_shapes);
        kernel_bytes += statements.back().kind == Kind::kernel ? count_of(content) : 0;
        if (kernel_bytes > 4 * limits::kConfigFileBytes)
          fail("the kernel lines are past the limit of {}",
               to_text(Bytes(4 * limits::kConfigFileBytes)));
        if (operands > limits::kAllOperands)
          fail("all operators together have more inputs and outputs than the limit of {}",
               with_commas(limits::kAllOperands));
      } else {
        parse_version(scanner);
        has_version = true;
      }
      scanner.expect_end();
      if (operators > limits::kOperators || count_of(statements) > 4 * limits::kOperators) {
        fail("the graph is past the limit of {} operators", with_commas(limits::kOperators));
      }
    } catch (const InputError& error) {
      throw InputError(error.diagnostic().at(line_of(file, line)));
    }
  }
  if (!has_version)
    fail_at(line_of(file, 1), "a trace must begin with '{} {}'", kTraceMagic, kTraceVersion);
  number_blocks(statements, file);
  return statements;
}

}  // namespace npusim
