// The patterns that a CRC misses are too many to list, but its dual code has only 2^degree words, and
// MacWilliams's identity turns their weights into those of the CRC's own words.
#include "nvlsim/tools/reliability/crc_misses.h"

#include <bit>

namespace nvlsim {
namespace {

/// The CRC's divider, running with no input. Each state starts another word of the dual code.
class Divider {
 public:
  Divider(std::uint32_t polynomial, std::uint32_t state)
      : polynomial_(polynomial), degree_(static_cast<int>(std::bit_width(polynomial)) - 1), state_(state) {}

  std::uint32_t state() const { return state_; }
  int next_bit() {
    state_ <<= 1;
    const std::uint32_t bit = state_ >> degree_;
    state_ ^= bit * polynomial_;
    return static_cast<int>(bit);
  }

 private:
  std::uint32_t polynomial_;
  int degree_;
  std::uint32_t state_;
};

/// How many words of the dual code have each weight. A window slides round each of the divider's cycles.
std::vector<std::int64_t> dual_weights(std::uint32_t polynomial, int bits) {
  std::vector<std::int64_t> words(bits + 1);
  std::vector<bool> visited(std::bit_floor(polynomial));
  for (std::uint32_t start = 0; start < visited.size(); ++start) {
    if (visited[start]) continue;
    Divider tail(polynomial, start);
    Divider head = tail;
    int weight = 0;
    for (int bit = 0; bit < bits; ++bit) weight += head.next_bit();
    do {
      visited[tail.state()] = true;
      ++words[weight];
      weight += head.next_bit() - tail.next_bit();
    } while (tail.state() != start);
  }
  return words;
}

}  // namespace

std::vector<double> crc_miss_shares(std::uint32_t polynomial, int bits, int most_wrong) {
  const std::vector<std::int64_t> words = dual_weights(polynomial, bits);
  std::vector<long double> sums(most_wrong + 1);
  for (int weight = 0; weight <= bits; ++weight) {
    // Krawtchouk's polynomials, each divided by its value at 0.
    long double previous = 0;
    long double current = 1;
    for (int wrong = 0; wrong <= most_wrong; ++wrong) {
      sums[wrong] += words[weight] * current;
      const long double next = ((bits - 2 * weight) * current - wrong * previous) / (bits - wrong);
      previous = current;
      current = next;
    }
  }
  std::vector<double> shares;
  long double patterns = 1;
  for (int wrong = 0; wrong <= most_wrong; ++wrong) {
    const long double share = sums[wrong] / std::bit_floor(polynomial);
    // Less than one pattern is only rounding.
    shares.push_back(share * patterns < 0.5 || sums[wrong] < 1e-12 ? 0 : static_cast<double>(share));
    patterns = patterns * (bits - wrong) / (wrong + 1);
  }
  return shares;
}

}  // namespace nvlsim
