#include "nvlsim/base/core/parameter_table.h"

#include <algorithm>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// A field that takes any value from `least` to `most`.
template <class Field, class Parsed, class Show>
ParameterField bounded(Field& field, Parsed least, Parsed most, std::string unit,
                       Parsed (*parse)(std::string_view), Show show) {
  return {std::move(unit), fmt::format("{} to {}", to_text(show(least)), to_text(show(most))),
          [&field, least, most, parse](std::string_view text) {
            const Parsed value = parse(text);
            if (value < least || value > most) return false;
            field = static_cast<Field>(value);
            return true;
          },
          [&field, show] { return ParameterValue(show(field)); }};
}

ParameterField count(int& field, std::int64_t least, std::int64_t most, std::string unit = "") {
  return bounded(field, least, most, std::move(unit), parse_integer,
                 [](std::int64_t value) { return value; });
}

ParameterField number(double& field, double least, double most, std::string unit = "") {
  return bounded(field, least, most, std::move(unit), parse_number, [](double value) { return value; });
}

ParameterField rate(double& gbytes_per_s) { return number(gbytes_per_s, 0.01, 1e6, "GB/s"); }

ParameterField time(Time& field, Time least, Time most) {
  return bounded(field, least, most, "time", parse_time, exact_time);
}

ParameterField size(std::int64_t& field, std::int64_t least, std::int64_t most) {
  return bounded(field, least, most, "bytes", parse_size, exact_size);
}

ParameterField polynomial(std::int64_t& field, std::int64_t least, std::int64_t most) {
  return bounded(field, least, most, "", parse_integer,
                 [](std::int64_t value) { return fmt::format("0x{:X}", value); });
}

std::string either(std::vector<std::string> names) {
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("{} or {}", join(names, ", "), last);
}

ParameterField power_of_two(int& field, int least, int most, std::string unit = "") {
  std::vector<std::string> names;
  for (int value = least; value <= most; value *= 2) names.push_back(std::to_string(value));
  ParameterField result = count(field, least, most, std::move(unit));
  result.range = either(names);
  result.assign = [assign = result.assign](std::string_view text) {
    const std::int64_t value = parse_integer(text);
    return (value & (value - 1)) == 0 && assign(text);
  };
  return result;
}

/// `names` lists the enumerators in their order.
template <class Enum>
ParameterField choice(Enum& field, const std::vector<std::string>& names) {
  return {"", either(names),
          [&field, names](std::string_view text) {
            field = static_cast<Enum>(choose("value", text, names));
            return true;
          },
          [&field, names] { return ParameterValue(names[static_cast<std::size_t>(field)]); }};
}

ParameterField flag(bool& field) {
  ParameterField result = choice(field, {"false", "true"});
  result.value = [&field] { return ParameterValue(field); };
  return result;
}

/// A name that the layer which owns the alternatives checks, as plug-ins can add to them.
ParameterField name(std::string& field, std::string range) {
  return {"", std::move(range),
          [&field](std::string_view text) {
            field = canonical(text);
            return true;
          },
          [&field] { return ParameterValue(field); }};
}

template <class Field>
ParameterField or_auto(Field& field, const ParameterField& plain) {
  return {plain.unit, plain.range + ", or auto",
          [&field, assign = plain.assign](std::string_view text) {
            if (lower_case(text) != "auto") return assign(text);
            field = kAuto;
            return true;
          },
          [&field, value = plain.value] { return field == kAuto ? ParameterValue("auto") : value(); }};
}

ParameterField auto_count(int& field, int least, int most, std::string unit) {
  return or_auto(field, count(field, least, most, std::move(unit)));
}

ParameterField auto_time(Time& field, Time least, Time most) {
  return or_auto(field, time(field, least, most));
}

using Table = std::vector<ParameterDeclaration>;
using enum Basis;
using enum Feature;

// clang-format off
Table declare_topology(Parameters& p) { return {
  {"topology.gpus", count(p.topology.gpus, 2, kMaxSwitchPorts), "8", Assumed, "GPUs of the crossbar and PCIe systems"},
  {"topology.links", count(p.topology.links, 1, 36), "1", Assumed, "links between the two GPUs of pair"},
  {"trunk.latency", auto_time(p.trunk_latency, kNanosecond, 10 * kMicrosecond), "auto", Assumed, "link.latency of a link between two switches; auto is link.latency", {Trunks, Simulation}},
};}

