#pragma once

#include <nlohmann/json.hpp>

#include "support/program.h"

namespace nvlsim::test {

/// For tests that read a run's JSON as a user's script would.
class JsonRun : public ProgramBench {
 protected:
  using Json = nlohmann::json;

  Json run(const std::string& arguments) const {
    const ProgramExit exit = nvlsim(arguments + " --json");
    EXPECT_LE(exit.status, 1) << arguments << '\n' << exit.errors;
    return Json::parse(exit.output);
  }
  /// The message of a run that has to be refused.
  std::string refusal_of(const std::string& arguments) const {
    const ProgramExit exit = nvlsim(arguments);
    EXPECT_EQ(exit.status, 2) << arguments;
    return exit.errors;
  }

  static Json port(const Json& result, std::string_view id) {
    for (const Json& each : result.at("ports")) {
      if (each.at("id") == id) return each;
    }
    throw std::out_of_range(std::string(id));
  }
  static double truth(const Json& result, std::string_view id, const std::string& count) {
    return port(result, id).at("truth").at(count);
  }
  static bool is_intact(const Json& result) {
    return result.at("status") == "completed" &&
           result.at("integrity") == Json{{"lost", 0}, {"duplicated", 0}, {"reordered", 0}, {"corrupted", 0}};
  }
};

}  // namespace nvlsim::test
