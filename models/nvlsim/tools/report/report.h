// Saved results, sweeps and campaigns in, one page out.
//
//   write_file("report.html", to_html(report::make_page({"healthy.json", "noisy.json"})));
#pragma once

#include "nvlsim/tools/report/page.h"

namespace nvlsim::report {

/// Throws InputError, naming the file.
Page make_page(const std::vector<std::string>& paths);

}  // namespace nvlsim::report
