// A study's CSV after a visit to a spreadsheet.
#include <fmt/core.h>

#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/csv_rows.h"
#include "nvlsim/tools/report/report.h"
#include "nvlsim/tools/report/study_table.h"
#include "support/program.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

class SavedStudy : public ProgramBench {
 protected:
  using Rows = std::vector<std::vector<std::string>>;

  Rows rows_of(const std::string& command, const std::string& study) const {
    folder.write("study.toml", study);
    EXPECT_EQ(nvlsim(command + " study.toml --out written.csv").status, 0);
    const std::string text = file("written.csv");
    Rows rows;
    for (CsvRows csv{text}; !csv.rest.empty();) rows.push_back(csv.take_row());
    return rows;
  }

  static std::string saved(const Rows& rows, const std::string& separator) {
    std::string text;
    for (const std::vector<std::string>& row : rows)
      text += '"' + join(row, '"' + separator + '"') + "\"\r\n";
    return text;
  }

  std::string report_of(const std::string& text) const {
    return to_html(report::make_page({folder.write("table.csv", text)}));
  }

  void expect_same_report_in_any_order(Rows rows) const {
    const std::string written = report_of(file("written.csv"));
    for (std::vector<std::string>& row : rows)
      row.push_back(&row == rows.data() ? "my notes" : "fine, " + row[0]);
    Random random(1, "columns");
    for (int shuffle = 0; shuffle < 8; ++shuffle) {
      for (std::uint32_t column = 1; column < rows[0].size(); ++column) {
        const std::uint32_t other = random.below(column + 1);
        for (std::vector<std::string>& row : rows) std::swap(row[column], row[other]);
      }
      EXPECT_TRUE(report_of(saved(rows, ",")) == written) << join(rows[0], ",");
    }
    EXPECT_TRUE(report_of("sep=;\r\nMy study;;\r\n\r\n" + saved(rows, ";")) == written);
    EXPECT_TRUE(report_of("```csv\n" + saved(rows, ",") + "```\n") == written);
    std::string unicode_text = "\xff\xfe";
    for (const char c : saved(rows, "\t")) unicode_text += {c, '\0'};
    EXPECT_TRUE(report_of(unicode_text) == written);
  }
};

const std::string kBerFault = "\n[[fault]]\nkind = 'ber'\ntarget = 'gpu0.link0.rx'\nber = 1e-6";

TEST_F(SavedStudy, ASweepsColumnsAreFoundByName) {
  expect_same_report_in_any_order(rows_of("sweep",
                                          "system = 'pair'\n[vary]\n'fault.ber' = [1e-6, "
                                          "1e-5]\n'link.latency' = ['50ns', '1us']\nb = ['1K', '4K']\n"
                                          "command = ['bench sendrecv', 'bench all_reduce']" +
                                              kBerFault));
}

TEST_F(SavedStudy, SoIsTheKeyOfASearch) {
  const Rows rows = rows_of(
      "sweep",
      "command = 'bench sendrecv -b 1K'\nsystem = 'pair'\nvary.'fault.ber' = [1e-9, 1e-8]\n"
      "[search]\nkey = 'link.latency'\nvalues = ['1us', '50ns']\nmeasure = 'sim_time_us'\nat_most = '101%'" +
          kBerFault);
  EXPECT_EQ(report::StudyTable(file("written.csv")).searched_key(), "link.latency");
  expect_same_report_in_any_order(rows);
}

TEST_F(SavedStudy, SoAreACampaignsColumns) {
  expect_same_report_in_any_order(rows_of(
      "campaign",
      "command = 'bench sendrecv -b 1K'\nsystem = 'pair'\nseeds = 2\nvary.'link.latency' = ['50ns', '1us']" +
          kBerFault));
}

TEST(StudyStatus, IsReadInAnyLetterCaseAndNeverGuessed) {
  const std::string head = "status,seed,sim_time_us,rerun\n";
  EXPECT_EQ(report::StudyTable(head + "Completed,1,5,").cell(0, "status"), "completed");
  EXPECT_THAT(refusal([&] { report::StudyTable(head + ",,us,"); }),
              testing::HasSubstr("line 2: unknown status"));
}

TEST(OlderStudyTable, HasItsSearchedKeyLastAndZerosThatNobodyMeasured) {
  const report::StudyTable table(
      "point,fault.ber,link.latency,seed,status,target_met,fidelity_used,sim_time_us,corrupted,rerun\n"
      "0,1e-9,1us,1,completed,true,flow,5,0,nvlsim bench --set link.latency=1us --fault 'ber=1e-9'\n"
      "1,1e-8,1us,1,completed,true,packet,5,0,nvlsim bench --set link.latency=1us --fault 'ber=1e-8'\n");
  EXPECT_EQ(table.searched_key(), "link.latency");
  EXPECT_EQ(table.measure(0, "corrupted"), std::nullopt);
  EXPECT_EQ(table.measure(1, "corrupted"), 0);
}

}  // namespace
}  // namespace nvlsim::test
