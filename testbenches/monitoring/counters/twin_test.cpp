// Round trips with harder faults: bursts, two at once, both directions, flaps and dead switches.
#include <cmath>
#include <cstdlib>
#include <set>

#include "monitoring/counters/counter_bench.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/monitoring/diagnosis/fleet_diagnosis.h"

namespace nvlsim::test {
namespace {

struct TrueCause {
  std::string place;
  LinkCondition condition;
  double ber = 0;
  double burst = 0;
};

struct HardTrial {
  Rig rig;
  std::vector<TrueCause> causes;
  int generation = 0;
};

double between(Random& random, double least, double most) {
  return least * std::pow(most / least, random.uniform());
}

void add_noise(HardTrial& trial, const std::string& direction, Random& random) {
  const double burst = random.chance(0.5) ? 0.9 * random.uniform() : 0;
  const double ber = trial.generation == 5   ? between(random, 1e-6, 1.2e-3)
                     : trial.generation == 4 ? between(random, 1e-5, 5e-4)
                                             : between(random, 1e-9, 1e-5);
  // The histogram counts from training on, and --elapsed from the job's start.
  const char* from = trial.generation == 5 ? "boot" : "0";
  trial.rig.faults +=
      fault("ber", direction, fmt::format("ber = {}\nburst = {}\nat = '{}'", ber, burst, from));
  trial.causes.push_back({direction, LinkCondition::Noisy, ber, burst});
}

void add_cause(HardTrial& trial, const std::string& link, Random& random) {
  const std::uint64_t kind = random.below(5);
  if (kind == 0) {
    trial.rig.faults +=
        fault("link_down", link,
              fmt::format("duration = '5us'\nuntil = '1s'\nmtbf = '{}us'", 200 + random.below(1000)));
    trial.causes.push_back({link, LinkCondition::Flapping});
  } else if (kind == 1) {
    trial.rig.faults += fault("link_down", link, "at = 'boot'");
    trial.causes.push_back({link, LinkCondition::Down});
  } else {
    add_noise(trial, link + ".rx", random);
    if (kind == 2) add_noise(trial, link + ".tx", random);
  }
}

HardTrial draw_trial(std::uint64_t seed) {
  Random random(seed, "hard trial");
  const std::uint64_t which = random.below(3);
  HardTrial trial{.rig = {.system = std::array{"hgx-a100", "hgx-h100", "hgx-b200"}[which],
                          .fidelity = Fidelity::Flow,
                          .seed = seed},
                  .generation = static_cast<int>(3 + which)};
  if (random.chance(0.15)) {
    const std::string chip = fmt::format("switch{}", random.below(2));
    trial.rig.faults = fault("switch_down", chip, "at = 'boot'");
    trial.causes.push_back({chip, LinkCondition::Down});
    return trial;
  }
  add_cause(trial, fmt::format("gpu{}.link{}", random.below(4), random.below(12)), random);
  if (random.chance(0.4))
    add_cause(trial, fmt::format("gpu{}.link{}", 4 + random.below(4), random.below(12)), random);
  return trial;
}

Result all_reduce_on(const Rig& rig) {
  return run_collective(rig, {.kind = CollectiveKind::AllReduce, .bytes = 2LL << 30});
}

Diagnosis diagnosis_from_text(const Result& result, Time elapsed) {
  const std::string text =
      smi_text(snapshot_at_end(result),
               {SmiView::Status, SmiView::Remote, SmiView::Errors, SmiView::LaneErrors, SmiView::Raw});
  return diagnose_hosts(hosts_in_text(text, "paste"), {.elapsed = elapsed});
}

const SuspectLink* suspect_for(const TrueCause& cause, const Diagnosis& diagnosis) {
  const auto found = std::ranges::find_if(diagnosis.suspects, [&](const SuspectLink& each) {
    return each.condition == cause.condition && (each.place() + ".").starts_with(cause.place + ".");
  });
  return found == diagnosis.suspects.end() ? nullptr : &*found;
}

struct Tally {
  int trials = 0;
  int hits = 0;