Table declare_lanes(LinkParameters& link) { return {
  {"link.protocol", choice(link.protocol, {"nvlink", "ualink", "ethernet"}), "nvlink", Assumed, "presets the framing, the retry and the code; the lanes stay those of link.generation", {NvLinkLanes}},
  {"link.generation", count(link.generation, 1, 6), "3", Published, "NVLink generation, which presets the other link keys; 6 is a projection", {NvLinkLanes}},
  {"link.lanes", power_of_two(link.lanes, 1, kMaxLanes), "4", Published, "lanes in each direction", {NvLinkLanes}},
  {"link.lane_rate_gbps", number(link.lane_rate_gbps, 5, 1000, "Gb/s"), "50", Published, "raw rate of one lane, coding included", {NvLinkLanes}},
  {"link.rated_gbps", number(link.rated_gbps, 5, 1000, "Gb/s"), "50", Assumed, "the lane rate that heat.margin_db is for, which is the generation's; loss grows with the root of the rate", {NvLinkLanes, Simulation}},
  {"link.advertised_GBps", number(link.advertised_gbytes_per_s, 0.1, 1000, "GB/s"), "25", Published, "one link's rate in one direction as data sheets give it; unless set, it follows the lanes and their rate", {NvLinkLanes, Topo}},
  {"link.pam4", flag(link.pam4), "false", Published, "two bits to a symbol, which makes a burst run over symbols", {NvLinkLanes, Errors}},
  {"link.precoding", flag(link.precoding), "false", Assumed, "turns each error burst into two errors, one at each end", {NvLinkLanes, Errors}},
  {"link.latency", time(link.latency, kNanosecond, 10 * kMicrosecond), "50ns", Assumed, "one way through the SerDes and the first metre of cable, without FEC", {NvLinkLanes, Simulation}},
  {"link.length_m", or_auto(link.length_m, number(link.length_m, 0, 2000, "m")), "auto", Assumed, "the cable, which adds latency, loss, errors and energy; auto is a metre that makes no errors", {NvLinkLanes, Simulation}},
  {"link.medium", choice(link.medium, {"copper", "optical"}), "copper", Assumed, "twinax, or fibre with a module at each end", {NvLinkLanes, Simulation}},
  {"link.retimers", count(link.retimers, 0, 8), "0", Assumed, "they cut a copper cable into equal segments, each with a margin of its own", {NvLinkLanes, Simulation}},
  {"link.ber", number(link.ber, 0, 0.5, "per bit"), "0", Assumed, "bit error rate of every healthy lane, before FEC", {NvLink}},
  {"link.error_process", name(link.error_process, "markov"), "markov", Assumed, "where the errors of a noisy lane fall; a plug-in can add others", {NvLinkLanes, Errors, Traffic}},
  {"link.crc.polynomial", polynomial(link.crc_polynomial, 0x11, 0x1FFFFFFFF), "0x3C260A7", Assumed, "with its top term, so 0x107 is an 8-bit CRC; the default has the published 25 bits and guarantees", {NvLink, Errors, Packets}},
  {"link.fec.code", choice(link.fec.code, {"none", "ecc89", "rs544", "rs272"}), "none", Published, "a (72,64) Hamming code on each lane, RS(544,514) or RS(272,258)", {NvLinkLanes}},
  {"link.fec.interleave", power_of_two(link.fec.interleave, 1, 8, "codewords"), "1", Assumed, "Reed-Solomon codewords whose symbols take turns on a lane", {NvLinkLanes, ReedSolomon}},
  {"link.fec.latency", time(link.fec.latency, 0, 10 * kMicrosecond), "0", Assumed, "decoding time of the code, if there is one, on top of the wait for a whole block", {NvLinkLanes, Fec, Simulation}},
};}

Table declare_framing(LinkParameters& link) {
  FramingParameters& framing = link.framing;
  return {
  {"link.flit_bytes", count(framing.flit_bytes, 1, 1024, "bytes"), "16", Published, "the unit on the wire; without packing, a packet takes whole ones"},
  {"link.flit_overhead_bytes", count(framing.flit_overhead_bytes, 0, 64, "bytes"), "0", Assumed, "the part of each flit that is its own header and CRC"},
  {"link.header_bytes", count(framing.header_bytes, 1, 128, "bytes"), "16", Published, "of a request"},
  {"link.response_bytes", auto_count(framing.response_bytes, 1, 128, "bytes"), "auto", Published, "the header of a response; auto is link.header_bytes"},
  {"link.address_extension_bytes", count(framing.address_extension_bytes, 0, 64, "bytes"), "16", Published, "what a header grows by when its page is not that of the last"},
  {"link.byte_enable_bytes", count(framing.byte_enable_bytes, 0, 64, "bytes"), "16", Published, "what a write of part of a sector, or of link.pad_bytes, adds"},
  {"link.pad_bytes", power_of_two(framing.pad_bytes, 16, 256, "bytes"), "16", Published, "data go in multiples of this"},
  {"link.max_payload_bytes", power_of_two(framing.max_payload_bytes, 32, 4096, "bytes"), "256", Published, "the most data in a packet; copy engines and `traffic` fill it"},
  {"link.packing", choice(framing.packing, {"none", "flit", "frame"}), "none", Published, "packets share flits, or those that wait for one target share a frame; what they share has the CRC"},
  {"link.frame.overhead_bytes", count(framing.frame.overhead_bytes, 0, 256, "bytes"), "30", Assumed, "preamble, gap, forwarding header and frame check", {Frames}},
  {"link.frame.min_bytes", count(framing.frame.min_bytes, 0, 512, "bytes"), "84", Assumed, "a shorter frame is padded to this, overhead included", {Frames}},
  {"link.frame.max_bytes", count(framing.frame.max_bytes, 64, 9216, "bytes"), "1024", Assumed, "the most that is packed into a frame", {Frames}},
  {"link.frame.data_packets", count(framing.frame.data_packets, 1, 256, "packets"), "256", Assumed, "the most packets with data in a frame; others ride along", {Frames}},
  {"link.feedback", choice(framing.feedback, {"headers", "separate"}), "headers", Published, "ACKs and credits ride in packets' headers, or only in control messages"},
  {"link.control_bytes", auto_count(framing.control_bytes, 1, 128, "bytes"), "auto", Assumed, "a message with ACKs and credits, a NACK or a marker; auto is link.header_bytes"},
  {"link.virtual_channels", auto_count(link.virtual_channels, 2, 16, ""), "auto", Assumed, "in pairs, for requests and responses; auto is what the routes need, and at least 4"},
};}

