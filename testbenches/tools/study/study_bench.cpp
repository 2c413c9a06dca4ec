#include "tools/study/study_bench.h"

namespace nvlsim::test {

std::vector<Cells> parse_csv(const std::string& text) {
  std::vector<std::vector<std::string>> lines{{""}};
  bool quoted = false;
  char previous = 0;
  for (const char c : text) {
    if (c == '"') {
      if (!quoted && previous == '"') lines.back().back() += c;
      quoted = !quoted;
    } else if (!quoted && c == '\n') {
      lines.push_back({""});
    } else if (!quoted && c == ',') {
      lines.back().emplace_back();
    } else {
      lines.back().back() += c;
    }
    previous = c;
  }
  std::vector<Cells> rows;
  for (std::size_t line = 1; line + 1 < lines.size(); ++line) {
    Cells& row = rows.emplace_back();
    for (std::size_t n = 0; n < lines[line].size(); ++n) row[lines[0].at(n)] = lines[line][n];
    EXPECT_EQ(row.size(), lines[0].size());
  }
  return rows;
}

std::vector<std::string> column(const std::vector<Cells>& rows, const std::string& name) {
  std::vector<std::string> cells(rows.size());
  for (std::size_t n = 0; n < rows.size(); ++n) cells[n] = rows[n].at(name);
  return cells;
}

ProgramExit StudyBench::sweep(std::string_view study, const std::string& options) const {
  folder.write("study.toml", study);
  return shell("nvlsim sweep study.toml " + options);
}

std::vector<Cells> StudyBench::table(std::string_view study) const {
  const ProgramExit ended = sweep(study);
  EXPECT_EQ(ended.status, 0) << ended.errors;
  return parse_csv(ended.output);
}

}  // namespace nvlsim::test
