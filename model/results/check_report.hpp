#pragma once

#include "core/errors.hpp"
#include "results/result.hpp"

namespace npusim {

enum class Verdict { native, absorbed, rewritable, host_only };
enum class Severity { warning, error };

struct OperatorVerdict {
  std::string name;
  std::string type;
  Verdict verdict = Verdict::native;
  std::string reason;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::error;
  std::string operator_name;
  std::string message;
  std::string workaround;
  bool rewritable = false;  ///< --rewrite applies the workaround.
};

/// The finding for a workload that the machine refuses as a whole.
Finding finding_of(const CannotRun& refusal);

/// What a machine's compiler would make of a workload.
struct CheckReport {
  std::string machine;
  std::string workload;
  std::vector<OperatorVerdict> operators;
  int64_t hardware_layers = 0;
  std::vector<Finding> findings;
  std::vector<Table> tables;

  int64_t count(Severity severity) const;
};

/// Findings that differ only in their operator stand together. `every_operator` adds the verdicts.
std::string to_text(const CheckReport& report, bool every_operator);
std::string to_json(const CheckReport& report);
/// One row a finding.
std::string to_csv(const CheckReport& report);

}  // namespace npusim