Table declare_credits(std::string_view headers, std::string_view data_flits, std::string_view sharing, CreditParameters& credits) { return {
  {headers, auto_count(credits.headers, 1, kLargestBufferFlits, "packets"), "auto", Assumed, "the same for this device's receive buffers alone; auto is link.credits.headers"},
  {data_flits, auto_count(credits.data_flits, 16, kLargestBufferFlits, "flits"), "auto", Assumed, "the same for this device's receive buffers alone; auto is link.credits.data_flits"},
  {sharing, choice(credits.sharing, {"per_vc", "shared", "auto"}), "auto", Assumed, "the same for this device's receive buffers alone; auto is link.credits.sharing", {Traffic}},
};}

Table declare_link_layer(LinkParameters& link) { return {
  {"link.replay.unit", choice(link.replay.unit, {"packet", "codeword", "flit", "frame"}), "packet", Published, "what a receiver rejects: what fails its CRC, or a codeword that the decoder gives up on"},
  {"link.replay.scheme", choice(link.replay.scheme, {"go_back_n", "selective"}), "go_back_n", Published, "resend all from the first packet that was lost, or only the lost ones"},
  {"link.replay.trigger", choice(link.replay.trigger, {"timeout", "nack", "auto"}), "auto", Assumed, "whether a receiver asks for what it has rejected; auto does, except for go-back-N after a packet's CRC", {Errors}},
  {"link.replay.reorder_flits", auto_count(link.replay.reorder_flits, 19, kLargestBufferFlits, "flits"), "auto", Assumed, "holds the packets that came after a lost one; auto is link.replay.depth_flits", {SelectiveRetry, Simulation}},
  {"link.replay.depth_flits", auto_count(link.replay.depth_flits, 19, kLargestBufferFlits, "flits"), "auto", Assumed, "replay buffer; auto is twice what an ACK round trip holds, twice that with selective retry, and at least 512", {Simulation}},
  {"link.replay.timeout", auto_time(link.replay.timeout, kNanosecond, kMillisecond), "auto", Assumed, "wait for a packet's ACK before replaying; auto is two round trips", {Errors, Simulation}},
  {"link.replay.limit", count(link.replay.limit, 1, 1000, "replays"), "4", Assumed, "replays without progress before a recovery", {Errors, Simulation}},
  {"link.replay.ack_delay", time(link.replay.ack_delay, 0, 10 * kMicrosecond), "20ns", Assumed, "wait for a header to ride in, before ACKs and credits take a flit of their own", {Simulation}},
  {"link.credits.headers", auto_count(link.credits.headers, 1, kLargestBufferFlits, "packets"), "auto", Assumed, "receive buffer for each virtual channel; auto is twice what the credit loop holds", {Simulation}},
  {"link.credits.data_flits", auto_count(link.credits.data_flits, 16, kLargestBufferFlits, "flits"), "auto", Assumed, "receive buffer for each virtual channel; auto is twice what the credit loop holds", {Simulation}},
  {"link.credits.sharing", choice(link.credits.sharing, {"per_vc", "shared"}), "per_vc", Assumed, "shared pools the channels' buffers, and reserves one packet for each", {Traffic}},
};}

