#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {

/// Runs the built program from the project's root.
class Program : public testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string err;

    nlohmann::json json() const { return nlohmann::json::parse(out); }
  };

  /// `before` is shell text in front of the program.
  Outcome call(const std::string& arguments, const std::string& before = "") const {
    const int status =
        std::system(fmt::format("cd {}; ({} {} {}) >{} 2>{}", shell_word(shipped("")), before,
                                shell_word(PROGRAM), arguments, shell_word(folder.path("out")),
                                shell_word(folder.path("err")))
                        .c_str());
    return {WEXITSTATUS(status), folder.read("out"), folder.read("err")};
  }

  void expect_refusal(const std::string& arguments, int status, const std::string& message) const {
    const Outcome outcome = call(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(outcome.out, "");
  }

  ScratchFolder folder;
};

}  // namespace npusim
