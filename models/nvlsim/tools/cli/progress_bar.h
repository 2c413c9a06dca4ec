#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

namespace nvlsim {

/// Appears on standard error once a run has taken a while. A terminal gets one line that is redrawn, and a
/// log file a new line now and then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  void show(double share) {
    const double elapsed_s =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
    if (elapsed_s < next_s_) return;
    next_s_ = elapsed_s + (on_terminal_ ? 0.2 : 10);
    share = std::clamp(share, 0.0, 1.0);
    const std::string left =
        share > 0.01 ? fmt::format(", about {:.0f} s left", elapsed_s * (1 - share) / share) : "";
    const std::string done(static_cast<std::size_t>(share * kWidth), '#');
    std::fprintf(stderr, "%s%s", fmt::format("[{:.<{}}] {:3.0f}%{}", done, kWidth, 100 * share, left).c_str(),
                 on_terminal_ ? "\x1b[K\r" : "\n");
  }

 private:
  static constexpr int kWidth = 30;

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double next_s_ = on_terminal_ ? 1 : 5;
};

}  // namespace nvlsim