Table declare_training(LinkParameters& link) {
  TrainingParameters& training = link.training;
  return {
  {"link.on_lane_failure", choice(link.on_lane_failure, {"reduce_width", "link_down"}), "reduce_width", Assumed, "retrain on the lanes that are left, or give the link up", {Errors}},
  {"link.training.states", choice(training.states, {"classic", "phy_manager"}), "classic", Published, "the state table: that of generations 1 to 4, or that of generation 5"},
  {"link.training.detect_time", time(training.detect_time, kMicrosecond, kSecond), "5ms", Assumed, "from OFF until the receiver has found its partner"},
  {"link.training.detect_timeout", time(training.detect_timeout, 10 * kMicrosecond, 100 * kSecond), "70ms", Published, "limit on each step of detection and negotiation", {Errors}},
  {"link.training.lock_time", time(training.lock_time, kMicrosecond, 10 * kSecond), "500ms", Assumed, "equalising and locking the lanes at high speed"},
  {"link.training.lock_timeout", time(training.lock_timeout, 10 * kMicrosecond, 100 * kSecond), "7s", Published, "limit on reaching high speed", {Errors}},
  {"link.training.recovery_time", time(training.recovery_time, kMicrosecond, kSecond), "100us", Assumed, "locking the lanes again in a recovery", {Relocking}},
  {"link.training.lock_loss_time", time(training.lock_loss_time, kNanosecond, kSecond), "1us", Assumed, "from a lane's last edge until its receiver reports the loss", {Errors}},
  {"link.training.retries", count(training.retries, 0, 100), "7", Published, "further attempts after training has timed out", {Errors}},
  {"link.training.recovery_limit", count(training.recovery_limit, 1, 1000, "recoveries"), "3", Assumed, "recoveries in a row without progress before FAULT", {Errors}},
  {"link.training.rate_steps", count(training.rate_steps, 1, 3), "2", Assumed, "rates that can be negotiated, each half of the one before", {Errors}},
  {"link.training.deskew_ui", count(training.deskew_ui, 0, 255, "bit times"), "64", Assumed, "the most skew between lanes that a receiver can take out", {Errors}},
  {"link.power.when_idle", choice(link.power.when_idle, {"stay_active", "single_lane", "sleep"}), "stay_active", Assumed, "the low-power state that an idle link enters"},
  {"link.power.idle_threshold", time(link.power.idle_threshold, 10 * kMicrosecond, 10 * kSecond), "51.1ms", Published, "idle time before the low-power state", {LowPower}},
  {"link.power.wake_time", time(link.power.wake_time, kMicrosecond, kSecond), "100us", Assumed, "locking the lanes again after the low-power state", {Relocking}},
  {"link.monitor.errors", count(link.monitor.errors, 0, 1'000'000'000, "errors"), "0", Assumed, "failed CRCs or rejected codewords in one window that raise an alarm; 0 turns the monitor off", {Errors}},
  {"link.monitor.window", time(link.monitor.window, 10 * kMicrosecond, kHour), "1s", Assumed, "the error-rate monitor's windows, which lie back to back", {ErrorMonitor, Errors}},
  {"link.monitor.action", choice(link.monitor.action, {"report", "recover", "link_down"}), "report", Published, "what an alarm does beside being logged", {ErrorMonitor, Errors}},
};}

Table declare_channel(ChannelParameters& channel) { return {
  {"channel.package_db", number(channel.package_db, 0, 30, "dB"), "5", Assumed, "margin lost in the packages, boards and connectors of one segment, at link.rated_gbps"},
  {"channel.copper_ns_per_m", number(channel.copper_ns_per_m, 3, 10, "ns/m"), "4.6", Assumed, "in twinax"},
  {"channel.retimer_latency", time(channel.retimer_latency, 0, kMicrosecond), "10ns", Assumed, "what each retimer adds", {Retimers}},
  {"channel.module_db", number(channel.module_db, 0, 30, "dB"), "6", Assumed, "margin lost in a pair of optical modules, which are built for their rate", {Optics}},
  {"channel.module_latency", time(channel.module_latency, 0, kMicrosecond), "20ns", Assumed, "what a pair of optical modules adds", {Optics}},
  {"channel.fiber_db_per_km", number(channel.fiber_db_per_km, 0, 100, "dB/km"), "1", Assumed, "margin lost in the fibre", {Optics}},
  {"channel.fiber_ns_per_m", number(channel.fiber_ns_per_m, 3, 10, "ns/m"), "4.96", Assumed, "in fibre", {Optics}},
};}

Table declare_energy(EnergyParameters& energy) { return {
  {"energy.lane_pJ_per_bit", number(energy.lane_pj_per_bit, 0, 100, "pJ/bit"), "4", Assumed, "the SerDes at both ends of a segment, for each bit on a lane that is on, busy or idle"},
  {"energy.loss_pJ_per_bit_db", number(energy.loss_pj_per_bit_db, 0, 10, "pJ/bit/dB"), "0.15", Assumed, "what equalising adds for each dB of loss beyond that of a metre at link.rated_gbps", {Channel}},
  {"energy.fec_pJ_per_bit", number(energy.fec_pj_per_bit, 0, 100, "pJ/bit"), "0.5", Assumed, "RS(544,514); the other codes take less, by the symbols that they correct", {Fec}},
  {"energy.module_pJ_per_bit", number(energy.module_pj_per_bit, 0, 100, "pJ/bit"), "12", Assumed, "a pair of optical modules", {Optics}},
  {"energy.switch_pJ_per_bit", number(energy.switch_pj_per_bit, 0, 100, "pJ/bit"), "2", Assumed, "buffers and crossbar, for each bit of a packet that leaves a switch", {NvSwitch, Traffic}},
};}

Table declare_heat(HeatParameters& heat) { return {
  {"heat.time_constant", time(heat.time_constant, kMicrosecond, 10 * kHour), "300s", Assumed, "how slowly a link's temperature follows its load"},
  {"heat.coolant_c", number(heat.coolant_c, 0, 100, "C"), "30", Assumed, "the air or liquid at the inlet"},
  {"heat.idle_rise_c", number(heat.idle_rise_c, 0, 100, "C"), "10", Assumed, "how far an idle link lies above the coolant"},
  {"heat.load_rise_c", number(heat.load_rise_c, 0, 100, "C"), "35", Assumed, "what full load adds to that"},
  {"heat.margin_db", number(heat.margin_db, -10, 20, "dB"), "8.2", Assumed, "a sound lane with 1 m of cable at 25 C; at 0 dB its BER is 2.4e-4"},
  {"heat.spread_db", number(heat.spread_db, 0, 5, "dB"), "0.2", Assumed, "the standard deviation of the margin from lane to lane"},
  {"heat.db_per_c", number(heat.db_per_c, 0, 1, "dB/C"), "0.04", Assumed, "margin lost with each degree above 25 C"},
  {"heat.cable_db_per_m", number(heat.cable_db_per_m, 0, 20, "dB/m"), "2", Assumed, "margin lost with each metre of cable beyond the first", {Cable}},
  {"heat.gap_db_per_mm", number(heat.gap_db_per_mm, 0, 50, "dB/mm"), "4", Assumed, "margin lost at 25 C with each millimetre that a connector stands off", {Seating}},
  {"heat.gap_db_per_mm_c", number(heat.gap_db_per_mm_c, 0, 5, "dB/mm/C"), "0.1", Assumed, "what each degree adds to that, as the parts expand", {Seating}},
};}

Table declare_switch(SwitchParameters& nvswitch) { return {
  {"switch.latency", time(nvswitch.latency, kNanosecond, 10 * kMicrosecond), "110ns", Assumed, "from a grant until the header is at the output port; freed credits take as long", {Simulation}},
  {"switch.queueing", choice(nvswitch.queueing, {"voq", "fifo"}), "voq", Assumed, "an input keeps a queue for each output, or one for all", {Routing}},
  {"switch.arbiter", name(nvswitch.arbiter, "islip, round_robin, lru, oldest_first, pim or wavefront"), "islip", Assumed, "how inputs are matched with outputs", {Routing, Packets}},
  {"switch.iterations", count(nvswitch.iterations, 1, 16), "2", Assumed, "rounds of request, grant and accept in one arbitration", {IterativeArbiter, Routing, Packets}},
  {"switch.arbitration_interval", auto_time(nvswitch.arbitration_interval, 1, kMicrosecond), "auto", Assumed, "time between arbitrations, taken to the nearest crossbar flit; auto is one flit", {NvSwitch, Routing, Packets}},
  {"switch.speedup", number(nvswitch.speedup, 1, 4), "2", Assumed, "crossbar rate over link rate; below 2, a response can starve between two streams of writes", {Routing, Packets}},
  {"switch.output_buffer_flits", auto_count(nvswitch.output_buffer_flits, 18, kLargestBufferFlits, "flits"), "auto", Assumed, "for each output and virtual channel; auto is twice what switch.latency holds", {NvSwitch, Simulation}},
  {"switch.request_weight", count(nvswitch.request_weight, 1, 64, "packets"), "1", Assumed, "a request channel's turn at an output", {Routing, Packets}},
  {"switch.response_weight", count(nvswitch.response_weight, 1, 64, "packets"), "1", Assumed, "a response channel's turn at an output", {Responses, Packets}},
  {"switch.sharp.groups", auto_count(nvswitch.sharp.groups, 0, 1024, "groups"), "auto", Published, "multicast groups; auto is none before generation 4, then 128, and 1024 from generation 5", {NvSwitch, Nccl}},
  {"switch.sharp.buffer_flits", count(nvswitch.sharp.buffer_flits, 16, 8192, "flits"), "8192", Assumed, "sums that may be open for each requesting port", {NvSwitch, Nvls}},
  {"switch.sharp.gflops", or_auto(nvswitch.sharp.gflops, number(nvswitch.sharp.gflops, 1, 1e6, "GFLOP/s")), "auto", Published, "32-bit additions of one chip; auto is 400, and 3600 from generation 5", {NvSwitch, Nvls}},
};}

Table declare_endpoints(Parameters& p) { return {
  {"gpu.latency", time(p.gpu.latency, kNanosecond, 10 * kMicrosecond), "200ns", Assumed, "between memory and a port, the ways in and out added together", {Simulation}},
  {"gpu.entry_latency", auto_time(p.gpu.entry_latency, 100, 10 * kMicrosecond), "auto", Assumed, "the least time from a call of a Platform's socket until the access enters; auto is the shortest latency", {Platform}},
  {"gpu.spray", name(p.gpu.spray, "hash, round_robin or adaptive"), "hash", Assumed, "how a packet picks among the links that lead to its target", {SeveralLinks, Routing}},
  {"gpu.output_buffer_flits", auto_count(p.gpu.output_buffer_flits, 18, kLargestBufferFlits, "flits"), "auto", Assumed, "for each link and virtual channel; auto is twice what gpu.latency holds", {NvLink, Simulation}},
  {"gpu.max_outstanding", count(p.gpu.max_outstanding, 1, 32768, "requests"), "32768", Assumed, "requests to one peer that may await their response", {Responses}},
  {"gpu.request_timeout", time(p.gpu.request_timeout, kMicrosecond, kLongestTime), "30s", Assumed, "how long a peer may leave requests unanswered before the job fails", {Routing}},
  {"gpu.writes_per_response", count(p.gpu.writes_per_response, 1, 1024, "writes"), "4", Assumed, "writes that one collapsed response stands for", {Kernels, Routing}},
  {"gpu.posted_writes", flag(p.gpu.posted_writes), "true", Assumed, "false answers the writes of `traffic` too, as the open protocols answer every write", {Routing, Packets}},
  {"gpu.kernel_packet_bytes", or_auto(p.gpu.kernel_packet_bytes, power_of_two(p.gpu.kernel_packet_bytes, 16, 4096, "bytes")), "auto", Published, "the most payload in a packet from a kernel, as collectives use; auto is a cache line of 128, if a packet holds that", {Kernels}},
  {"gpu.kernel_byte_enables", flag(p.gpu.kernel_byte_enables), "false", Assumed, "a kernel's reads and writes of up to 128 bytes all have a longer header, with the flit that holds a write's byte enables", {Kernels}},
  {"gpu.copy_packet_bytes", or_auto(p.gpu.copy_packet_bytes, power_of_two(p.gpu.copy_packet_bytes, 16, 4096, "bytes")), "auto", Published, "the most payload in a packet from a copy engine; auto is link.max_payload_bytes", {CopyEngine}},
  {"gpu.copy_GBps", rate(p.gpu.copy_gbytes_per_s), "1000", Assumed, "the most that a copy engine moves", {CopyEngine}},
  {"gpu.copy_start_time", time(p.gpu.copy_start_time, kNanosecond, kSecond), "2us", Assumed, "from a copy's turn in its stream until the copy engine moves data", {CopyEngine}},
};}

Table declare_nccl(NcclParameters& nccl) { return {
  {"nccl.launch_time", time(nccl.launch_time, kNanosecond, kSecond), "8.4us", Assumed, "from a collective's turn in its stream until its kernel moves data"},
  {"nccl.channel_skew_time", time(nccl.channel_skew_time, 0, kSecond), "1us", Assumed, "what a kernel of many channels takes longer than one of a single channel, as their blocks start and end apart", {KernelLimits}},
  {"nccl.kernel_limits", flag(nccl.kernel_limits), "true", Assumed, "false lifts every GPU-side limit but the launch: the call, step and copy times, and the kernels' rates"},
  {"nccl.call_time", time(nccl.call_time, 0, kSecond), "4us", Assumed, "a host thread's time to enqueue a collective on one GPU", {KernelLimits}},
  {"nccl.peer_call_time", time(nccl.peer_call_time, 0, kSecond), "500ns", Assumed, "what each peer of an all-to-all adds to that", {KernelLimits, AllToAll}},
  {"nccl.channels", count(nccl.channels, 1, 64, "channels"), "24", Assumed, "thread blocks of a kernel, each of which moves its own share; on a mesh, for a group that uses all links"},
  {"nccl.channel_GBps", rate(nccl.channel_gbytes_per_s), "20", Assumed, "what one channel moves with the Simple protocol", {KernelLimits}},
  {"nccl.simple.step_time", time(nccl.simple_step_time, 0, kMillisecond), "4us", Assumed, "from a chunk's arrival until the kernel acts on it: the flag, the poll and the barrier", {KernelLimits, Simple}},
  {"nccl.simple.fence_time", time(nccl.simple_fence_time, kNanosecond, kMillisecond), "2us", Assumed, "from the last response to a ring's step until its channels begin the next", {KernelLimits, Simple}},
  {"nccl.simple.slice_bytes", size(nccl.simple_slice_bytes, 4 << 10, 16 << 20), "1MiB", Published, "the most that one channel must receive before it passes anything on", {Simple}},
  {"nccl.ll128.step_time", time(nccl.ll128_step_time, 0, kMillisecond), "1.5us", Assumed, "the same with LL128, whose flags travel in the data", {KernelLimits, Ll128}},
  {"nccl.ll128.share", number(nccl.ll128_share, 0.01, 1), "0.9375", Assumed, "the share of nccl.channel_GBps that is payload with LL128", {KernelLimits, Ll128}},
  {"nccl.ll.step_time", time(nccl.ll_step_time, 0, kMillisecond), "400ns", Assumed, "the same with LL", {KernelLimits, Ll}},
  {"nccl.ll.channel_GBps", rate(nccl.ll_channel_gbytes_per_s), "7", Assumed, "the payload that one channel moves with LL", {KernelLimits, Ll}},
  {"nccl.nvls.channels", count(nccl.nvls_channels, 1, 64, "channels"), "16", Published, "channels of an NVLS kernel, which set the size of its chunks", {Nvls}},
  {"nccl.nvls.GBps", rate(nccl.nvls_gbytes_per_s), "250", Assumed, "how fast a buffer passes each stage of an NVLS kernel: copy in, reduce, multicast, copy out", {KernelLimits, Nvls}},
  {"nccl.nvls.step_time", time(nccl.nvls_step_time, 0, kMillisecond), "2us", Assumed, "from a chunk's arrival until the next stage acts on it", {KernelLimits, Nvls}},
  {"nccl.nvls.chunk_time", time(nccl.nvls_chunk_time, 0, kMillisecond), "100ns", Assumed, "what a stage loses on each whole chunk of each member, so that small chunks are slower", {KernelLimits, Nvls}},
  {"nccl.nvls.bytes_in_flight", size(nccl.nvls_bytes_in_flight, 256, 1 << 30), "2MiB", Assumed, "the reducing reads that a group may have open; more would hold up the multicasts behind them", {Nvls, Packets}},
  {"nccl.p2p.send_GBps", rate(nccl.p2p_send_gbytes_per_s), "300", Assumed, "what a send/receive kernel sends, to all its peers together", {KernelLimits, Sends}},
  {"nccl.p2p.copy_GBps", rate(nccl.p2p_copy_gbytes_per_s), "400", Assumed, "what it copies into the user's buffer, its own share included", {KernelLimits, Sends}},
  {"nccl.p2p.step_time", time(nccl.p2p_step_time, 0, kMillisecond), "4us", Assumed, "its step time with the Simple protocol", {KernelLimits, Sends}},
  {"nccl.chunk_bytes", or_auto(nccl.chunk_bytes, size(nccl.chunk_bytes, 256, 32 << 20)), "auto", Assumed, "the most that a rank must receive before it passes anything on; auto is NCCL's slice for each channel"},
  {"nccl.buffer_bytes", size(nccl.buffer_bytes, 0, kLargestSize), "4MiB", Published, "how far a collective's sender can run ahead of a receiver that has not launched"},
  {"nccl.plan.link_GBps", rate(nccl.plan.link_gbytes_per_s), "20", Published, "what NCCL expects of one link; it steers the choice of algorithm and protocol, and nothing else", {NvLink, Tuner}},
  {"nccl.plan.ll_GBps", rate(nccl.plan.ll_gbytes_per_s), "87.7", Published, "the most that it expects of LL", {Tuner}},
  {"nccl.plan.nvls_efficiency", number(nccl.plan.nvls_efficiency, 0.01, 1), "0.85", Published, "the share of the links' rate that it expects of NVLS", {NvSwitch, Tuner}},
};}

Table declare_inference(InferenceParameters& inference) { return {
  {"inference.launch_time", time(inference.launch_time, kNanosecond, kSecond), "2us", Assumed, "from the turn of a small kernel in its stream until it moves data"},
  {"inference.peer_time", time(inference.peer_time, 0, kMillisecond), "50ns", Assumed, "what each peer adds to a wait for flags", {KernelLimits}},
  {"inference.fence_time", time(inference.fence_time, 0, kMillisecond), "4us", Assumed, "what a barrier costs more if it must make earlier stores visible to the peers", {KernelLimits}},
  {"inference.read_GBps", rate(inference.read_gbytes_per_s), "250", Assumed, "what the kernel's threads fetch from one peer", {KernelLimits}},
  {"inference.multimem_GBps", rate(inference.multimem_gbytes_per_s), "400", Assumed, "how fast a buffer passes the multimem kernels of a group", {KernelLimits}},
  {"inference.memory_GBps", rate(inference.memory_gbytes_per_s), "1500", Assumed, "what a kernel copies or adds up within its GPU", {KernelLimits}},
};}

Table declare_experts(ExpertParameters& experts) { return {
  {"experts.launch_time", time(experts.launch_time, kNanosecond, kSecond), "10us", Assumed, "from the turn of a dispatch or a combine in its stream until it moves data"},
  {"experts.send_GBps", rate(experts.send_gbytes_per_s), "600", Assumed, "what a two-sided kernel sends, to all its peers together", {KernelLimits}},
  {"experts.peer_GBps", rate(experts.peer_gbytes_per_s), "300", Assumed, "the most that it sends to one peer", {KernelLimits}},
  {"experts.sum_GBps", rate(experts.sum_gbytes_per_s), "2500", Assumed, "how fast it then adds up the experts' answers", {KernelLimits}},
};}

Table declare_host_links(Parameters& p) { return {
  {"c2c.link_GBps", number(p.c2c.link_gbytes_per_s, 1, 1000, "GB/s"), "45", Published, "one NVLink-C2C link in one direction; ten give a GPU its 450", {C2c, Simulation}},
  {"c2c.latency", time(p.c2c.latency, kNanosecond, 10 * kMicrosecond), "50ns", Assumed, "one way between a GPU and its CPU", {C2c, Simulation}},
  {"pcie.generation", count(p.pcie.generation, 3, 5), "5", Published, "8, 16 or 32 GT/s on a lane, coded 128b/130b", {Pcie, Simulation}},
  {"pcie.lanes", power_of_two(p.pcie.lanes, 1, 16), "16", Published, "lanes in each direction", {Pcie, Simulation}},
  {"pcie.max_payload_bytes", power_of_two(p.pcie.max_payload_bytes, 128, 256, "bytes"), "256", Assumed, "the most data in one TLP", {Pcie, Routing}},
  {"pcie.tlp_overhead_bytes", count(p.pcie.tlp_overhead_bytes, 0, 64, "bytes"), "24", Published, "framing, sequence number, header with a 64-bit address, and LCRC", {Pcie, Routing}},
  {"pcie.latency", time(p.pcie.latency, kNanosecond, 10 * kMicrosecond), "150ns", Assumed, "one way over one PCIe link", {Pcie, Routing}},
  {"pcie.path", choice(p.pcie.path, {"peer_to_peer", "host_staged"}), "peer_to_peer", Assumed, "GPUs reach each other directly, or through a copy in host memory", {Pcie, Transfers}},
};}

Table declare_fabric(Parameters& p) { return {
  {"fabric.routing", name(p.fabric.routing, "up_down, shortest or adaptive, or auto"), "auto", Assumed, "which paths packets take; auto is up_down where that takes every shortest path, and else shortest", {NvLink, Routing}},
  {"fabric.on_link_failure", choice(p.fabric.on_link_failure, {"reroute", "abort"}), "abort", Published, "reissue what a dead link lost over the other links, or end the job as shipped drivers do", {NvLink, Errors}},
  {"fabric.control_latency", time(p.fabric.control_latency, kNanosecond, kSecond), "1us", Assumed, "for news that travels outside the links: new routes, a peer's launch"},
  {"fabric.detection_delay", time(p.fabric.detection_delay, 0, kHour), "0", Assumed, "what the fabric manager takes, on top of that, to act on a failed link", {NvLink, Errors}},
  {"fabric.on_startup_failure", choice(p.fabric.on_startup_failure, {"drop_link", "drop_gpu", "drop_switch", "abort"}), "drop_link", Assumed, "what is left out when a link does not train before the job", {NvLink, Errors}},
  {"fabric.on_repair", choice(p.fabric.on_repair, {"restore", "leave_down"}), "restore", Assumed, "whether a failed or narrowed link trains again once its fault has ended", {NvLink, Repair}},
  {"fabric.return_delay", time(p.fabric.return_delay, 0, kLongestTime), "10ms", Assumed, "from the end of the fault until then", {NvLink, Repair}},
  {"fabric.recovery_budget", count(p.fabric.recovery_budget, 0, 1'000'000, "recoveries"), "0", Assumed, "recoveries after which a link is given up; 0 for no limit, which burn-in and --for take as 1000", {NvLink, Errors}},
  {"sim.window", auto_time(p.window, 100, 10 * kMicrosecond), "auto", Assumed, "how far one end of a link runs ahead of the other; changes speed, never results; auto is the shortest latency"},
};}

Table declare_job(JobParameters& job) { return {
  {"job.checkpoint_interval", time(job.checkpoint_interval, 0, kLongestRun), "1h", Assumed, "work between two checkpoints, rounded up to whole steps; 0 for none"},
  {"job.checkpoint_time", time(job.checkpoint_time, 0, kLongestTime), "1min", Assumed, "how long the job stands still to write one"},
  {"job.restart_time", time(job.restart_time, 0, kLongestTime), "10min", Assumed, "from a failure's detection, or the end of a wait, until the job runs again"},
  {"job.repair_time", time(job.repair_time, 0, kLongestRun), "0", Assumed, "until a link that has died or been drained is replaced, which ends its faults; 0 for never"},
  {"job.drain.counter", name(job.drain.counter, "none, crc_flit_errors or fec_uncorrectable"), "none", Assumed, "what the operator reads after each checkpoint; any error counter of a GPU's port will do"},
  {"job.drain.threshold", number(job.drain.threshold, 0, 1e19, "counts"), "0", Assumed, "a link is drained once that has risen by more since it entered service", {Drain}},
};}

Table declare_counters(CounterParameters& counters) { return {
  {"counters.crc_counts", choice(counters.crc_counts, {"flit", "sequence"}), "flit", Assumed, "the CRC counter takes every failed CRC, or only the first of a run", {NvLink, Errors}},
  {"counters.gpu_error_bits", auto_count(counters.gpu_error_bits, 1, 64, "bits"), "auto", Assumed, "width of a GPU's error counters; auto leaves each its own, which `counters list` gives", {NvLink, Simulation}},
  {"counters.switch_error_bits", auto_count(counters.switch_error_bits, 1, 64, "bits"), "auto", Assumed, "the same for a switch", {NvSwitch, Simulation}},
  {"counters.error_overflow", choice(counters.error_overflow, {"saturate", "wrap"}), "saturate", Assumed, "a full error counter sticks, as a V100's does, or starts again from 0", {NvLink, Simulation}},
  {"counters.throughput_bits", count(counters.throughput_bits, 1, 64, "bits"), "64", Assumed, "width of the counts of bytes and packets, which wrap"},
  {"counters.hopper_older_fields", choice(counters.hopper_older_fields, {"not_supported", "zero", "counted"}), "not_supported", Assumed, "what generation 4 answers for the older error fields of NVML and DCGM; users report the first two", {NvLink, Generation4}},
  {"counters.profiled_bytes", choice(counters.profiled_bytes, {"data", "raw"}), "data", Assumed, "whether DCGM's fields 1011 and 1012 count headers; its guide and its header file disagree", {NvLink}},
};}
// clang-format on

}  // namespace

Table declare_parameters(Parameters& p) {
  Table all;
  const auto add = [&](Table part, Features all_need = {}) {
    for (ParameterDeclaration& declared : part) {
      declared.needs = declared.needs | all_need;
      all.push_back(std::move(declared));
    }
  };
  add(declare_topology(p));
  add(declare_lanes(p.link));
  add(declare_framing(p.link), {NvLinkLanes, Simulation});
  add(declare_link_layer(p.link), {NvLink});
  add(declare_training(p.link), {NvLink, Simulation});
  add(declare_channel(p.channel), {NvLink, Channel, Simulation});
  add(declare_energy(p.energy), {NvLink, Simulation});
  add(declare_heat(p.heat), {NvLink, Heat});
  add(declare_switch(p.nvswitch), {Switch});
  add(declare_credits("switch.credits.headers", "switch.credits.data_flits", "switch.credits.sharing",
                      p.link.switch_credits),
      {Switch, NvSwitch, Simulation});
  add(declare_endpoints(p));
  add(declare_credits("gpu.credits.headers", "gpu.credits.data_flits", "gpu.credits.sharing",
                      p.link.gpu_credits),
      {NvLink, Simulation});
  add(declare_nccl(p.nccl), {Nccl});
  add(declare_inference(p.inference), {Inference});
  add(declare_experts(p.experts), {Experts});
  add(declare_host_links(p));
  add(declare_fabric(p), {Simulation});
  add(declare_job(p.job), {LongJob});
  add(declare_counters(p.counters), {Simulation});
  return all;
}

}  // namespace nvlsim