  bool add(bool is_hit) {
    ++trials;
    hits += is_hit ? 1 : 0;
    return is_hit;
  }
  /// Within two standard deviations of 95%, or above.
  bool is_as_claimed() const { return trials > 0 && hits >= 0.95 * trials - 2 * std::sqrt(0.0475 * trials); }
};

bool holds(const Estimate& estimate, double truth) {
  return estimate.low <= truth && truth <= estimate.high.value_or(1);
}

class HardRoundTrip : public testing::Test {
 protected:
  void play(const HardTrial& trial) {
    const Result sick = all_reduce_on(trial.rig);
    if (sick.failure) return;
    const Diagnosis diagnosis = diagnosis_from_text(sick, sick.sim_time + 2 * kMicrosecond);
    const auto count = [&](Tally& tally, bool is_hit, std::string_view what) {
      if (!tally.add(is_hit))
        fmt::print("{} on {} with seed {}:\n{}{}", what, trial.rig.system, trial.rig.seed, trial.rig.faults,
                   summarize(diagnosis));
    };
    std::vector<TrueCause> shown = trial.causes;
    // Corrected errors on the way out are counted by the switch alone, and a few resends may be of lost ACKs.
    std::erase_if(shown, [&](const TrueCause& cause) {
      if (!cause.place.ends_with(".tx") || suspect_for(cause, diagnosis) != nullptr) return false;
      const PortCounts& sender = truth(sick, cause.place.substr(0, cause.place.rfind('.')));
      return sender.replays_tx + sender.plr_retries == 0;
    });
    count(placed,
          diagnosis.suspects.size() == shown.size() &&
              std::ranges::all_of(shown, [&](const TrueCause& each) { return suspect_for(each, diagnosis); }),
          "wrong");
    Rig twin_rig = trial.rig;
    twin_rig.faults = diagnosis.fault_file;
    twin_rig.seed += 1000;
    const Result twin = all_reduce_on(twin_rig);
    count(slowdowns, !twin.failure && std::abs(in_units(twin.sim_time, sick.sim_time) - 1) < 0.05,
          "slowdown");
    for (const TrueCause& cause : shown) {
      const SuspectLink* suspect = suspect_for(cause, diagnosis);
      if (suspect == nullptr || !suspect->ber) continue;
      count(rates, holds(*suspect->ber, cause.ber), "BER");
      if (!suspect->burst || trial.generation < 5) continue;
      count(bursts, holds(*suspect->burst, cause.burst), "burst");
      // Where the counters determine the rate, and a long run can count it.
      const Estimate rate = *suspect->uncorrectable_per_s;
      if (!rate.high || *rate.high > 9 * rate.low) continue;
      const auto lost_in = [&](Rig rig) {
        rig.fidelity = Fidelity::Packet;
        return static_cast<double>(
            truth(run_traffic(rig, idle_for(2000 * kHour)), suspect->port->text()).fec_uncorrectable);
      };
      const double lost = lost_in(trial.rig);
      if (lost >= 20)
        count(uncorrectables, std::abs(std::log(lost_in(twin_rig) / lost)) < std::log(3), "lost");
    }
  }

  Tally placed;
  Tally rates;
  Tally bursts;
  Tally slowdowns;
  Tally uncorrectables;
};

/// NVLSIM_TRIALS asks for more.
TEST_F(HardRoundTrip, FindsEachCauseAndBuildsATwinThatBehavesAlike) {
  const char* wanted = std::getenv("NVLSIM_TRIALS");
  for (int seed = 1; seed <= (wanted == nullptr ? 60 : std::atoi(wanted)); ++seed) play(draw_trial(seed));
  for (const auto& [name, tally] :
       {std::pair("place and kind", placed),
        {"BER within its interval", rates},
        {"burst within its interval", bursts},
        {"twin's time within 5%", slowdowns},
        {"twin's uncorrectable codewords within a factor of 3", uncorrectables}}) {
    fmt::print("{}: {} of {}\n", name, tally.hits, tally.trials);
    EXPECT_TRUE(tally.is_as_claimed()) << name;
  }
}

TEST(HistogramFit, PredictsUncorrectableCodewordsLongBeforeTheFirst) {
  for (const auto& [ber, burst] :
       {std::pair(1e-5, 0.9), {4e-4, 0.75}, {3e-4, 0.3}, {2e-4, 0.0}, {1e-7, 0.9}}) {
    const Rig rig{
        "hgx-b200",
        {},
        fault("ber", "gpu2.link5.rx", fmt::format("ber = {}\nburst = {}\nat = 'boot'", ber, burst))};
    constexpr Time kLong = 2000 * kHour;
    const auto lost =
        static_cast<double>(truth(run_traffic(rig, idle_for(kLong)), "gpu2.link5").fec_uncorrectable);
    ASSERT_GT(lost, 20) << ber;
    const double per_s = lost / in_units(kLong, kSecond);
    // A hundredth of the time to the first.
    const Time brief = std::llround(std::min(0.01 / per_s, 60.0) * kSecond);
    const Result result = run_traffic(rig, idle_for(brief));
    ASSERT_EQ(truth(result, "gpu2.link5").fec_uncorrectable, 0);
    const double predicted = diagnosis_from_text(result, brief).suspects.at(0).uncorrectable_per_s->likeliest;
    fmt::print("BER {}, burst {}: {:.3g} a second from {:.3g} s, against {:.3g}\n", ber, burst, predicted,
               in_units(brief, kSecond), per_s);
    EXPECT_THAT(predicted / per_s, testing::AllOf(testing::Gt(1.0 / 3), testing::Lt(3)));
  }
}

}  // namespace
}  // namespace nvlsim::test
